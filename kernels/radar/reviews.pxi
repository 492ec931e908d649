# The table of tracks, and the review that each has now and then: it is measured afresh, and parted from or joined to
# others. The wait between reviews grows as a track settles.

cdef enum:
    TRACKS = 64
    LONGEST_WAIT = 2048   # pulses between a settled track's reviews

cdef const float OVERLAP = 50   # Tracks that are further apart, in sigmas squared, are never joined.


cdef class TrackTable:
    cdef uint8_t[::1] memory
    cdef Track* tracks
    cdef float centre[2][TRACKS]   # These two are apart from the tracks, because each pulse is put to them all.
    cdef float reach[2][TRACKS]
    cdef int used
    cdef int32_t next_number
    cdef bint changed              # A track has begun, moved or ended.

    def __cinit__(self):
        self.memory = np.empty(TRACKS * sizeof(Track), np.uint8)
        self.tracks = <Track*>&self.memory[0]

    def __len__(self):
        return self.used

    cdef inline bint reaches(self, int index, float rf_mhz, float pw_us) noexcept nogil:
        return ((fabsf(rf_mhz - self.centre[RF][index]) < self.reach[RF][index])
                & (fabsf(pw_us - self.centre[PW][index]) < self.reach[PW][index]))

    cdef inline float misfit(self, int index, float rf_mhz, float pw_us) noexcept nogil:
        """The squared distance from the track's centre, in sigmas."""
        cdef float rf = (rf_mhz - self.centre[RF][index]) * self.tracks[index].sharpness[RF]
        cdef float pw = (pw_us - self.centre[PW][index]) * self.tracks[index].sharpness[PW]
        return rf * rf + pw * pw

    cdef void start(self, bint parted) noexcept nogil:
        """Make a track of the pulses that are in the first free track's ring."""
        cdef Train train
        cdef uint8_t member[SAMPLE]
        cdef Track* track = self.tracks + self.used
        memset(track.delays_us, 0, sizeof(track.delays_us))
        track.was_sparse = False
        track.peak_dbm, track.echoes, track.sparse, track.parted = -NEVER, 0, False, parted
        self.used += 1
        self.fit(self.used - 1, 8, &train, member)
        self.name(self.used - 1, &train, -1)

    cdef void name(self, int index, const Train* train, int32_t besides) noexcept nogil:
        """Give a track the number of its radar's other tracks, or else a new one."""
        cdef int kin = self.find_kin(index, train, besides, False)
        if kin >= 0:
            self.tracks[index].number = self.tracks[kin].number
        else:
            self.tracks[index].number = self.next_number
            self.next_number = (<uint32_t>self.next_number + 1) & 0x7FFFFFFF

    cdef int find_kin(self, int index, const Train* train, int32_t besides, bint only_together) noexcept nogil:
        """A track of the same radar whose number is not `besides`, or -1. One that is heard with it is surest."""
        cdef Train theirs
        cdef bint together
        cdef int i, kin = -1
        for i in range(self.used):
            if (i != index and self.tracks[i].number != besides and in_band(self.centre[RF][i], train.mean[RF])
                    and in_one_place(&self.tracks[i].beat, &train.beat)):
                self.train_of(i, &theirs)
                if kinship(&theirs, train, &together) == ONE_RADAR and min(theirs.purity, train.purity) > 0.3:
                    if together:
                        return i
                    if not only_together and self.may_succeed(i, index, besides < 0):
                        kin = i if kin < 0 or self.tracks[i].last_ns > self.tracks[kin].last_ns else kin
        return kin

    cdef inline bint may_succeed(self, int other, int index, bint new) noexcept nogil:
        """Whether two tracks that are not heard together can be taken for one radar."""
        return (new or self.tracks[other].sparse) and not (self.tracks[other].parted and self.tracks[index].parted)

    cdef int find_source(self, const Train* train, int besides) noexcept nogil:
        """A track that this train is an echo of, or -1."""
        cdef Train theirs
        cdef int i
        for i in range(self.used):
            if (i != besides and may_host(self.tracks + i)
                    and fabsf(train.mean[RF] - self.centre[RF][i]) < self.reach[RF][i]
                    and -self.reach[PW][i] < train.mean[PW] - self.centre[PW][i] < self.reach[PW][i] + HULL_US):
                self.train_of(i, &theirs)
                theirs.peak_dbm = self.tracks[i].peak_dbm
                if is_echo(&theirs, train):
                    return i
        return -1

    cdef void train_of(self, int index, Train* train) noexcept nogil:
        cdef const Track* track = self.tracks + index
        cdef Sample sample
        cdef uint8_t member[SAMPLE]
        in_order(&track.ring, track.next_slot % track.ring.count, &sample)
        find_train(&sample, train, member, &track.beat if track.sparse else NULL)

    cdef void end(self, int index) noexcept nogil:
        cdef int key
        self.used, self.changed = self.used - 1, True
        self.tracks[index] = self.tracks[self.used]
        for key in range(2):
            self.centre[key][index] = self.centre[key][self.used]
            self.reach[key][index] = self.reach[key][self.used]

    cdef void fit(self, int index, int wait, Train* train, uint8_t* member) noexcept nogil:
        """Describe a track by its ring, which is in order, and review it after `wait` more pulses.

        The ring's leading train, and which of its pulses are members, are left for the caller.
        """
        cdef Track* track = self.tracks + index
        cdef const Sample* ring = &track.ring
        cdef int key, i, count = ring.count
        cdef float total, centre, sigma, furthest
        track.next_slot, track.last_ns = count % SAMPLE, ring.toa_ns[count - 1]
        track.wait = track.due = wait
        self.changed = True
        find_train(ring, train, member, &track.beat if track.sparse else NULL)
        fit_beat(track, train)
        fit_others(track, member)
        if track.sparse:   # Echoes would stretch the widths.
            ring, count = &train.pulses, train.pulses.count
        for key in range(2):
            centre = train.mean[key] if track.sparse else mean_key(ring, key)
            total = furthest = 0
            for i in range(count):
                total += fabsf(ring.keys[key][i] - centre)
                furthest = max(furthest, fabsf(ring.keys[key][i] - centre))
            sigma = <float>1.25 * total / count * (1 + <float>4 / count) + least_sigma(key, centre)
            self.centre[key][index] = centre
            self.reach[key][index] = min(4 * sigma, furthest) + slack(key, centre)
            if key == RF and sigma > 2 * slack(RF, centre):   # It hops, and may not have shown every frequency yet.
                self.reach[key][index] += 16 * sigma / count
            track.sharpness[key] = 1 / sigma
        track.log_spread = -rough_log(track.sharpness[RF] * track.sharpness[PW])

    cdef void review(self, int index) noexcept nogil:
        cdef Track* track = self.tracks + index
        cdef Sample sample
        cdef Train train
        cdef uint8_t member[SAMPLE]
        cdef uint8_t side[SAMPLE]
        in_order(&track.ring, track.next_slot % track.ring.count, &sample)
        track.ring = sample
        self.fit(index, min(track.wait + track.wait // 2, <int>LONGEST_WAIT), &train, member)
        if self.used < TRACKS and track.beat.pri_us and self.find_intruder(index, &train, member):
            track.ring = train.pulses
        elif self.used < TRACKS and 8 * train.pulses.count < 7 * sample.count and find_crowds(&sample, &train, side):
            choose(&sample, side, False, &track.ring)
            choose(&sample, side, True, &self.tracks[self.used].ring)
        else:
            if self.reconcile(index, &train) and self.used > 1:
                self.join(index, &train)
            return
        track.peak_dbm, track.parted = -NEVER, True
        self.fit(index, 16, &train, member)
        self.start(True)

    cdef bint find_intruder(self, int index, const Train* lead, const uint8_t* in_lead) noexcept nogil:
        """Look among a track's other pulses for the train of a new radar, and put it in the first free track's ring."""
        cdef Sample rest
        cdef Train train
        cdef uint8_t member[SAMPLE]
        cdef int _
        choose(&self.tracks[index].ring, in_lead, False, &rest)
        for _ in range(3):
            if rest.count < FEWEST_DELAYS:
                break
            find_train(&rest, &train, member)
            if train.pulses.count < FEWEST_DELAYS:
                break
            if self.is_foreign(index, lead, &train) and self.find_source(&train, index) < 0:
                self.tracks[self.used].ring = train.pulses
                return True
            choose(&rest, member, False, &rest)
        return False

    cdef bint is_foreign(self, int index, const Train* lead, const Train* train) noexcept nogil:
        """Whether a second train in a track is another radar's: by its clock, by its power, or as part of its frame."""
        cdef bint together
        cdef Kinship verdict = kinship(lead, train, &together)
        if verdict == TWO_RADARS or in_one_place(&lead.beat, &train.beat) or min(lead.purity, train.purity) < 0.3:
            return verdict == TWO_RADARS
        return (is_too_loud(lead, train, self.tracks[index].peak_dbm, verdict)
                or self.find_kin(index, train, self.tracks[index].number, True) >= 0)

    cdef inline bint is_young(self, int index) noexcept nogil:
        return self.tracks[index].ring.count < SAMPLE and not self.tracks[index].parted

    cdef inline bint crowds_apart(self, int index, int other) noexcept nogil:
        """Echoes crowd out any comparison of these tracks' clocks, but one radar is never in two places."""
        cdef const Track* a = self.tracks + index
        cdef const Track* b = self.tracks + other
        return (not (a.sparse and b.sparse) and 4 * min(a.ring.count, b.ring.count) >= SAMPLE
                and degrees_apart(a.beat.bearing, b.beat.bearing) > 10 + 2 * max(a.beat.sigma_deg, b.beat.sigma_deg)
                and self.misfit(index, self.centre[RF][other], self.centre[PW][other]) > 16)

    cdef bint reconcile(self, int index, const Train* train) noexcept nogil:
        """Mend the track's number, if it shares one with another radar, or its own radar has two.

        A track that proves to be only another's echo is ended. Return whether this one lives on.
        """
        cdef Train theirs
        cdef Kinship verdict
        cdef bint together = False
        cdef int32_t number = self.tracks[index].number, other
        cdef int i = self.find_source(train, index) if self.is_young(index) else -1
        if i >= 0 and self.tracks[index].peak_dbm < self.tracks[i].peak_dbm - ECHO_DB:
            self.end(index)
            return False
        for i in range(self.used):
            if i != index and self.tracks[i].number == number and self.tracks[i].last_ns > train.pulses.toa_ns[0]:
                self.train_of(i, &theirs)
                verdict = kinship(&theirs, train, &together)
                if (verdict == TWO_RADARS and together) or (verdict != ONE_RADAR and self.crowds_apart(i, index)):
                    self.name(index, train, number)
                    return True
                break
        i = self.find_kin(index, train, number, False)
        if i >= 0:
            number, other = min(number, self.tracks[i].number), max(number, self.tracks[i].number)
            for i in range(self.used):
                if self.tracks[i].number == other:
                    self.tracks[i].number = number
        return True

    cdef void join(self, int index, Train* train) noexcept nogil:
        """Make one track of this and its nearest neighbour in the band, if they hold the same pulses."""
        cdef int i, other = -1, ones = 0
        cdef float misfit, least = 1e30, rf_mhz = self.centre[RF][index], pw_us = self.centre[PW][index]
        for i in range(self.used):
            misfit = self.misfit(index, self.centre[RF][i], self.centre[PW][i])
            if i != index and misfit < least and in_band(self.centre[RF][i], rf_mhz):
                least, other = misfit, i
        if least > OVERLAP:
            return
        cdef const Track* track = self.tracks + index
        cdef const Track* neighbour = self.tracks + other
        # Tracks with beats are judged by those, and tracks that were lately parted need time to settle.
        if track.number != neighbour.number and (
            (track.beat.pri_us and neighbour.beat.pri_us) or (neighbour.parted and track.parted and track.wait < 256)
        ):
            return
        cdef Sample theirs, both
        cdef uint8_t side[SAMPLE]
        in_order(&self.tracks[other].ring, self.tracks[other].next_slot % self.tracks[other].ring.count, &theirs)
        interleave(&self.tracks[index].ring, &theirs, &both)
        for i in range(both.count):
            misfit = self.misfit(index, both.keys[RF][i], both.keys[PW][i])
            ones += misfit < self.misfit(other, both.keys[RF][i], both.keys[PW][i])
        if min(ones, both.count - ones) < 16:
            return
        # They are cut afresh. Bearing and time helped to deal the pulses, and would only bear that out.
        cdef float by_rf = try_cuts(&both, RF, side), by_pw = try_cuts(&both, PW, side)
        cdef bint differ_in_rf = (self.misfit(index, self.centre[RF][other], pw_us)
                                  > self.misfit(index, rf_mhz, self.centre[PW][other]))
        if max(by_rf, by_pw) < JOIN_EVIDENCE and (by_rf if differ_in_rf else by_pw) >= 0:
            self.tracks[index].number = min(self.tracks[index].number, self.tracks[other].number)
            self.tracks[index].ring = both
            self.fit(index, 32, train, side)
            self.end(other)

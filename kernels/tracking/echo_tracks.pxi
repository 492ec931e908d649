# Follows one radar's plots from look to look. Distances are in squared sigmas.

from libc.math cimport INFINITY, log

cpdef enum:
    LOST_S = 30              # Six turns of the slowest antenna.
    USUAL_RANGE_M = 10_000   # Scales the motion of tracks whose emitter has no position.

cdef enum:
    MAX_TRACKS = 384

cdef double UNCONFIRMED_S = 11   # A track of one look has no rate, and soon could be anywhere.
cdef double GATE = 14
cdef double ONE_FLASH_DEG = 0.3   # Lags closer than this are not told apart.
# Of one echo's sigma: how much a whole flash may stray, beyond its own error.
cdef double[3] FLASH_SHARE = [0.3, 1, 0.5]
# A plot this near another may be mixed up with it, now or at the next look.
cdef double RIVAL_SIGMAS = 4, RIVAL_US = 0.4
cdef double FRINGE_RATIO = 10     # What is this much weaker than its neighbour may be its fringe.
cdef double FRAGMENT_SIGMAS = 5   # A plot this near a stronger one starts no track.
cdef double FEWEST_TO_START = 3   # Echoes, and as many times the background besides.

cdef struct Look:
    const Plot* plots   # The direct path, and then the strongest first.
    int count
    bint is_turning
    bint is_sharp       # Its echoes come in flashes, and their bearings are fine.
    int64_t* numbers    # To be filled in, as `update` returns them.


@cython.final
cdef class EchoTracks:
    """The first track is the direct path."""

    cdef object room
    cdef Track* held
    cdef int count, looks
    cdef int64_t started
    cdef double sigmas[2][3]   # Of the last three looks.
    cdef readonly double sigma[3]
    cdef readonly int turns
    cdef public double emitter_range_m

    def __cinit__(self):
        self.room, self.sigma, self.emitter_range_m = np.empty(0, TRACK), [ONE_FLASH_DEG] * 3, USUAL_RANGE_M

    def __len__(self):
        return self.count

    @property
    def tracks(self):
        """TRACK records, which hold until the next `update` or `forget`."""
        return self.room[:self.count]

    def update(self, plots, sigma, bint is_turning, bint has_steps):
        """Take the plots of a look. Return the number of the track that each went to, or -1."""
        if not 0 < len(plots) <= MAX_PLOTS:
            raise SkerryError(f"a look has from 1 to {MAX_PLOTS} plots")
        numbers = np.empty(len(plots), np.int64)
        cdef Look look = Look(
            <const Plot*>records(plots, PLOT), len(plots), is_turning, is_turning and not has_steps,
            <int64_t*>records(numbers, numbers.dtype),
        )
        self.room = with_room(self.room, min(self.count + look.count, <int>MAX_TRACKS))
        self.held = <Track*>records(self.room, TRACK)
        self.learn_sigma(BEARING, sigma[BEARING])
        self.learn_sigma(DELAY, sigma[DELAY])
        self.looks, self.turns = self.looks + 1, self.turns + is_turning
        with nogil:
            self.follow(&look)
        return numbers

    def forget(self, double now_s):
        """With the direct path, everything goes."""
        cdef int count = self.count, i
        cdef Track* track
        cdef bint is_faint
        self.count = 0
        for i in range(count):
            track = self.held + i
            is_faint = track.looks == 1 and not track.contact and track.value[DELAY] > 0
            if fabs(now_s - track.time_s) < (UNCONFIRMED_S if is_faint else LOST_S):
                self.held[self.count] = track[0]
                self.count += 1
            elif i == 0:
                return

    def at(self, double time_s, double slowest_turn_s):
        """The tracks at this time, with the blur counted in the variance, and the rows of those that are believed."""
        now = np.empty(self.count, TRACK)
        cdef Track* tracks = <Track*>records(now, TRACK)
        cdef bint is_believed[MAX_TRACKS]
        cdef int i
        with nogil:
            for i in range(self.count):
                tracks[i] = self.expected(i, time_s)
            believe(Tracks(tracks, self.count, &self.sigma[0], self.turns, time_s, slowest_turn_s), is_believed)
        return now, np.array([i for i in range(self.count) if is_believed[i]], np.int64)

    cdef void learn_sigma(self, int axis, double sigma) noexcept:
        """The median of three, because one thin look may put the receiver's errors far too high."""
        cdef double* last = self.sigmas[axis]
        last[0], last[1], last[2] = sigma, last[0], last[1]
        cdef double spare[3]
        self.sigma[axis] = quantile(last, min(self.looks + 1, 3), 0.5, spare)

    cdef inline Radar radar(self) noexcept nogil:
        return Radar(self.held[0].value[BEARING], self.emitter_range_m)

    cdef Track expected(self, int row, double time_s) noexcept nogil:
        cdef Track track = self.held[row]
        cdef int axis
        predict(&track, self.radar(), time_s)
        for axis in range(3):
            track.variance[axis] += track.blur[axis]
        return track

    cdef void follow(self, const Look* look) noexcept nogil:
        """Each plot looks for its likeliest track, and a track takes the first that chose it."""
        cdef int chosen[MAX_PLOTS]
        cdef bint is_taken[MAX_TRACKS]
        cdef Track* track
        cdef int i, tried
        if not self.count:
            self.add_track(look.plots, Radar(look.plots.value[BEARING], self.emitter_range_m))
        self.choose_tracks(look, chosen)
        for i in range(self.count):
            is_taken[i] = False
            self.held[i].steadiness *= 1 - 1 / RECENT_LOOKS
        cdef Radar radar = self.radar()
        for i in range(look.count):
            look.numbers[i] = -1
            if chosen[i] >= 0 and not is_taken[chosen[i]]:
                track, is_taken[chosen[i]] = self.held + chosen[i], True
                correct(track, look.plots + i, radar, is_rivalled(look, i, self.sigma))
                look.numbers[i] = track.number
                if is_strong(look.plots + i):
                    track.firm_looks += 1
                    track.steadiness += 1 / RECENT_LOOKS
        for i in range(self.count):
            self.held[i].by_chance += self.held[i].background
        tried = self.count
        for i in range(look.count):
            if chosen[i] < 0 and is_strong(look.plots + i) and tried < MAX_TRACKS:
                tried += 1
                if not (look.is_turning and is_fragment(look, i, self.sigma)):
                    look.numbers[i] = self.add_track(look.plots + i, self.radar())

    cdef int64_t add_track(self, const Plot* plot, Radar radar) noexcept nogil:
        start(self.held + self.count, plot, radar, self.started)
        self.count, self.started = self.count + 1, self.started + 1
        return self.started - 1

    cdef void choose_tracks(self, const Look* look, int* chosen) noexcept nogil:
        """For each plot, the likeliest track that has it in its gate, or -1. The direct path has its own."""
        cdef double least[MAX_PLOTS]
        cdef double time_s = look.plots.time_s, furthest_s = 0, reach_us, cost
        cdef Track track
        cdef int row, i, axis
        for i in range(look.count):
            chosen[i], least[i] = -1 if i else 0, INFINITY
            furthest_s = max(furthest_s, fabs(look.plots[i].time_s - time_s))
        for row in range(1, self.count):
            track = self.expected(row, time_s)
            for axis in range(3):
                track.variance[axis] += square(self.sigma[axis] * (FLASH_SHARE[axis] if look.is_sharp else 1))
            reach_us = sqrt(4 * GATE * track.variance[DELAY]) + fabs(track.rate[DELAY]) * furthest_s
            for i in range(1, look.count):
                if fabs(look.plots[i].value[DELAY] - track.value[DELAY]) < reach_us:
                    cost = cost_of(&track, look.plots + i, look.plots[i].time_s - time_s)
                    if cost < least[i]:
                        chosen[i], least[i] = row, cost


cdef double cost_of(const Track* track, const Plot* plot, double later_s) noexcept nogil:
    """Infinite outside the gate. A vague track is near everything, and must not take a plot from a sharp one."""
    cdef double variance[3]
    cdef double distance = 0, offset
    cdef int axis
    for axis in range(3):
        variance[axis] = track.variance[axis] + plot.variance[axis] + track.rate_variance[axis] * square(later_s)
        offset = apart(axis, plot.value[axis], track.value[axis] + track.rate[axis] * later_s)
        distance += square(offset) / variance[axis]
    return distance + log(variance[BEARING] * variance[DELAY]) if distance < GATE else INFINITY


cdef inline bint is_strong(const Plot* plot) noexcept nogil:
    return plot.echoes >= FEWEST_TO_START * (1 + plot.background)


cdef bint is_rivalled(const Look* look, int row, const double* sigma) noexcept nogil:
    """Whether a plot has another close by, or is too wide to be one scatterer."""
    cdef const Plot* plot = look.plots + row
    cdef const Plot* other
    cdef int near = 0
    for other in look.plots[1:look.count]:
        near += (fabs(plot.value[DELAY] - other.value[DELAY]) < RIVAL_SIGMAS * sigma[DELAY] + RIVAL_US
                 and fabs(turn_deg(plot.value[BEARING] - other.value[BEARING])) < RIVAL_SIGMAS * sigma[BEARING]
                 and other.echoes > max(plot.echoes / FRINGE_RATIO, 1))
    return near > 1 or plot.blur[DELAY] > square(sigma[DELAY])


cdef bint is_fragment(const Look* look, int row, const double* sigma) noexcept nogil:
    """Chance can cut a flash of a few echoes in two."""
    cdef const Plot* plot = look.plots + row
    cdef const Plot* stronger
    for stronger in look.plots[1:row]:
        if (square(turn_deg(plot.value[BEARING] - stronger.value[BEARING]) / sigma[BEARING])
                + square((plot.value[DELAY] - stronger.value[DELAY]) / sigma[DELAY]) < square(FRAGMENT_SIGMAS)):
            return True
    return False

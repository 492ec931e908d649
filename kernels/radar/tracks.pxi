# A track: the pulses of one radar that are alike in frequency and width, and what each new pulse would cost it.
#
# Costs are in bits, less for a likelier pulse. A pulse is either the next on the track's beat, or one of its others:
# an echo, or anything at all where the pulses are too crowded to show a beat.

cdef enum:
    GAP_BINS = 64   # four to the octave, from 1 us
    ECHOES = 8

cdef const float HULL_US = 3   # An echo is longer than its pulse by twice the depth of what it came off.
cdef const float USUAL_ECHO_US = 30, ECHO_BITS = 12   # One pulse in eight has such an echo, from one of 32 sectors.
cdef const float LOST_PRIS = 3.5
cdef const float NEVER = 1e30

cdef struct Track:
    int32_t number
    int next_slot, wait, due
    int64_t last_ns, beat_ns   # of its last pulse, and of the last that was on the beat
    Beat beat
    float per_pri, jitters_in_pri   # The first is zero if there is no beat.
    bint sparse                # Echoes do not crowd its beat.
    bint was_sparse            # at any review, with enough pulses to tell
    bint parted                # It was once found beside another radar, and told from it.
    float peak_dbm
    float delays_us[ECHOES]    # behind the beat, of the last pulses that might have been its echoes
    uint32_t echoes
    float sharpness[2]   # 1 / sigma
    float log_spread, beat_spread
    float sector_cost[SECTORS]
    float gap_cost[GAP_BINS]
    Sample ring          # out of order once it is full


cdef inline float least_sigma(int key, float centre) noexcept nogil:
    return <float>0.1 if key == RF else <float>0.01 * fabsf(centre) + <float>0.001


cdef inline int gap_bin(float gap_us) noexcept nogil:
    return min((bits_of(1 + gap_us) - bits_of(1)) // (OCTAVE // 4), GAP_BINS - 1)


cdef inline float tails(float misfit) noexcept nogil:
    """Student's t with 30 degrees of freedom, so that a far pulse does not simply go to the widest track."""
    return 16 * rough_log(1 + misfit * <float>(1.0 / 22))


cdef inline bint is_on_beat(const Track* track, const Pulse* pulse, int16_t bearing) noexcept nogil:
    """Within four sigmas in bearing and time. A beat that is lost may come back at any time."""
    cdef const Beat* beat = &track.beat
    cdef float pris = microseconds(pulse.toa_ns, track.beat_ns) * track.per_pri
    cdef float cycles = nearest_whole(pris), late = (pris - cycles) * track.jitters_in_pri
    return ((degrees_apart(bearing, beat.bearing) <= 4 * beat.sigma_deg) & (pris >= <float>0.5)
            & ((pris > LOST_PRIS) | (late * late <= 16 * cycles)))


cdef inline float beat_cost(const Track* track, const Pulse* pulse, int16_t bearing) noexcept nogil:
    """Of the bearing and time of a pulse that is on the beat."""
    cdef float off = degrees_apart(bearing, track.beat.bearing) / track.beat.sigma_deg
    cdef float since_us = microseconds(pulse.toa_ns, track.beat_ns), pris = since_us * track.per_pri
    cdef float cost = track.beat_spread + <float>0.72 * off * off
    if pris > LOST_PRIS:
        return cost + rough_log(since_us)
    cdef float cycles = max(nearest_whole(pris), <float>1), late = (pris - cycles) * track.jitters_in_pri
    return cost + rough_log(<float>2.5 * track.beat.jitter_us) + <float>0.72 * late * late / cycles + cycles - <float>1


cdef inline float behind_beat_us(const Track* track, const Pulse* pulse) noexcept nogil:
    """Since the last pulse on the beat, or since one was due if it was lost."""
    cdef float since_us = microseconds(pulse.toa_ns, track.beat_ns), early_us = 2 * track.beat.jitter_us
    if track.beat.pri_us - early_us < since_us < 3 * track.beat.pri_us:
        return fabsf(since_us - <int>((since_us + early_us) * track.per_pri) * track.beat.pri_us) + early_us
    return since_us


cdef inline bint is_prompt(const Track* track, const Pulse* pulse) noexcept nogil:
    """Soon enough after the beat to be an echo."""
    return behind_beat_us(track, pulse) < min(ECHO_US, <float>0.4 * track.beat.pri_us)


cdef inline bint may_host(const Track* track) noexcept nogil:
    """Whether other pulses may be put down to its echoes. One that was always crowded would swallow other radars."""
    return track.beat.pri_us and (track.was_sparse or track.sparse or 4 * track.ring.count < SAMPLE)


cdef inline float other_cost(const Track* track, const Pulse* pulse, int16_t bearing) noexcept nogil:
    cdef float cost = track.sector_cost[sector_of(bearing)], behind_us
    cdef int i, repeats = 0
    cost += track.gap_cost[gap_bin(microseconds(pulse.toa_ns, track.last_ns))]
    if not track.sparse:
        return cost
    # Where echoes are few, the ring says little of the next. Most come soon, and as soon as in the PRI before.
    behind_us = behind_beat_us(track, pulse)
    for i in range(ECHOES):
        repeats += fabsf(behind_us - track.delays_us[i]) < SHARP_US
    return min(cost + 4, ECHO_BITS + 3 * rough_log(1 + behind_us / USUAL_ECHO_US)) - 4 * (repeats > 0)


cdef inline void note_delay(Track* track, const Pulse* pulse) noexcept nogil:
    if track.sparse and is_prompt(track, pulse):
        track.delays_us[track.echoes % ECHOES] = behind_beat_us(track, pulse)
        track.echoes += 1


cdef inline void follow(Track* track, const Pulse* pulse, int16_t bearing, bint on_beat) noexcept nogil:
    put(&track.ring, track.next_slot, pulse, bearing)
    track.next_slot = (track.next_slot + 1) & (SAMPLE - 1)
    track.ring.count = min(track.ring.count + 1, <int>SAMPLE)
    track.last_ns = pulse.toa_ns
    if on_beat:
        track.beat_ns = pulse.toa_ns
        track.beat.bearing += <int16_t>(bearing - track.beat.bearing) // 16
        track.peak_dbm = max(track.peak_dbm, pulse.pa_dbm)


cdef void fit_beat(Track* track, const Train* train) noexcept nogil:
    cdef float doubt = 1 + <float>4 / max(train.pulses.count, 1)
    track.beat = train.beat
    track.sparse = (is_clear(train) and train.purity > 0.6 and train.beat.sigma_deg < FINE_DEG
                    and 4 * train.pulses.count > track.ring.count)
    track.was_sparse |= track.sparse and train.pulses.count >= FEWEST_DELAYS // 2
    if not (is_clear(train) and train.purity > 0.2):
        track.beat.pri_us = track.per_pri = track.jitters_in_pri = 0
        return
    track.beat_ns = train.pulses.toa_ns[train.pulses.count - 1]
    track.peak_dbm = max(track.peak_dbm, train.peak_dbm)
    track.beat.sigma_deg = doubt * train.beat.sigma_deg + <float>0.3
    track.beat.jitter_us = doubt * train.beat.jitter_us + <float>0.3
    track.per_pri, track.jitters_in_pri = 1 / track.beat.pri_us, track.beat.pri_us / track.beat.jitter_us
    track.beat_spread = rough_log(<float>2.5 * track.beat.sigma_deg * SECTORS / 360)


cdef void fit_others(Track* track, const uint8_t* in_train) noexcept nogil:
    """Where the pulses off the beat come from, and how likely the next is at each time since the track's last."""
    cdef int sectors[SECTORS]
    cdef int gaps[GAP_BINS]
    cdef int ended[GAP_BINS]
    cdef int i, count = track.ring.count, waiting = count - 1, others = 1, nearby, place
    cdef bint other
    cdef float rate = count / (microseconds(track.last_ns, track.ring.toa_ns[0]) + 100), waited_us
    memset(sectors, 0, sizeof(sectors))
    memset(gaps, 0, sizeof(gaps))
    memset(ended, 0, sizeof(ended))
    for i in range(1, count):
        other, place = not (in_train[i] and track.beat.pri_us), gap_bin(track.ring.gap_us[i])
        others += other
        sectors[sector_of(track.ring.bearing[i])] += other
        gaps[place] += other
        ended[place] += 1
    for i in range(SECTORS):
        nearby = 6 * sectors[i] + sectors[(i + 1) % SECTORS] + sectors[(i + SECTORS - 1) % SECTORS]
        track.sector_cost[i] = -rough_log((nearby + 4) / (8 * others + <float>4 * SECTORS))
    for i in range(GAP_BINS):
        # Pulses in this bin, over the time spent waiting in it, drawn towards the track's mean rate.
        waited_us = (waiting - ended[i] * <float>0.5) * (1 << (i // 4)) * <float>0.25
        track.gap_cost[i] = -rough_log((gaps[i] + <float>0.5) / (waited_us + <float>0.5 / rate))
        waiting -= ended[i]

# Which of a radar's tracks are scatterers, and not chance, a twin or a trick of the timing.

cpdef enum:
    LAG_BY_TURN = 4   # By then, a turning beam has flashed on whatever is real.

cdef double FEWEST_ECHOES = 12, TIMES_CHANCE = 4
cdef double TWIN = 4   # In squared sigmas. A track this near another, which has been heard since, is its twin.
cdef double IN_LINE = 12
cdef double SAME_LOOK_S = 0.5
cdef double BEHIND_SIGMAS = 5   # An echo this near the radar's bearing can pass for direct.
cdef double ASIDE_DEG = 12      # Nearer the radar's bearing, many places have much the same bearing and lag.
cdef double FRAME_GAP_US = 8    # The least between two pulses of a frame.

cdef struct Tracks:
    const Track* now   # The direct path is first.
    int count
    const double* sigma
    int turns
    double time_s, slowest_turn_s


cdef void believe(Tracks tracks, bint* is_believed) noexcept nogil:
    cdef bint is_candidate[MAX_TRACKS]
    cdef int i, other
    for i in range(tracks.count):
        is_believed[i] = is_candidate[i] = is_sound(&tracks, tracks.now + i)
    for i in range(tracks.count):
        for other in range(tracks.count):
            if is_believed[i] and is_candidate[other] and is_made_by(&tracks, tracks.now + i, tracks.now + other):
                is_believed[i] = False


cdef bint is_sound(const Tracks* tracks, const Track* track) noexcept nogil:
    return (
        track.echoes >= FEWEST_ECHOES + TIMES_CHANCE * track.by_chance
        # Within the error of timing, an echo can come before its direct pulse, and its mean delay is biased.
        and track.value[DELAY] > 2 * tracks.sigma[DELAY]
        # Another radar's echoes can line up for a flash or two, but not for three.
        and (track.looks > 1 or tracks.time_s - track.time_s < tracks.slowest_turn_s)
        and track.looks >= min(tracks.turns, <int>LAG_BY_TURN) - 1
        and (has_lag(track) or tracks.turns < LAG_BY_TURN)
    )


cdef bint is_made_by(const Tracks* tracks, const Track* weak, const Track* strong) noexcept nogil:
    cdef double offset[3]
    cdef double variance[3]
    cdef double sigmas = 0, later_s = strong.time_s - weak.time_s, ratio
    cdef int axis
    if (square(turn_deg(strong.value[BEARING] - weak.value[BEARING]))
            >= 2 * IN_LINE * (strong.variance[BEARING] + square(tracks.sigma[BEARING]))):
        return False
    for axis in range(3):
        offset[axis] = apart(axis, strong.value[axis], weak.value[axis])
        variance[axis] = strong.variance[axis] + weak.variance[axis]
        sigmas += square(offset[axis]) / (variance[axis] + square(tracks.sigma[axis]))
    # A track beside another is its twin if it is no longer heard, or is weak enough to be its fringe.
    ratio = strong.echoes / weak.echoes
    if later_s > SAME_LOOK_S and sigmas < (GATE if later_s > tracks.slowest_turn_s else TWIN):
        return True
    if later_s > -SAME_LOOK_S and ratio > FRINGE_RATIO and sigmas < 3 * log(ratio):
        return True
    if not (ratio > 1 and square(offset[BEARING]) < IN_LINE * variance[BEARING]
            and square(offset[LAG]) <= IN_LINE * (variance[LAG] + square(ONE_FLASH_DEG))):
        return False
    # An echo that is timed from the wrong pulse of a frame has its true bearing and lag, which fix one place.
    if (ratio > 2 and has_lag(weak) and has_lag(strong) and off_radar_deg(tracks, weak) > ASIDE_DEG
            and square(offset[LAG]) < IN_LINE * variance[LAG] and fabs(offset[DELAY]) > FRAME_GAP_US):
        return True
    return has_impostor(tracks, offset[DELAY])


cdef bint has_impostor(const Tracks* tracks, double delay_us) noexcept nogil:
    """When the direct pulse is lost, an echo from the radar's bearing can pass for it.

    Every later echo then has a weaker ghost with its own bearing and lag, early by that echo's delay. One that is
    heard only as the beam passes it is far too seldom there to do that.
    """
    cdef const Track* track
    for track in tracks.now[1:tracks.count]:
        if (fabs(track.value[DELAY] - delay_us) < 1.5 * tracks.sigma[DELAY] + 0.05
                and off_radar_deg(tracks, track) < BEHIND_SIGMAS * tracks.sigma[BEARING]
                and not (has_lag(track) and track.echoes < tracks.now[0].echoes / 20)):
            return True
    return False


cdef inline double off_radar_deg(const Tracks* tracks, const Track* track) noexcept nogil:
    return fabs(turn_deg(track.value[BEARING] - tracks.now[0].value[BEARING]))

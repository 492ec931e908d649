# What is remembered of one emitter, and how each pulse updates it. No label is used.
#
# A transmission arrives as a burst: the direct pulse, then its echoes. The first pulse after a lull leads its
# burst, and is the direct one unless that was lost. So the bearing that most leaders share is the emitter's.
# Leaders from that bearing are called anchors, and the intervals between anchors give the PRI.

include "pulse.pxi"

cdef enum:
    LEADERS = 32     # remembered for the vote on the bearing
    INTERVALS = 16   # remembered for the PRI
    REFIT = 16       # once a memory is full, its estimate is renewed after this many entries
    SILENCE_US = 50_000   # a longer gap is a radar that turned away, and says nothing of its PRI

cdef struct Track:
    int32_t emitter
    uint64_t last_heard          # as a count of all emitters' pulses
    int64_t last_ns, anchor_ns
    double origin_deg            # bearings count from the first, so that turning them all changes nothing
    int16_t last_bearing, bearing
    float last_rf_mhz, last_pw_us, last_pa_dbm
    float lull_us, recent_us     # the gap that a moment typically falls in, and the time behind that figure
    float pri_us                 # zero until there are two anchors
    float anchor_dbm, level_dbm, level_spread_db
    float log_bearing_spread, log_timing_spread
    uint64_t leaders, intervals
    int16_t leader_bearings[LEADERS]
    int16_t leader_votes[LEADERS]
    float intervals_us[INTERVALS]
    float sector_lead[SECTORS]   # how much the pulses from each sector tend to lead

cdef struct Sighting:
    # One pulse, measured against its track.
    int16_t bearing
    float gap_us, lead, since_anchor_us, pri_us, pri_error_us, log_off_bearing


cdef inline bint clock_restarted(const Track* track, const Pulse* pulse) noexcept nogil:
    """A short step back is only a pulse that was reported late."""
    return pulse.toa_ns < track.last_ns and microseconds(track.last_ns, pulse.toa_ns) > SILENCE_US


cdef inline float log_angle(int16_t a, int16_t b) noexcept nogil:
    return rough_log(degrees_apart(a, b) + <float>0.1)


cdef inline bint due(uint64_t entries) noexcept nogil:
    return entries < REFIT or entries % REFIT == 0


cdef inline float quantile_step(float estimate, float value, float quantile) noexcept nogil:
    """Steps of this size balance when `quantile` of the values fall below the estimate."""
    return <float>0.25 * (quantile - (value < estimate))


cdef void begin(Track* track, const Pulse* pulse) noexcept nogil:
    cdef int i
    memset(track, 0, sizeof(Track))
    track.emitter = pulse.emitter
    track.last_ns = track.anchor_ns = pulse.toa_ns
    track.origin_deg = pulse.doa_deg
    track.last_rf_mhz = pulse.rf_mhz
    track.last_pw_us = pulse.pw_us
    track.last_pa_dbm = track.anchor_dbm = track.level_dbm = pulse.pa_dbm
    track.lull_us = 200
    track.recent_us = 100
    track.level_spread_db = 4
    track.log_bearing_spread = 2
    for i in range(SECTORS):
        track.sector_lead[i] = 0.25


cdef inline Sighting glance(const Track* track, const Pulse* pulse) noexcept nogil:
    """Only where and when the pulse comes."""
    cdef Sighting seen = Sighting(bearing_from(track.origin_deg, pulse.doa_deg), 0, 0, 0, 0, 0, 0)
    seen.gap_us = min(microseconds(pulse.toa_ns, track.last_ns), <float>SILENCE_US)
    seen.since_anchor_us = min(microseconds(pulse.toa_ns, track.anchor_ns), <float>1e6)
    return seen


cdef inline Sighting sight(const Track* track, const Pulse* pulse, Sighting seen) noexcept nogil:
    """Add what a glance leaves out."""
    cdef float cycles
    seen.log_off_bearing = log_angle(seen.bearing, track.bearing)
    seen.lead = seen.gap_us / track.lull_us
    seen.pri_us = pulse.pri_us if pulse.pri_us > 0 else track.pri_us if track.pri_us > 0 else track.lull_us
    seen.pri_us = min(max(seen.pri_us, <float>0.5), <float>1e6)
    cycles = nearest_whole(seen.since_anchor_us / seen.pri_us)
    seen.pri_error_us = seen.since_anchor_us - cycles * seen.pri_us
    return seen


cdef inline void note_pulse(Track* track, const Pulse* pulse, int16_t bearing) noexcept nogil:
    track.last_ns = pulse.toa_ns
    track.last_bearing = bearing
    track.last_rf_mhz = pulse.rf_mhz
    track.last_pw_us = pulse.pw_us
    track.last_pa_dbm = pulse.pa_dbm


cdef inline void note_anchor(Track* track, const Pulse* pulse) noexcept nogil:
    track.anchor_ns = pulse.toa_ns
    track.anchor_dbm = pulse.pa_dbm
    track.level_dbm += (pulse.pa_dbm - track.level_dbm) * <float>0.125


cdef inline bint learn(Track* track, const Pulse* pulse, Sighting seen, bint expected) noexcept nogil:
    """Return whether the pulse is an anchor. One that was `expected` is, and the estimates need no renewing for it."""
    cdef float* sector_lead = &track.sector_lead[sector_of(seen.bearing)]
    cdef float lead = min(seen.lead, <float>1), gap_us
    note_pulse(track, pulse, seen.bearing)
    sector_lead[0] += (lead - sector_lead[0]) * <float>0.125
    if 0 < seen.gap_us < SILENCE_US:
        gap_us = min(seen.gap_us, 8 * track.lull_us)
        track.recent_us = track.recent_us * <float>(127 / 128.0) + gap_us
        track.lull_us += (gap_us - track.lull_us) * (gap_us / track.recent_us)
    if 6 * lead < 1 and not expected:
        return False

    track.leader_bearings[track.leaders % LEADERS] = seen.bearing
    track.leader_votes[track.leaders % LEADERS] = <int16_t>(32 * lead * lead + 1)
    track.leaders += 1
    if due(track.leaders) and not expected:
        track.bearing = commonest_bearing(track)
    # Half of the leaders may be echoes, so a low quantile measures the spread of the direct ones.
    track.log_bearing_spread += lead * lead * quantile_step(track.log_bearing_spread, seen.log_off_bearing, 0.35)
    if not (expected or log_angle(seen.bearing, track.bearing) < track.log_bearing_spread + <float>2.25):
        return False
    anchor(track, pulse, seen, expected)
    return True


cdef inline void anchor(Track* track, const Pulse* pulse, Sighting seen, bint expected) noexcept nogil:
    track.level_spread_db += (fabsf(pulse.pa_dbm - track.level_dbm) - track.level_spread_db) * <float>0.0625
    note_anchor(track, pulse)
    track.log_timing_spread += quantile_step(
        track.log_timing_spread, rough_log(fabsf(seen.pri_error_us) + <float>0.05), 0.5
    )
    if 0 < seen.since_anchor_us < SILENCE_US and track.leaders > 1:
        track.intervals_us[track.intervals % INTERVALS] = seen.since_anchor_us
        track.intervals += 1
        if due(track.intervals) and not expected:
            track.pri_us = estimate_pri(track.intervals_us, min(track.intervals, <uint64_t>INTERVALS))


cdef int16_t commonest_bearing(const Track* track) noexcept nogil:
    """The leader nearest to the others. Distance counts only up to 45 degrees, so far echoes pull no harder."""
    cdef int i, j
    cdef int32_t cost, least = 0x7FFFFFFF
    cdef int16_t best = 0, offset, distance
    for i in range(<int>min(track.leaders, <uint64_t>LEADERS)):
        cost = 0
        for j in range(LEADERS):
            offset = track.leader_bearings[i] - track.leader_bearings[j]
            offset = min(max(offset, <int16_t>-8192), <int16_t>8192)
            distance = max(offset, <int16_t>-offset)
            cost += distance * track.leader_votes[j]
        if cost < least:
            least = cost
            best = track.leader_bearings[i]
    return best


cdef inline float ranked(const float* values, int count, int rank) noexcept nogil:
    """The value that sorting would put at `rank`. Zeros fill the rest of INTERVALS places."""
    cdef int below[INTERVALS]
    cdef int i, j
    cdef float found = 0
    memset(below, 0, sizeof(below))
    for j in range(count):
        for i in range(INTERVALS):
            below[i] += values[j] < values[i]
    for i in range(INTERVALS):
        found = max(found, only_if(below[i] <= rank, values[i]))
    return found


cdef float estimate_pri(const float* intervals_us, int count) noexcept nogil:
    """Lost pulses make intervals whole multiples of the PRI, so a short one says what to divide each by."""
    cdef float typical_us = ranked(intervals_us, count, 2 * count // 3), short_us
    cdef float single_us[INTERVALS]
    cdef int i
    memset(single_us, 0, sizeof(single_us))
    # An echo from the emitter's own bearing can pass for an anchor, and makes an interval far too short.
    for i in range(count):
        single_us[i] = intervals_us[i] if 4 * intervals_us[i] > typical_us else typical_us
    short_us = ranked(single_us, count, count // 4)
    for i in range(count):
        single_us[i] = intervals_us[i] / max(nearest_whole(intervals_us[i] / short_us), <float>1)
    return ranked(single_us, count, count // 2)

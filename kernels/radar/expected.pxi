# Which pulses are so surely direct that the network need not be asked.
#
# An emitter is calm while its bearing holds, its power changes smoothly, and no echo comes from its own bearing. Then
# a pulse from that bearing, with the power that is due, and too long after its like to be an echo, is expected. Most of
# those are only noted. Now and then one is studied as a doubtful pulse is, so that the estimates stay fresh.

cdef enum:
    CALM = 16          # anchors with nothing that could be taken for a direct pulse, before any is expected
    RESETTLE = 48      # more, once the bearing has jumped: it may have gone to an echo, for as long as that is lit
    UNDOUBTED = 3      # expected pulses in a row, after which the paths are not worth following
    FRAME_GAP_US = 5   # No radar sends two pulses so close together.
    DWELL_US = 400_000   # longer than any beam stays on one scatterer

cdef const float LATEST_ECHO_US = 400   # A later one from the radar's own bearing would make its power seem unsteady.
cdef const float STEADY_DB = 3, SMOOTH_DB = 4   # Mean surprises in power.
cdef const float MOSTLY_DIRECT = 0.6, SELDOM_OUTSHONE = 0.08   # Shares of the pulses.

cdef struct Calm:
    bint holds
    int anchors, undoubted, unstudied
    int16_t bearing
    float surprise_db
    float within_deg, echo_us   # how near the bearing a pulse must be, and how long after its like


cdef inline float surprise_db(const Frames* frames, const Pulse* pulse) noexcept nogil:
    """How far a pulse's power is from the last anchor's, or from where the turning beam was taking that."""
    cdef float step_db = pulse.pa_dbm - frames.anchors[0].pa_dbm
    return min(fabsf(step_db), fabsf(step_db - (frames.anchors[0].pa_dbm - frames.anchors[1].pa_dbm)))


cdef inline bint is_expected(
    const Calm* calm, const Track* track, const Frames* frames, const Pulse* pulse, Sighting seen, Likeness like
) noexcept nogil:
    """For an emitter that is calm."""
    if not (degrees_apart(seen.bearing, track.bearing) < calm.within_deg and FRAME_GAP_US < seen.gap_us < FADE_US
            and like.copy_us > max(calm.echo_us, <float>0.8 * pulse.pri_us)
            and surprise_db(frames, pulse) < LEVEL_STEP_DB
            and (frames.anchor_share > MOSTLY_DIRECT or 2 * seen.gap_us > track.lull_us)):
        return False
    if frames.unbroken_us < DWELL_US and not (
        pulse.pa_dbm > frames.peak_dbm - 20 and degrees_apart(seen.bearing, frames.peak_bearing) < 8
    ):
        return False
    return like.alike or (   # It may hop.
        seen.since_anchor_us > calm.echo_us and fabsf(like.log_pw - frames.anchors[0].log_pw) < <float>0.5
    )


cdef inline void keep_up(Track* track, Frames* frames, const Pulse* pulse, Sighting seen, Likeness like) noexcept nogil:
    """Note an expected pulse, and learn nothing from it."""
    note_pulse(track, pulse, seen.bearing)
    note_anchor(track, pulse)
    add_anchor(frames, pulse, seen, like)
    count_pulse(frames, True, False)
    frames.unbroken_us += seen.gap_us
    frames.loud_dbm += (pulse.pa_dbm - frames.loud_dbm) * <float>0.25
    frames.since_loud_us = 0
    frames.peak_dbm = max(frames.peak_dbm - PEAK_FALL_DB_US * seen.gap_us, pulse.pa_dbm)
    frames.peak_bearing = frames.loud_bearing = track.bearing


cdef inline void judge_calm(
    Calm* calm, const Track* track, const Frames* frames, Sighting seen, Likeness like, bint anchored, float off_db
) noexcept nogil:
    """After a pulse has been studied, whose power was a surprise by `off_db`."""
    cdef bint copied = like.copy_us < calm.echo_us and degrees_apart(seen.bearing, calm.bearing) < calm.within_deg
    calm.anchors = min(calm.anchors + anchored, <int>CALM)
    if copied or seen.gap_us >= FADE_US:
        calm.anchors = min(calm.anchors, 0)
    if degrees_apart(track.bearing, calm.bearing) > calm.within_deg and frames.pulses > CALM:
        calm.anchors = -RESETTLE
    if anchored:
        calm.surprise_db += (min(off_db, <float>20) - calm.surprise_db) * <float>(1.0 / 32)
    calm.bearing, calm.within_deg = track.bearing, aligned_deg(track)
    calm.echo_us = <float>0.6 * track.lull_us
    if calm.surprise_db < STEADY_DB:
        calm.echo_us = min(calm.echo_us, LATEST_ECHO_US)
    calm.holds = (calm.anchors == CALM and calm.surprise_db < SMOOTH_DB
                  and (frames.anchor_share > MOSTLY_DIRECT or frames.outshone_share < SELDOM_OUTSHONE))

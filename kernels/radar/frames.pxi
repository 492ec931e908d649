# What is remembered of an emitter besides its Track: its last few anchors, and the peak of its beam.
#
# A solid-state radar sends a frame of unlike pulses in each PRI. The later ones lead no burst, but no echo is so unlike
# the pulses before it, and they are taken for anchors too. A receiver that hears only the main beam gets echoes with no
# direct pulse before them, and knows them by how far they are from the peak, in power and bearing. An echo
# that is over half a PRI late seems to lead, so the loudest pulses of the last few PRIs are followed as well.

cdef enum:
    FRAME = 4          # pulses, at most
    DELAYS = 4         # of echoes, remembered
    MEMORY = 1024      # pulses, that shares are taken over
    TENURE = 256       # leaders, for which a bearing is held at most: more than a beam's pass lights an echo for
    SETTLED = 4        # leaders, before it is held at all
    STUDIED = 13       # One expected pulse in so many is learnt from. It is a prime, so that no frame keeps step.
    FADE_US = 20_000   # After such a gap, what is heard may be an echo alone.
    TURN_US = 5_000_000   # of the slowest antenna
    PAUSE_US = 100_000   # after which the beam may be on something else

# An echo is within 18 MHz and 0.85 octaves of width of its pulse, chirps and errors included.
cdef const float PER_ALIKE_MHZ = 1 / 18.0, PER_ALIKE_OCTAVES = 1 / 0.85
cdef const float LEVEL_STEP_DB = 8   # Outside the main beam, a direct pulse is this near the last.
cdef const float PEAK_FALL_DB_US = 0.3e-6
cdef const float LONG_GAP_US = 150, LONGEST_PRI_US = 4000

cdef struct Anchor:
    float before_us   # the latest
    float rf_mhz, log_pw, pa_dbm

cdef struct Frames:
    Anchor anchors[FRAME]   # the latest first
    float delays_us[DELAYS]
    float unlike_share   # of the pulses that follow an anchor closely from its bearing
    float outshone_share   # of all pulses: those that are no anchor, yet are stronger than the last
    float anchor_share, peak_dbm, unbroken_us
    float long_gap_us   # Four in five of the long gaps are shorter.
    int tenure          # leaders from the emitter's bearing, less those from elsewhere
    bint fades
    int64_t faded_ns
    float loud_dbm, since_loud_us
    int16_t peak_bearing, loud_bearing
    uint64_t pulses, echoes

cdef struct Likeness:
    # One pulse, measured against the anchor that it is most like.
    int parent
    bint alike
    float log_pw
    float copy_us   # since the latest anchor that it could be a copy of


cdef void begin_frames(Frames* frames, const Pulse* pulse) noexcept nogil:
    cdef int i
    for i in range(FRAME):
        frames.anchors[i] = Anchor(SILENCE_US * (i > 0), pulse.rf_mhz, log_width(pulse), pulse.pa_dbm)
    frames.unlike_share = 0.25
    frames.long_gap_us = LONGEST_PRI_US
    frames.peak_dbm = frames.loud_dbm = pulse.pa_dbm


cdef inline float log_width(const Pulse* pulse) noexcept nogil:
    return rough_log(fabsf(pulse.pw_us) + <float>0.04)   # The shortest are measured no better than this.


cdef inline Likeness compare(const Frames* frames, const Pulse* pulse, Sighting seen) noexcept nogil:
    """With the latest anchor that the pulse could be a copy of, or else with the nearest."""
    cdef float log_pw = log_width(pulse), misfit
    cdef int32_t i, best = INT32_MAX
    for i in range(FRAME):
        misfit = max(fabsf(pulse.rf_mhz - frames.anchors[i].rf_mhz) * PER_ALIKE_MHZ,
                     fabsf(log_pw - frames.anchors[i].log_pw) * PER_ALIKE_OCTAVES)
        best = min(best, tagged(max(misfit, <float>1), i, FRAME))
    cdef Likeness like = Likeness(best & (FRAME - 1), best < bits_of(1) + FRAME, log_pw, SILENCE_US)
    like.copy_us = seen.since_anchor_us + frames.anchors[like.parent].before_us if like.alike else like.copy_us
    return like


cdef inline float aligned_deg(const Track* track) noexcept nogil:
    """About three sigmas of the emitter's bearing."""
    return rough_power(min(max(track.log_bearing_spread + <float>2.75, <float>-8), <float>8)) - <float>0.1


cdef inline bint is_unlike(const Track* track, const Pulse* pulse, Likeness like) noexcept nogil:
    """As strong as the last anchor, yet no copy of any in this PRI."""
    return (like.copy_us > <float>0.6 * track.lull_us
            and fabsf(pulse.pa_dbm - track.anchor_dbm) < LEVEL_STEP_DB + track.level_spread_db)


cdef inline void describe_frames(
    const Track* track, const Frames* frames, const Pulse* pulse, Sighting seen, Likeness like, float* out
) noexcept nogil:
    """Write the measures behind the 16 of FRAME_FEATURES that follow FEATURES."""
    cdef float repeat_us = 1e4, latest_us = -1e4, nearest_us = 1e4, late_us, per_pri = 1 / seen.pri_us
    cdef int i
    for i in range(DELAYS):
        repeat_us = min(repeat_us, fabsf(seen.since_anchor_us - frames.delays_us[i]))
    for i in range(FRAME):   # The last anchor may have been an echo, but seldom all of them.
        late_us = off_beat_us(seen.since_anchor_us + frames.anchors[i].before_us, seen.pri_us, per_pri)
        latest_us, nearest_us = max(latest_us, late_us), min(nearest_us, fabsf(late_us))
    out[0] = min(like.copy_us / track.lull_us, <float>4)
    out[1] = fabsf(pulse.rf_mhz - frames.anchors[like.parent].rf_mhz)
    out[2] = like.log_pw - frames.anchors[like.parent].log_pw
    out[3] = pulse.pa_dbm - frames.anchors[like.parent].pa_dbm
    out[4] = frames.unlike_share
    out[5] = repeat_us
    out[6] = latest_us
    out[7] = nearest_us
    out[8] = min(max(frames.peak_dbm - pulse.pa_dbm, <float>-20), <float>80)
    out[9] = degrees_apart(seen.bearing, frames.peak_bearing)
    out[10] = pulse.pa_dbm - frames.loud_dbm
    out[11] = degrees_apart(seen.bearing, frames.loud_bearing)
    out[12] = fabsf(off_beat_us(frames.since_loud_us + seen.gap_us, seen.pri_us, per_pri))
    out[13] = frames.outshone_share
    out[14] = min(frames.unbroken_us, <float>1e6)
    out[15] = <int>min(frames.pulses, <uint64_t>512)


cdef inline float off_beat_us(float since_us, float pri_us, float per_pri) noexcept nogil:
    return since_us - nearest_whole(since_us * per_pri) * pri_us


cdef inline void count_pulse(Frames* frames, bint anchored, bint outshines) noexcept nogil:
    frames.pulses += 1
    cdef float gain = <float>1 / <int>frames.pulses if frames.pulses < MEMORY else <float>1 / MEMORY
    frames.anchor_share += (anchored - frames.anchor_share) * gain
    # Left to dwindle to nothing, it would become a denormal number, which some CPUs are slow with.
    frames.outshone_share += (outshines + <float>1e-12 - frames.outshone_share) * gain


cdef inline void add_anchor(Frames* frames, const Pulse* pulse, Sighting seen, Likeness like) noexcept nogil:
    cdef int i
    for i in range(FRAME - 1, 0, -1):
        frames.anchors[i] = frames.anchors[i - 1]
        frames.anchors[i].before_us += seen.since_anchor_us
    frames.anchors[0] = Anchor(0, pulse.rf_mhz, like.log_pw, pulse.pa_dbm)


cdef inline bint learn_held(
    Track* track, Frames* frames, const Pulse* pulse, Sighting seen, bint expected, float within_deg
) noexcept nogil:
    """As `learn`. But a radar that has lately faded holds its bearing, which an echo alone would take over."""
    cdef int16_t bearing = track.bearing
    cdef float log_spread = track.log_bearing_spread
    cdef uint64_t leaders = track.leaders
    cdef bint anchored = learn(track, pulse, seen, expected), away = degrees_apart(seen.bearing, bearing) > within_deg
    if seen.gap_us > FADE_US:
        frames.fades, frames.faded_ns = True, pulse.toa_ns
    if track.leaders == leaders:
        return anchored
    frames.tenure = min(max(frames.tenure + (-1 if away else <int>STUDIED if expected else 1), 0), <int>TENURE)
    if frames.tenure <= SETTLED or not frames.fades or microseconds(pulse.toa_ns, frames.faded_ns) > TURN_US:
        return anchored
    if away:
        track.log_bearing_spread = log_spread
    if degrees_apart(track.bearing, bearing) > within_deg:
        track.bearing = bearing
    return anchored


cdef inline bint learn_frames(
    Track* track, Frames* frames, const Pulse* pulse, Sighting seen, Likeness like, bint expected
) noexcept nogil:
    """Update the track too, and return whether the pulse is an anchor."""
    cdef bint unlike, anchored
    cdef float within_deg = aligned_deg(track)
    follow_peaks(frames, pulse, seen, microseconds(pulse.toa_ns, track.last_ns))
    if 2 * seen.since_anchor_us < track.lull_us and degrees_apart(seen.bearing, track.bearing) < within_deg:
        unlike = is_unlike(track, pulse, like)
        frames.unlike_share += (unlike - frames.unlike_share) * <float>(1.0 / 32)
        if unlike and frames.unlike_share > 0.25:
            seen.lead = 1
    anchored = learn_held(track, frames, pulse, seen, expected, within_deg)
    # A radar that fades in and out leaves a few gaps of many PRIs, which would outweigh all the rest in its lull.
    if LONG_GAP_US < seen.gap_us < SILENCE_US:
        frames.long_gap_us *= <float>1.1 if seen.gap_us > frames.long_gap_us else <float>0.977
        track.lull_us = min(track.lull_us, <float>1.15 * frames.long_gap_us)
    count_pulse(frames, anchored, pulse.pa_dbm > track.anchor_dbm)
    if anchored:
        add_anchor(frames, pulse, seen, like)
    else:
        frames.delays_us[frames.echoes % DELAYS] = seen.since_anchor_us
        frames.echoes += 1
    return anchored


cdef inline void follow_peaks(Frames* frames, const Pulse* pulse, Sighting seen, float gap_us) noexcept nogil:
    frames.unbroken_us = 0 if gap_us > PAUSE_US else min(frames.unbroken_us + gap_us, <float>1e6)
    frames.since_loud_us = min(frames.since_loud_us + gap_us, <float>1e6)
    if pulse.pa_dbm > frames.loud_dbm - <float>2:
        frames.loud_dbm += (pulse.pa_dbm - frames.loud_dbm) * <float>0.25
        frames.loud_bearing += <int16_t>(seen.bearing - frames.loud_bearing) // 4
        frames.since_loud_us = 0
    elif frames.since_loud_us > <float>2 * seen.pri_us:
        frames.loud_dbm += (pulse.pa_dbm - frames.loud_dbm) * <float>0.125 * min(seen.lead, <float>1)
    frames.peak_dbm -= PEAK_FALL_DB_US * min(gap_us, <float>1e8)
    if pulse.pa_dbm > frames.peak_dbm:
        frames.peak_dbm, frames.peak_bearing = pulse.pa_dbm, seen.bearing
    elif pulse.pa_dbm > frames.peak_dbm - <float>10:
        frames.peak_bearing += <int16_t>(seen.bearing - frames.peak_bearing) // 4

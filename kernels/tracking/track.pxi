# One scatterer's track, in bearing, delay and lag. There the errors are Gaussian and independent, and no position of
# the emitter is needed. Each of the three is a Kalman filter with a steady rate.

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memset

TRACK = np.dtype([
    ("value", "f8", 3), ("rate", "f8", 3), ("variance", "f8", 3), ("covariance", "f8", 3), ("rate_variance", "f8", 3),
    ("blur", "f8", 3), ("time_s", "f8"), ("echoes", "f8"), ("background", "f8"), ("by_chance", "f8"), ("looks", "i8"),
    ("firm_looks", "i8"), ("steadiness", "f8"), ("confusion", "f8"), ("number", "i8"), ("contact", "i8"),
])

cdef struct Track:   # TRACK
    double value[3]
    double rate[3]
    double variance[3]
    double covariance[3]
    double rate_variance[3]
    double blur[3]
    double time_s        # When it was last heard, which is when the values above hold.
    double echoes
    double background    # Echoes that chance would give it in one look,
    double by_chance     # and in all its looks so far.
    int64_t looks
    int64_t firm_looks   # Those with a plot that could have started a track. Stray echoes fit almost any.
    double steadiness    # The share of the radar's recent looks that were such.
    double confusion     # The share of its recent plots that may have been another scatterer's.
    int64_t number
    int64_t contact      # 0 until it has been given one.

cdef struct Radar:   # Roughly where it is, which scales the motion of its tracks.
    double bearing_deg, range_m

# How ships move.
cpdef enum:
    SPEED_MPS = 7   # One sigma, before anything is known.
cdef double MANOEUVRE_M2_S3 = 0.005
cdef double PASSING_M = 150   # Even a steady ship bends its coordinates as it passes, by 1 m2/s3 at this range.
cdef double NEAREST_M = 60

cdef double SURPRISE = 9   # In squared sigmas. Beyond it, the track and the plot were too sure of themselves.
cdef double RECENT_LOOKS = 6


cdef inline bint has_lag(const Track* track) noexcept nogil:
    return track.variance[LAG] < UNKNOWN / 100.0


cdef inline const double* variances(const Track* track, bint of_rates) noexcept nogil:
    if of_rates:
        return track.rate_variance
    return track.variance


cdef inline double apart(int axis, double value, double origin) noexcept nogil:
    return value - origin if axis == DELAY else turn_deg(value - origin)


cdef inline double units_a_metre(int axis, double range_m) noexcept nogil:
    """How far a coordinate can move for a metre."""
    return 2 / LIGHT_M_PER_US if axis == DELAY else 1 / (range_m * DEGREE)


cdef void find_bends(const Track* track, Radar radar, double* range_m) noexcept nogil:
    """The range at which each coordinate bends."""
    cdef double radar_m = max(radar.range_m, NEAREST_M)
    cdef double complex at = spot(track.value[BEARING] - radar.bearing_deg, max(track.value[DELAY], 1e-3), radar_m).at
    range_m[BEARING] = range_m[DELAY] = max(size_of(at), NEAREST_M) if track.value[DELAY] else radar_m
    range_m[LAG] = max(min(size_of(at - radar_m), radar_m), NEAREST_M)


cdef void start(Track* track, const Plot* plot, Radar radar, int64_t number) noexcept nogil:
    cdef double range_m[3]
    cdef int axis
    memset(track, 0, sizeof(Track))
    for axis in range(3):
        track.value[axis], track.variance[axis] = plot.value[axis], plot.variance[axis]
        track.blur[axis] = plot.blur[axis]
    find_bends(track, radar, range_m)
    for axis in range(3):
        track.rate_variance[axis] = square(SPEED_MPS * units_a_metre(axis, range_m[axis]))
    track.time_s, track.echoes, track.number = plot.time_s, plot.echoes, number
    track.background = track.by_chance = plot.background
    track.looks, track.firm_looks, track.steadiness = 1, 1, 0.5


cdef void predict(Track* track, Radar radar, double time_s) noexcept nogil:
    """Its `time_s` stays that of its last plot."""
    cdef double step = time_s - track.time_s, grown
    cdef double range_m[3]
    cdef int axis
    find_bends(track, radar, range_m)
    for axis in range(3):
        grown = square(units_a_metre(axis, range_m[axis])) * (MANOEUVRE_M2_S3 + square(PASSING_M / range_m[axis]))
        grown *= fabs(step)
        track.value[axis] += step * track.rate[axis]
        track.variance[axis] += step * (2 * track.covariance[axis] + step * (track.rate_variance[axis] + grown / 3))
        track.covariance[axis] += step * (track.rate_variance[axis] + grown / 2)
        track.rate_variance[axis] += grown


cdef void correct(Track* track, const Plot* plot, Radar radar, bint is_confused) noexcept nogil:
    cdef double surprise, doubt, plot_variance, total
    cdef int axis
    predict(track, radar, plot.time_s)
    track.time_s = plot.time_s
    track.echoes += plot.echoes
    for axis in range(3):
        surprise = apart(axis, plot.value[axis], track.value[axis])
        doubt = max(square(surprise) / (track.variance[axis] + plot.variance[axis]) - SURPRISE + 1, 1)
        is_confused |= doubt > SURPRISE
        track.variance[axis] *= doubt
        track.rate_variance[axis] *= min(doubt, SURPRISE)
        plot_variance = plot.variance[axis] * doubt
        total = track.variance[axis] + plot_variance
        track.value[axis] += track.variance[axis] / total * surprise
        track.rate[axis] += track.covariance[axis] / total * surprise
        track.rate_variance[axis] -= square(track.covariance[axis]) / total
        track.covariance[axis] *= plot_variance / total
        track.variance[axis] *= plot_variance / total
        if plot.variance[axis] < UNKNOWN:
            track.blur[axis] += (plot.blur[axis] - track.blur[axis]) * max(plot.echoes / track.echoes, 0.2)
        elif track.variance[axis] > UNKNOWN / 4.0:   # Two lags that were not measured make no better one.
            track.variance[axis] = UNKNOWN
    track.confusion += (is_confused - track.confusion) / min(<double>track.looks, RECENT_LOOKS)
    track.looks += 1
    track.background = (track.background + plot.background) / 2

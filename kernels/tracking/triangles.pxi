# Where an echo puts its scatterer. The receiver is at the origin, and positions are complex: north + 1j * east.

from libc.math cimport atan2, cos, sin, sqrt

cdef double LIGHT_M_PER_US = 299.792458
# A bearing and a lag that disagree by more, with this to spare, are not an echo's.
cdef double GHOST_SIGMAS = 4.5, GHOST_DEG = 1

cdef struct Spot:   # A position, and how far it moves for one unit more of each thing that it was found from.
    double complex at, by_angle, by_delay, by_range

cdef struct Triangle:   # A scatterer as if the radar lay due north. Each pair is the position and the velocity.
    double complex value[2]
    double complex errors[2][4]          # Independent of each other, and of one sigma each.
    double complex by_radar_bearing[2]   # For one degree more in the direct path's.
    bint is_echo


cdef inline double complex towards(double degrees) noexcept nogil:
    cdef double complex unit
    unit.real, unit.imag = cos(degrees * DEGREE), sin(degrees * DEGREE)
    return unit


cdef inline double squared_size(double complex z) noexcept nogil:
    return z.real * z.real + z.imag * z.imag


cdef inline double size_of(double complex z) noexcept nogil:
    return sqrt(squared_size(z))


cdef inline double degrees_of(double complex z) noexcept nogil:
    return atan2(z.imag, z.real) / DEGREE


cdef Spot spot(double angle_deg, double delay_us, double baseline_m) noexcept nogil:
    """The radar paper's equation 15, solved from one end of a baseline whose other end is due north."""
    cdef double complex outward = towards(angle_deg)
    cdef double detour_m = LIGHT_M_PER_US * delay_us, off_baseline = 1 - outward.real
    cdef double divisor = detour_m + baseline_m * off_baseline
    cdef double range_m = detour_m * (detour_m / 2 + baseline_m) / divisor
    return Spot(
        at=range_m * outward,
        by_angle=DEGREE * range_m * (1j - baseline_m * outward.imag / divisor) * outward,
        by_delay=LIGHT_M_PER_US * (detour_m + baseline_m - range_m) / divisor * outward,
        by_range=(detour_m - range_m * off_baseline) / divisor * outward,
    )


cdef Triangle triangle(
    const Track* direct, const Track* track, const double* range_m, const double* range_sigma_m
) noexcept nogil:
    """The delay puts a scatterer on an ellipse. Its bearing and its lag each say where, and the surer counts for more.

    The radar's range and its sigma are pairs: a value and its rate.
    """
    cdef Spot heard = spot(track.value[BEARING] - direct.value[BEARING], track.value[DELAY], range_m[0])
    cdef Spot lit = spot(track.value[LAG], track.value[DELAY], range_m[0])
    lit = Spot(range_m[0] - lit.at, -lit.by_angle, -lit.by_delay, 1 - lit.by_range)   # It was from the radar's end.
    cdef Triangle found
    cdef const double* variance
    cdef double complex by_bearing, by_lag, by_delay, by_range
    cdef double heard_variance, lit_variance, share, spread
    cdef int i
    for i in range(2):
        variance = variances(track, i)
        heard_variance = squared_size(heard.by_angle) * (variance[BEARING] + variances(direct, i)[BEARING])
        lit_variance = squared_size(lit.by_angle) * variance[LAG]
        lit_variance += squared_size(lit.by_range - heard.by_range) * square(range_sigma_m[i])
        share = heard_variance / (heard_variance + lit_variance) if has_lag(track) else 0
        by_bearing, by_lag = (1 - share) * heard.by_angle, share * lit.by_angle
        by_delay = (1 - share) * heard.by_delay + share * lit.by_delay
        by_range = (1 - share) * heard.by_range + share * lit.by_range
        found.errors[i][0] = by_bearing * sqrt(variance[BEARING])
        found.errors[i][1] = by_delay * sqrt(variance[DELAY])
        found.errors[i][2] = by_lag * sqrt(variance[LAG])
        found.errors[i][3] = by_range * range_sigma_m[i]
        found.by_radar_bearing[i] = -by_bearing
        if i == 0:
            found.value[0] = (1 - share) * heard.at + share * lit.at
            spread = heard_variance + lit_variance + squared_size(heard.by_angle) * square(GHOST_DEG)
            found.is_echo = not has_lag(track) or squared_size(heard.at - lit.at) < square(GHOST_SIGMAS) * spread
        else:
            found.value[1] = (by_bearing * (track.rate[BEARING] - direct.rate[BEARING]) + by_lag * track.rate[LAG]
                              + by_delay * track.rate[DELAY] + by_range * range_m[1])
    return found

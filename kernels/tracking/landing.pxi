# How well a radar's echoes land on the ships in AIS, for each guess at its range and at the receiver's bias.

from libc.math cimport exp

cdef enum:
    MOST_ECHOES = 48

cdef double SEA_M2 = 3e6   # For each echo that is not on an AIS ship: how much chance has to hit one.
cdef double GUESS_SHARE = 0.002   # One sigma of a range that is tried.

cdef struct Ship:
    double range_m, bearing_deg, sigma_m

cdef struct Biases:   # Evenly spaced, from one side of 0 to as far on the other.
    const double* deg
    Py_ssize_t count


def landing(now, rows, ranges_m, ships, biases_deg):
    """For each range and each bias, how much likelier than chance the strongest of these tracks are.

    Each ship is a range, a bearing and a sigma in metres.
    """
    cdef const Track* tracks = <const Track*>records(now, TRACK)
    cdef const double* ranges = <const double*>records(ranges_m, np.float64)
    cdef Biases biases = Biases(<const double*>records(biases_deg, np.float64), len(biases_deg))
    cdef Py_ssize_t guesses = len(ranges_m), count = len(rows), listed = len(ships), near_count, i, j
    if biases.count < 2 or not all([0 <= row < len(now) for row in rows.tolist()]):
        raise SkerryError("two biases are needed, and a track in each row")
    memory, found = [], np.ones(guesses * biases.count)
    cdef double* ratios = <double*>records(found, np.float64)
    cdef double* spare = <double*>scratch(memory, biases.count, sizeof(double))
    cdef Ship* known = <Ship*>scratch(memory, 2 * listed, sizeof(Ship))
    cdef Ship* near = known + listed
    cdef Keyed* order = <Keyed*>scratch(memory, 2 * count, sizeof(Keyed))
    cdef const Track* track
    cdef double reach_deg
    for i in range(listed):
        known[i].range_m, known[i].bearing_deg, known[i].sigma_m = ships[i]
    for i, j in enumerate(rows.tolist()):
        order[i] = Keyed(~key_of(tracks[j].echoes), j)
    with nogil:
        order = sort_keyed(order, count)
        for i in range(min(count, <Py_ssize_t>MOST_ECHOES)):
            track, near_count = tracks + order[i].row, 0
            reach_deg = biases.deg[biases.count - 1] + 3 * sqrt(track.variance[BEARING])
            for j in range(listed):
                near[near_count] = known[j]
                near_count += fabs(turn_deg(track.value[BEARING] - known[j].bearing_deg)) < reach_deg
            for j in range(guesses if near_count else 0):
                land(tracks, track, ranges[j], near, near_count, biases, ratios + j * biases.count, spare)
    return found.reshape(guesses, biases.count)


cdef void land(
    const Track* direct, const Track* track, double radar_m, const Ship* ships, Py_ssize_t count, Biases biases,
    double* ratios, double* own,
) noexcept nogil:
    """Multiply the ratio for each bias by this track's own."""
    cdef double[2] guess_m = [radar_m, 0], sigma_m = [GUESS_SHARE * radar_m, 0]
    cdef Triangle found = triangle(direct, track, guess_m, sigma_m)
    cdef double range_m = size_of(found.value[0]), along = 0, across = 0, across_m, fit, bias_deg
    cdef double complex error
    cdef const Ship* ship
    cdef Py_ssize_t i
    if not found.is_echo:
        return
    for i in range(4):
        error = found.errors[0][i] * found.value[0].conjugate()
        along, across = along + square(error.real / range_m), across + square(error.imag / range_m)
    for i in range(biases.count):
        own[i] = 1
    for ship in ships[:count]:
        fit = SEA_M2 * normal(range_m - ship.range_m, sqrt(along + square(ship.sigma_m)))
        across_m = (biases.deg[1] - biases.deg[0]) * DEGREE * ship.range_m / 2
        across_m = sqrt(across + square(ship.sigma_m) + square(across_m))
        if fit > 0.1 * across_m:   # Few are near in range as well as in bearing.
            bias_deg = turn_deg(degrees_of(found.value[0]) - ship.bearing_deg + direct.value[BEARING])
            for i in range(biases.count):
                own[i] += fit * normal((bias_deg - biases.deg[i]) * DEGREE * ship.range_m, across_m)
    for i in range(biases.count):
        ratios[i] *= own[i]


cdef inline double normal(double offset, double sigma) noexcept nogil:
    """The density, which is taken to end at ten sigmas."""
    return exp(-0.5 * square(offset / sigma)) / (sigma * sqrt(360 * DEGREE)) if fabs(offset) < 10 * sigma else 0

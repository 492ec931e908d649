# Places one radar's tracks, and joins the fixes that several radars give of the same scatterer.

from libc.stdint cimport uint8_t

FIX = np.dtype([("value", "c16", 2), ("size", "f8", 2), ("stretch", "c16", 2)])
LEAST_SIGMA = 1, 0.05   # Of a position and a velocity.

cdef struct Fix:   # FIX. Each pair is the position and the velocity. `size` and `stretch` are their Ellipse.
    double complex value[2]
    double size[2]
    double complex stretch[2]

cdef struct Ellipse:   # As in edge/tracking/ellipse.py.
    double size
    double complex stretch

cdef struct Baseline:   # As in edge/tracking/radars.py.
    double range_m[2]
    double range_sigma_m[2]
    double bearing_deg[2]
    double bearing_sigma_deg[2]
    bint is_measured

cdef double[2] LEAST = LEAST_SIGMA
cdef double VAGUEST = 0.1      # A fix whose error is a larger share of its range is not shown.
cdef double HOPPING_MPS = 40   # What seems to go faster is a track that hops from one scatterer to the next.
cdef double SAME_SIGMAS = 4.5
cdef double SAME_M = 25        # One sigma between the parts of a ship that two radars light.


cdef inline Ellipse with_error(Ellipse errors, double complex error) noexcept nogil:
    return Ellipse(errors.size + squared_size(error), errors.stretch + error * error)


cdef inline double major(Ellipse errors) noexcept nogil:
    return sqrt((errors.size + size_of(errors.stretch)) / 2)


cdef inline Ellipse inverse(double size, double complex stretch) noexcept nogil:
    cdef double scale = 4 / (square(size) - squared_size(stretch))
    return Ellipse(scale * size, -scale * stretch)


cdef inline double complex times(Ellipse errors, double complex vector) noexcept nogil:
    return 0.5 * (errors.size * vector + errors.stretch * vector.conjugate())


def place(now, rows, baseline, double own_mps, double horizon_m):
    """FIX records for those of these rows of the tracks that are good enough to show, and which rows they are.

    `own_mps` is the receiver's speed.
    """
    cdef const Track* tracks = <const Track*>records(now, TRACK)
    cdef Baseline radar = baseline._asdict()
    fixes, shown = np.empty(len(rows), FIX), []
    cdef Fix* fix = <Fix*>records(fixes, FIX)
    for row in rows.tolist():
        if not 0 <= row < len(now):
            raise SkerryError(f"there is no track in row {row}")
        if place_track(tracks, tracks + <int>row, &radar, own_mps, fix) and size_of(fix.value[0]) < horizon_m:
            shown.append(row)
            fix += 1
    return fixes[:len(shown)], np.array(shown, np.int64)


cdef bint place_track(
    const Track* direct, const Track* track, const Baseline* radar, double own_mps, Fix* fix
) noexcept nogil:
    """Return whether the fix is sound."""
    cdef Triangle found = triangle(direct, track, radar.range_m, radar.range_sigma_m)
    cdef double complex north = towards(radar.bearing_deg[0]), by_turn = 1j * DEGREE * found.value[0], by_direct
    cdef double radar_mps = hypot(radar.range_m[1], radar.range_m[0] * DEGREE * radar.bearing_deg[1])
    cdef double swing = DEGREE * radar.bearing_sigma_deg[0], vagueness = 0, bent
    cdef bint hops = False
    cdef Ellipse errors
    cdef int i, part
    found.value[1] += by_turn * radar.bearing_deg[1]
    for i in range(2):
        by_direct = (found.by_radar_bearing[i] + by_turn * radar.is_measured) * sqrt(variances(direct, i)[BEARING])
        errors = with_error(Ellipse(0, 0), by_direct)
        for part in range(4):
            errors = with_error(errors, found.errors[i][part])
        if i == 0:
            vagueness = major(errors) / size_of(found.value[0])
        else:
            hops = size_of(found.value[1]) > HOPPING_MPS + 2 * major(errors)
        errors = with_error(errors, by_turn * radar.bearing_sigma_deg[i])
        # A long error lies along a curve, and its ends leave a thin ellipse.
        bent = major(errors) * max(vagueness, swing)
        # What is wrong with the triangle's shape lets a share of the radar's and the receiver's speeds through.
        bent += (own_mps + min(radar_mps, 20)) * (vagueness + swing) if i else 0
        fix.value[i] = north * found.value[i]
        fix.size[i], fix.stretch[i] = errors.size + 2 * square(LEAST[i] + bent), north * north * errors.stretch
    # Near the baseline a small error of bearing moves the fix by kilometres.
    return found.is_echo and vagueness < VAGUEST and not hops


def join(fixes):
    """From each radar's FIX records: the scatterers, and for all the fixes in turn which scatterer each is of."""
    joined, owners = np.empty(sum(map(len, fixes)), FIX), []
    cdef Fix* known = <Fix*>records(joined, FIX)
    cdef const Fix* fix
    cdef double* sigmas
    cdef Py_ssize_t count = 0, i, other
    for own in fixes:
        distance = np.empty(len(own) * count)
        fix, sigmas = <const Fix*>records(own, FIX), <double*>records(distance, distance.dtype)
        for i in range(len(own)):
            for other in range(count):
                sigmas[i * count + other] = squared_sigmas_between(fix + i, known + other)
        for other in pair_off(distance.reshape(len(own), count), square(SAME_SIGMAS)).tolist():
            if other < 0:
                known[count], other, count = fix[0], count, count + 1
            else:
                fuse(known + other, fix)
            owners.append(other)
            fix += 1
    return joined[:count], owners


cdef inline double squared_sigmas_between(const Fix* one, const Fix* other) noexcept nogil:
    cdef Ellipse weight = inverse(one.size[0] + other.size[0] + 2 * square(SAME_M), one.stretch[0] + other.stretch[0])
    cdef double complex offset = one.value[0] - other.value[0]
    return (offset.conjugate() * times(weight, offset)).real


cdef void fuse(Fix* known, const Fix* new) noexcept nogil:
    cdef Ellipse old, weight, errors
    cdef int i
    for i in range(2):
        old, weight = inverse(known.size[i], known.stretch[i]), inverse(new.size[i], new.stretch[i])
        errors = inverse(old.size + weight.size, old.stretch + weight.stretch)
        known.value[i] += times(errors, times(weight, new.value[i] - known.value[i]))
        known.size[i], known.stretch[i] = errors.size, errors.stretch


def pair_off(const double[:, :] distance, double limit):
    """For each row its column, or -1. The nearest pairs go first, and a column is used once."""
    cdef Py_ssize_t rows = distance.shape[0], columns = distance.shape[1], count = 0, row, column, i
    for row in range(rows):
        for column in range(columns):
            count += distance[row, column] < limit
    memory, found = [], np.empty(rows, np.int64)
    cdef int64_t* partners = <int64_t*>memset(records(found, found.dtype), -1, rows * sizeof(int64_t))
    cdef uint8_t* is_taken = <uint8_t*>memset(scratch(memory, columns, 1), 0, columns)
    cdef Keyed* pairs = <Keyed*>scratch(memory, 2 * count, sizeof(Keyed))
    count = 0
    for row in range(rows):
        for column in range(columns):
            if distance[row, column] < limit:
                pairs[count], count = Keyed(key_of(distance[row, column]), row * columns + column), count + 1
    pairs = sort_keyed(pairs, count)
    for i in range(count):
        row, column = pairs[i].row // columns, pairs[i].row % columns
        if partners[row] < 0 and not is_taken[column]:
            partners[row], is_taken[column] = column, True
    return found

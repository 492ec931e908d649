# The bearing of a radar's direct pulses, and the steps in which the receiver gives bearings.

from libc.math cimport atan2, cos, fabs, rint, sin

cdef enum:
    NO_BEARINGS = 360   # the step of a receiver that gives none

cdef double LEAST_SIGMA_DEG = 0.05
cdef double SAME_DEG = 0.11   # Bearings this close are one step of the receiver, rounded or with a heading added.


cdef (double, double) direct_bearing(Train* train) noexcept nogil:
    """The median and a sigma to match, which a few wrong labels do not move."""
    cdef Py_ssize_t stride = train.count // 256 + 1, count = (train.count + stride - 1) // stride, i
    cdef double north = 0, east = 0, mean_deg, median_deg, sigma_deg
    cdef double* off_deg = train.values
    for i in range(count):
        off_deg[i] = direct_at(train, i * stride).doa_deg
        north, east = north + cos(off_deg[i] * DEGREE), east + sin(off_deg[i] * DEGREE)
    mean_deg = atan2(east, north) / DEGREE
    for i in range(count):
        off_deg[i] = turn_deg(off_deg[i] - mean_deg)
    median_deg = quantile(off_deg, count, 0.5, train.spare)
    for i in range(count):
        off_deg[i] = fabs(off_deg[i] - median_deg)
    sigma_deg = min(quantile(off_deg, count, 0.68, train.spare), 3 * quantile(off_deg, count, 0.4, train.spare) + 1)
    return mean_deg + median_deg, max(sigma_deg, LEAST_SIGMA_DEG)


cdef void keep_on_bearing(Train* train, double bearing_deg, double within_deg) noexcept nogil:
    cdef Py_ssize_t kept = 0, i
    cdef int32_t row
    for i in range(train.count):
        row = train.direct[i]
        train.direct[kept] = row
        kept += fabs(turn_deg(train.pulses[row].doa_deg - bearing_deg)) < within_deg
    train.count = kept


cdef inline double change_deg(const Labelled* earlier, const Labelled* later) noexcept nogil:
    return fabs(turn_deg(<double>later.doa_deg - earlier.doa_deg))


cdef double bearing_step(Train* train) noexcept nogil:
    """0 if it is fine. Only changes from one pulse to the next are used, because a heading may have been added."""
    cdef Py_ssize_t changes = min(train.count, 512) - 1, flickers, alike = 0, i
    cdef double step_deg, least_deg = 180
    for i in range(changes):
        train.values[i] = change_deg(direct_at(train, i), direct_at(train, i + 1))
    flickers = keep_between(train.values, changes, SAME_DEG, 180)
    if flickers <= 0.03 * changes:
        return binary_step(train)
    step_deg = quantile(train.values, flickers, 0.1, train.spare)
    for i in range(flickers):
        alike += fabs(train.values[i] - step_deg) <= 2 * SAME_DEG
        least_deg = min(least_deg, train.values[i])
    return step_deg if 1 < step_deg <= 45 + SAME_DEG and alike > 0.4 * flickers and least_deg > 0.8 * step_deg else 0


cdef double binary_step(const Train* train) noexcept nogil:
    """Where the direct pulses keep one bearing: the step of three to seven bits that the jumps to the echoes fit."""
    cdef bint is_seen[1801]   # For each tenth of a degree.
    cdef Py_ssize_t jumps = 0, i
    cdef int bits, tenths, sizes, fitting
    cdef double jump_deg, step_deg
    memset(is_seen, 0, sizeof(is_seen))
    for i in range(1, train.heard):
        jump_deg = change_deg(train.pulses + i - 1, train.pulses + i)
        if SAME_DEG < jump_deg <= 180 and jumps < 4096:
            is_seen[<int>rint(10 * jump_deg)], jumps = True, jumps + 1
    if not jumps:
        return NO_BEARINGS if train.count < 0.99 * train.heard or train.pulses.doa_deg == 0 else 0
    for bits in range(3, 8):
        step_deg, sizes, fitting = 360.0 / (1 << bits), 0, 0
        for tenths in range(1801):
            if is_seen[tenths]:
                sizes += 1
                fitting += fabs(tenths / 10.0 - step_deg * rint(tenths / 10.0 / step_deg)) <= SAME_DEG
        if fitting > 0.9 * sizes:
            return step_deg
    return 0

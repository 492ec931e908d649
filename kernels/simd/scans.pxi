# Single passes over an array.
from libc.math cimport NAN


cdef bint all_finite(const float* values, Py_ssize_t count) noexcept nogil:
    # Zero times x, or x - x, is zero for a finite x and NaN otherwise.
    cdef Py_ssize_t i = 0, j
    cdef vf totals[4]
    cdef float lanes[WIDEST]
    for j in range(4):
        totals[j] = vf_splat(0)
    while i + 4 * LANES <= count:
        for j in range(4):
            totals[j] = vf_fma(vf_load(values + i + j * LANES), vf_splat(0), totals[j])
        i += 4 * LANES
    vf_store(lanes, vf_sum(totals[0] + totals[1] + totals[2] + totals[3]))
    for j in range(i, count):
        if values[j] - values[j] != 0:
            return False
    return lanes[0] == 0


cdef float total(const float* values, Py_ssize_t count) noexcept nogil:
    """In one order on every path."""
    cdef vf sums[2 * WIDEST]
    cdef float lanes[2 * WIDEST]
    cdef Py_ssize_t rows = count // (2 * WIDEST), row, j
    for j in range(2 * WIDEST // LANES):
        sums[j] = vf_splat(0)
    for row in range(rows):
        for j in range(2 * WIDEST // LANES):
            sums[j] = sums[j] + vf_load(values + row * 2 * WIDEST + j * LANES)
    for j in range(2 * WIDEST // LANES):
        vf_store(lanes + j * LANES, sums[j])
    for j in range(1, 2 * WIDEST):
        lanes[0] += lanes[j]
    for j in range(rows * 2 * WIDEST, count):
        lanes[0] += values[j]
    return lanes[0]


cdef Extremes subtract(const float* samples, float offset, Py_ssize_t count, float* out) noexcept nogil:
    """Gives the extremes of the differences. The low is NaN unless all are finite, and perhaps if they are huge.

    The last vectors step back to fit.
    """
    cdef Extremes found = Extremes(FLT_MAX, -FLT_MAX)
    cdef vf low = vf_splat(FLT_MAX), high = -low, by = vf_splat(offset), zeros = vf_splat(0)
    cdef vf x[4]
    cdef float lanes[2 * WIDEST]
    cdef Py_ssize_t block, at, j
    if count < 4 * LANES:
        for j in range(count):
            out[j] = samples[j] - offset
            found = Extremes(min(found.low, out[j]), max(found.high, out[j]))
        return Extremes(found.low if all_finite(out, count) else NAN, found.high)
    for block in range((count + 4 * LANES - 1) // (4 * LANES)):
        at = min(block * 4 * LANES, count - 4 * LANES)
        for j in range(4):
            x[j] = vf_load(samples + at + j * LANES) - by
        for j in range(4):
            vf_store(out + at + j * LANES, x[j])
        zeros = vf_fma((x[0] + x[1]) + (x[2] + x[3]), vf_splat(0), zeros)
        low = vf_min(low, vf_min(vf_min(x[0], x[1]), vf_min(x[2], x[3])))
        high = vf_max(high, vf_max(vf_max(x[0], x[1]), vf_max(x[2], x[3])))
    for j in range(HALVINGS):
        vf_zip(low, low, x)
        vf_zip(high, high, x + 2)
        low, high = vf_min(x[0], x[1]), vf_max(x[2], x[3])
    vf_store(lanes, low + vf_sum(zeros))
    vf_store(lanes + WIDEST, high)
    return Extremes(lanes[0], lanes[WIDEST])


cdef Py_ssize_t count_equal(const float* values, Py_ssize_t count, float level) noexcept nogil:
    cdef Py_ssize_t i
    cdef int found = 0
    for i in range(count):
        found += values[i] == level
    return found

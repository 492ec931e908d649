# Single passes over an array.


cdef bint all_finite(const float* values, Py_ssize_t count) noexcept nogil:
    # Zero times x, or x - x, is zero for a finite x and NaN otherwise.
    cdef Py_ssize_t i = 0, j
    cdef vf total = vf_splat(0), tile
    cdef float lanes[WIDEST]
    while i + 4 * LANES <= count:
        tile = vf_splat(0)
        for j in range(4):
            tile = vf_fma(vf_load(values + i + j * LANES), vf_splat(0), tile)
        total = total + tile
        i += 4 * LANES
    vf_store(lanes, vf_sum(total))
    for j in range(i, count):
        if values[j] - values[j] != 0:
            return False
    return lanes[0] == 0


cdef void subtract(const float* samples, float offset, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = samples[i] - offset


cdef void column_extremes(const float* samples, Py_ssize_t size, float* lows, float* highs) noexcept nogil:
    """Of samples that lie in rows of COLUMNS."""
    cdef Py_ssize_t done = size - size % (4 * COLUMNS), block, i, j
    cdef const float* at
    cdef vf a, b, c, d
    for j in range(min(size, <Py_ssize_t>COLUMNS)):
        lows[j] = highs[j] = samples[j]
    for block in range(size // (4 * COLUMNS)):
        for i in range(COLUMNS // LANES):
            j = i * LANES
            at = samples + 4 * block * COLUMNS + j
            a, b, c, d = vf_load(at), vf_load(at + COLUMNS), vf_load(at + 2 * COLUMNS), vf_load(at + 3 * COLUMNS)
            vf_store(lows + j, vf_min(vf_load(lows + j), vf_min(vf_min(a, b), vf_min(c, d))))
            vf_store(highs + j, vf_max(vf_load(highs + j), vf_max(vf_max(a, b), vf_max(c, d))))
    for i in range(size - done):
        j = i % COLUMNS
        lows[j], highs[j] = min(lows[j], samples[done + i]), max(highs[j], samples[done + i])

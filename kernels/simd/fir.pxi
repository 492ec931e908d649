# A polyphase filter. Each lane is one output, so an output's terms add in one order however a stream is cut.


cdef inline void deal_columns(
    const float* samples, Py_ssize_t columns, Py_ssize_t rows, float* out, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t column, row
    for column in range(columns):
        for row in range(rows):
            out[row * stride + column] = samples[column * rows + row]


cdef void deal(const float* samples, Py_ssize_t columns, Py_ssize_t factor, float* phases) noexcept nogil:
    """Deal samples out in turn to `factor` rows, FIR_STRIDE apart."""
    # Given a constant that is three or a power of two, the compiler turns the loop into vector shuffles.
    cdef float halves[2 * 3 * FIR_STRIDE]
    cdef int half
    if factor == 2:
        deal_columns(samples, columns, 2, phases, FIR_STRIDE)
    elif factor == 4:
        deal_columns(samples, columns, 4, phases, FIR_STRIDE)
    elif factor == 6:
        deal_columns(samples, 3 * columns, 2, halves, 3 * FIR_STRIDE)
        for half in range(2):
            deal_columns(halves + half * 3 * FIR_STRIDE, columns, 3, phases + half * FIR_STRIDE, 2 * FIR_STRIDE)
    elif factor == 8:
        deal_columns(samples, columns, 8, phases, FIR_STRIDE)
    else:
        deal_columns(samples, columns, factor, phases, FIR_STRIDE)


cdef inline void add_comb(vf* sums, const float* source, const float* taps, int teeth) noexcept nogil:
    """Apply taps that lie eight samples apart. They meet the same vectors, so each is loaded once for all."""
    cdef vf weights[4]
    cdef int j, k
    for k in range(teeth):
        weights[k] = vf_splat(taps[8 * k])
    for j in range(8):
        for k in range(teeth):
            sums[j] = vf_fma(vf_load(source + j * LANES + 8 * k), weights[k], sums[j])


cdef void fir(const float* phases, const float* taps, Py_ssize_t factor, float* out, Py_ssize_t count) noexcept nogil:
    """`taps` has 26 for each phase, oldest first, except the last phase, which has only the middle one."""
    cdef vf sums[8]
    cdef const float* row
    cdef const float* row_taps
    cdef Py_ssize_t first = 0, phase, shift, j
    while first < count:
        row, row_taps = phases + (factor - 1) * FIR_STRIDE + first, taps + (factor - 1) * 2 * FIR_DELAY
        for j in range(8):
            sums[j] = vf_load(row + FIR_DELAY + j * LANES) * vf_splat(row_taps[FIR_DELAY - 1])
        for phase in range(factor - 1):
            row, row_taps = phases + phase * FIR_STRIDE + first + 1, taps + phase * 2 * FIR_DELAY
            for shift in range(2):
                add_comb(sums, row + shift, row_taps + shift, 4)
            for shift in range(2, 8):
                add_comb(sums, row + shift, row_taps + shift, 3)
        for j in range(8):
            vf_store(out + first + j * LANES, sums[j])
        first += 8 * LANES

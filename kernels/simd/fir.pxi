# A polyphase filter. Each lane is one output, so an output's terms add in one order however a stream is cut.


cdef inline void deal_columns(
    const float* samples, Py_ssize_t columns, Py_ssize_t factor, float* phases
) noexcept nogil:
    cdef Py_ssize_t column, phase
    for column in range(columns):
        for phase in range(factor):
            phases[phase * FIR_STRIDE + column] = samples[column * factor + phase]


cdef void deal(const float* samples, Py_ssize_t columns, Py_ssize_t factor, float* phases) noexcept nogil:
    """Deal samples out in turn to `factor` rows, FIR_STRIDE apart."""
    # Given a constant factor, the compiler unrolls the loop, or turns it into vector shuffles.
    if factor == 2:
        deal_columns(samples, columns, 2, phases)
    elif factor == 4:
        deal_columns(samples, columns, 4, phases)
    elif factor == 6:
        deal_columns(samples, columns, 6, phases)
    elif factor == 8:
        deal_columns(samples, columns, 8, phases)
    else:
        deal_columns(samples, columns, factor, phases)


cdef void fir(
    const float* phases, const Tap* taps, Py_ssize_t tap_count, float* out, Py_ssize_t count
) noexcept nogil:
    cdef vf sums[8]
    cdef vf weight
    cdef const float* source
    cdef Py_ssize_t first = 0, tap, j
    while first < count:
        for j in range(8):
            sums[j] = vf_splat(0)
        for tap in range(tap_count):
            weight = vf_splat(taps[tap].weight)
            source = phases + first + taps[tap].offset
            for j in range(8):
                sums[j] = vf_fma(vf_load(source + j * LANES), weight, sums[j])
        for j in range(8):
            vf_store(out + first + j * LANES, sums[j])
        first += 8 * LANES

# A symmetrical filter that keeps one sample in `factor`. Each lane works along a stretch of its own, so that nothing
# crosses between lanes, and an output's terms add in one order however a stream is cut.

cdef extern from *:
    const int FIR_ABREAST "(LANES == 8 ? 6 : 8)"   # outputs that a lane makes together; AVX2 has registers for six


cdef inline void transpose(vf* square) noexcept nogil:
    cdef vf zipped[WIDEST + 1]
    cdef int _time, j
    for _time in range(HALVINGS):
        for j in range(LANES // 2):
            vf_zip(square[j], square[j + LANES // 2], zipped + 2 * j)
        for j in range(LANES):
            square[j] = zipped[j]


cdef inline void deal(const float* samples, Py_ssize_t factor, Py_ssize_t each, float* phases) noexcept nogil:
    """Each lane takes the samples for `each` outputs. They go in turn to `factor` rows of vectors."""
    cdef vf square[WIDEST]
    cdef Py_ssize_t block, lane, phase = 0
    for block in range(((each + 2 * FIR_DELAY - 1) * factor + LANES - 1) // LANES):
        for lane in range(LANES):
            square[lane] = vf_load(samples + lane * each * factor + block * LANES)
        transpose(square)
        for lane in range(LANES):
            vf_store(phases + phase * FIR_COLUMNS * LANES, square[lane])
            phase += 1
            if phase == factor:
                phase, phases = 0, phases + LANES


cdef inline void add_taps(
    vf* sums, const float* later, const float* earlier, const float* taps, int first, int end
) noexcept nogil:
    """Two taps at a time share most of their samples, and leave registers to hold them."""
    cdef int j, tap
    cdef vf both
    for j in range(FIR_ABREAST):
        for tap in range(first, end):
            both = vf_load(later + (j + tap) * LANES) + vf_load(earlier + (j - tap) * LANES)
            sums[j] = vf_fma(both, vf_splat(taps[tap]), sums[j])


cdef inline void add_phase(vf* sums, const float* later, const float* earlier, const float* taps) noexcept nogil:
    """Written out, since a compiler will not unroll so much, and must if it is to load each vector only once."""
    add_taps(sums, later, earlier, taps, 0, 2)
    add_taps(sums, later, earlier, taps, 2, 4)
    add_taps(sums, later, earlier, taps, 4, 6)
    add_taps(sums, later, earlier, taps, 6, 8)
    add_taps(sums, later, earlier, taps, 8, 10)
    add_taps(sums, later, earlier, taps, 10, 12)
    add_taps(sums, later, earlier, taps, 12, FIR_DELAY)


cdef void fir(const Fir* settings, const float* samples, Py_ssize_t each, float* out) noexcept nogil:
    """Makes `each` outputs for each lane. The first is centred on sample FIR_DELAY * factor."""
    cdef Py_ssize_t factor = settings.factor, row = FIR_COLUMNS * LANES, tile, phase, block, j
    cdef const float* taps = settings.taps
    cdef float* phases = settings.room
    cdef const float* centre
    cdef vf sums[WIDEST]
    deal(samples, factor, each, phases)
    for tile in range((each + FIR_ABREAST - 1) // FIR_ABREAST):
        centre = phases + (tile * FIR_ABREAST + FIR_DELAY) * LANES
        for j in range(FIR_ABREAST):
            sums[j] = vf_load(centre + j * LANES) * vf_splat(taps[0])
        for phase in range(1, factor):
            add_phase(sums, centre + phase * row, centre + (factor - phase) * row - LANES, taps + phase * FIR_DELAY)
        for j in range(FIR_ABREAST):  # Over samples that are done with.
            vf_store(phases + (tile * FIR_ABREAST + j) * LANES, sums[j])
    for block in range((each - 1) // LANES, -1, -1):  # Backwards, since the last spills into the next lane's.
        for j in range(LANES):
            sums[j] = vf_load(phases + (block * LANES + j) * LANES)
        transpose(sums)
        for j in range(LANES):
            vf_store(out + j * each + block * LANES, sums[j])

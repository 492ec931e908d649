# Two-pass split window. Its sums only ever add: a running sum would lose a weak background after a strong tone.


cdef void sum_runs(const float* values, Py_ssize_t length, float scale, Py_ssize_t count, float* sums) noexcept nogil:
    """sums[i] = scale * values[i:i + length].sum(). A long run is four runs of a quarter, and what is left over."""
    cdef vf totals[8]
    cdef Py_ssize_t quarter = length // 4 if length >= 8 else 0, first = 0, j, k
    if quarter:
        sum_runs(values, quarter, scale, count, sums)
    while first < count:
        for j in range(8):
            totals[j] = vf_splat(0)
        for k in range(4 if quarter else 0):
            for j in range(8):
                totals[j] = totals[j] + vf_load(sums + first + k * quarter + j * LANES)
        for k in range(4 * quarter, length):
            for j in range(8):
                totals[j] = vf_fma(vf_load(values + first + k + j * LANES), vf_splat(scale), totals[j])
        for j in range(8):
            vf_store(sums + first + j * LANES, totals[j])
        first += 8 * LANES


cdef inline void sum_windows(SplitWindow window, const float* row, float* sums) noexcept nogil:
    """Sum the one-sided window that starts at each bin, and at each place before them that a left window starts."""
    cdef Py_ssize_t lead = padded(window.half_width)
    sum_runs(row - lead, window.half_width - window.gap + 1, window.shrink, lead + window.padded, sums - lead)


cdef inline vf neighbour_mean(SplitWindow window, const float* sums, Py_ssize_t i) noexcept nogil:
    return (vf_load(sums + i - window.half_width) + vf_load(sums + i + window.gap)) * vf_load(window.reciprocals + i)


cdef void tpsw(const SplitWindow* settings, const float* spectrum, float* sums, float* out) noexcept nogil:
    """Whiten one spectrum. All three rows lie between margins of zeros, so that edge bins need no special case."""
    cdef SplitWindow window = settings[0]
    cdef vf block[WIDEST]
    cdef vf mean
    cdef Py_ssize_t step, first, i, j

    sum_windows(window, spectrum, sums)
    for step in range(window.padded // WIDEST):
        first = step * WIDEST
        for j in range(WIDEST // LANES):
            i = first + j * LANES
            mean = neighbour_mean(window, sums, i)
            block[j] = vf_replace_above(vf_load(spectrum + i), vf_splat(window.threshold) * mean, mean)
        store_block(out + first, block)

    sum_windows(window, out, sums)
    for step in range(window.padded // WIDEST):
        first = step * WIDEST
        for j in range(WIDEST // LANES):
            i = first + j * LANES
            mean = vf_max(neighbour_mean(window, sums, i), vf_splat(FLT_MIN))
            block[j] = vf_min(vf_load(spectrum + i) / mean, vf_splat(FLT_MAX))
        store_block(out + first, block)

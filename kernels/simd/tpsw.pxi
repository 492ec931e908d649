# Two-pass split window. The running sums are doubles: floats would lose a weak background beside a strong tone.


cdef inline vd neighbour_mean(const SplitWindow* window, const double* sums, Py_ssize_t i) noexcept nogil:
    cdef vd left = vd_load(sums + i - window.gap) - vd_load(sums + i - window.half_width - 1)
    cdef vd right = vd_load(sums + i + window.half_width) - vd_load(sums + i + window.gap - 1)
    return (left + right) * vd_load(window.reciprocals + i)


cdef inline vd accumulate(double* sums, vd values, vd total) noexcept nogil:
    values = vd_scan(values)
    vd_store(sums, values + total)
    return total + vd_last(values)


cdef inline void extend(const SplitWindow* window, double* sums) noexcept nogil:
    """Continue the sums past both ends, as if over zeros, so that edge bins need no special case."""
    cdef Py_ssize_t i
    cdef double total = sums[window.padded - 1]
    for i in range(window.half_width + 1):
        sums[-1 - i] = 0
        sums[window.padded + i] = total


cdef void tpsw(const SplitWindow* settings, const float* spectrum, double* scratch, float* out) noexcept nogil:
    """Whiten one padded spectrum. `scratch` holds two rows of sums, each with a margin at both ends."""
    cdef SplitWindow window = settings[0]
    cdef Py_ssize_t margin = padded(window.half_width + 1), i, step
    cdef double* sums = scratch + margin
    cdef double* clipped_sums = sums + window.padded + 2 * margin
    cdef vd threshold = vd_splat(window.threshold), total, mean, clipped
    cdef vf background

    total = vd_splat(0)
    for step in range(window.padded // DOUBLE_LANES):
        i = step * DOUBLE_LANES
        total = accumulate(sums + i, vd_load_floats(spectrum + i), total)
    extend(&window, sums)

    total = vd_splat(0)
    for step in range(window.padded // DOUBLE_LANES):
        i = step * DOUBLE_LANES
        mean = neighbour_mean(&window, sums, i)
        clipped = vd_replace_above(vd_load_floats(spectrum + i), threshold * mean, mean)
        total = accumulate(clipped_sums + i, clipped, total)
    extend(&window, clipped_sums)

    for step in range(window.padded // DOUBLE_LANES):
        i = step * DOUBLE_LANES
        vd_store_floats(out + i, neighbour_mean(&window, clipped_sums, i))
    for step in range(window.padded // LANES):
        i = step * LANES
        background = vf_max(vf_load(out + i), vf_splat(FLT_MIN))
        vf_store(out + i, vf_min(vf_load(spectrum + i) / background, vf_splat(FLT_MAX)))

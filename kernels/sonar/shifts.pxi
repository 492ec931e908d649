# Slides the lines of one signature along those of another. edge/sonar/signature.py gives the reasons.


def best_shifts(met, places, weights, near_prior, far_prior):
    """The worth of the best small shift of all lines and the best large one of what that leaves, and those two shifts.

    Line i is worth `weights[i] * met[places[i] + j]` at shift j. The shifts are as many as `far_prior` is long, and
    `near_prior` is for those in the middle. A large shift counts only by what it has over the median.
    """
    met, places, weights = as_contiguous(met, FLOAT32), as_contiguous(places, np.intp), as_contiguous(weights, FLOAT32)
    near_prior, far_prior = as_contiguous(near_prior, float), as_contiguous(far_prior, float)
    cdef Py_ssize_t lines = len(places), near = len(near_prior), far = len(far_prior), line, j
    cdef Py_ssize_t skipped = (far - near) // 2
    cdef const Py_ssize_t* starts = <const Py_ssize_t*>buffer_of(places).data
    cdef bint fits = len(weights) == lines and 0 < near <= far
    for line in range(lines):
        fits &= 0 <= starts[line] <= len(met) - far
    if not fits:
        raise SkerryError("each line needs a weight, and a place with room for every shift")
    sums, spare = np.zeros(near + far, FLOAT32), empty(far)
    cdef const float* table = <const float*>buffer_of(met).data
    cdef const float* by = <const float*>buffer_of(weights).data
    cdef const double* near_by = <const double*>buffer_of(near_prior).data
    cdef const double* far_by = <const double*>buffer_of(far_prior).data
    cdef float* steady = <float*>buffer_of(sums).data
    cdef float* gains = steady + near
    cdef double* ranked = <double*>buffer_of(spare).data
    cdef float usual
    cdef Py_ssize_t small, large
    with nogil:
        for line in range(lines):
            for j in range(near):
                steady[j] += table[starts[line] + skipped + j] * by[line]
        small = highest(steady, 0, near_by, near)
        for line in range(lines):
            add_gains(table + starts[line], by[line], skipped + small, far, gains)
        for j in range(far):
            ranked[j] = gains[j]
        usual = quantile(ranked, far, 0.5, ranked)
        large = highest(gains, usual, far_by, far)
    return steady[small] * near_by[small] + (gains[large] - usual) * far_by[large], small - near // 2, large - far // 2


cdef void add_gains(const float* met, float weight, Py_ssize_t held, Py_ssize_t count, float* gains) noexcept nogil:
    """What a line would gain at each shift, over the one that it holds."""
    cdef float zero = 0, worth = max(zero, met[held] * weight)
    cdef Py_ssize_t i
    for i in range(count):
        gains[i] += max(zero, met[i] * weight - worth)


cdef Py_ssize_t highest(const float* values, float floor, const double* priors, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t best = 0, i
    cdef double most = -INFINITY, worth
    for i in range(count):
        worth = (values[i] - floor) * priors[i]
        if worth > most:
            best, most = i, worth
    return best

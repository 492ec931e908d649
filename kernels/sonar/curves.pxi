# Curves with a value for each second of a passage, and of the time before it.

cdef double LEAST_RISE_DB = 0.1, MOST_RISE_DB = 6   # What an octave's rise may count for.
cdef double LEAST_STEP_DB = 0.2                     # So that no octave is steady enough to outweigh all others.
cdef enum:
    SAMPLED = 200   # seconds, at most, from which a quantile is taken


def weighted_rise(const float[:, :] octaves_db, Py_ssize_t span_s, Py_ssize_t first, Py_ssize_t end, priors):
    """Each second's level over the background, and the background's power.

    The octaves are medians over `span_s`, so they are moved back by half of that. Each counts by its prior, by how
    far it rises from `first` to `end`, and by how steady it is.
    """
    cdef Py_ssize_t count = octaves_db.shape[0], lag = span_s // 2, octave, i
    if not (0 <= first < end <= count and span_s > 0):
        raise SkerryError(f"seconds {first} to {end} do not lie among {count}")
    curve = np.zeros(count)
    cdef double* out = <double*>buffer_of(curve).data
    cdef double background_db, rise_db, steps_db, weight, weights = 0, background = 0
    cdef const float[:] levels_db
    for octave in range(octaves_db.shape[1]):
        levels_db, weight = octaves_db[:, octave], priors[octave]
        with nogil:
            background_db, steps_db = sampled_quantile(levels_db, lag, count + lag, 1.0 / 8), 0
            rise_db = sampled_quantile(levels_db, first + lag, end + lag, 0.9) - background_db
            for i in range(1, (count + span_s - 1) // span_s):
                steps_db += fabs(levels_db[min(i * span_s + lag, count - 1)] - levels_db[(i - 1) * span_s + lag])
            steps_db = steps_db / ((count + span_s - 1) // span_s) + LEAST_STEP_DB
            weight *= min(max(rise_db, LEAST_RISE_DB), MOST_RISE_DB) / (steps_db * steps_db)
            for i in range(count):
                out[i] += (levels_db[min(i + lag, count - 1)] - background_db) * weight
            weights, background = weights + weight, background + pow(10, background_db / 10)
    for i in range(count):
        out[i] /= weights
    return curve, background


cdef double sampled_quantile(const float[:] values, Py_ssize_t first, Py_ssize_t end, double share) noexcept nogil:
    """The last value stands for any after it."""
    cdef double some[SAMPLED]
    cdef Py_ssize_t step = (end - first) // SAMPLED + 1, count = (end - first + step - 1) // step, i
    for i in range(count):
        some[i] = values[min(first + i * step, values.shape[0] - 1)]
    return quantile(some, count, share, some)


def smoothed(values, Py_ssize_t reach, Py_ssize_t lag=0):
    """The mean of those within `reach` of each, once they are moved back by `lag` and the last has filled the gap."""
    values = as_contiguous(values, float)
    cdef Buffer source = buffer_of(values)
    if reach < 0 or lag < 0:
        raise SkerryError("neither a reach nor a lag may be negative")
    cdef Py_ssize_t count = source.size, low, high, i
    means, totals = empty(count), empty(count + 1)
    cdef double* out = <double*>buffer_of(means).data
    cdef double* sums = <double*>buffer_of(totals).data
    sums[0] = 0
    for i in range(count):
        sums[i + 1] = sums[i] + (<const double*>source.data)[min(i + lag, count - 1)]
    for i in range(count):
        low, high = max(i - reach, 0), min(i + reach + 1, count)
        out[i] = (sums[high] - sums[low]) / (high - low)
    return means


def depths(curve):
    """How far each value lies under the lower of the highest before it and the highest after."""
    curve = as_contiguous(curve, float)
    cdef Buffer source = buffer_of(curve)
    found = empty(source.size)
    cdef const double* values = <const double*>source.data
    cdef double* out = <double*>buffer_of(found).data
    cdef double before = -INFINITY, after = -INFINITY
    cdef Py_ssize_t i
    for i in range(source.size):
        before = out[i] = max(before, values[i])
    for i in range(source.size - 1, -1, -1):
        after = max(after, values[i])
        out[i] = min(out[i], after) - values[i]
    return found

# The two ends of the pulse path: the check of what comes in, and the records that go out.

from skerry.kernels.arrays import SORTED


cdef inline bint is_usable(const Pulse* pulse) noexcept nogil:
    cdef int32_t sizes[4]
    cdef int32_t largest = bits_of(fabsf(<float>pulse.doa_deg)) & INT32_MAX
    cdef int i
    memcpy(sizes, &pulse.rf_mhz, sizeof(sizes))
    for i in range(4):
        largest = max(largest, sizes[i] & INT32_MAX)
    return largest < bits_of(1e12)


def check_pulses(pulses):
    """Raise SkerryError unless these are usable pulses. Return whether they are in time order."""
    pulses = as_batch(pulses)
    cdef Buffer batch = buffer_of(pulses)
    cdef const Pulse* pulse = <const Pulse*>batch.data
    cdef int64_t last_ns = INT64_MIN
    cdef bint ordered = True
    cdef Py_ssize_t i
    for i in range(batch.size):
        if not is_usable(pulse + i):
            raise SkerryError(f"pulse {i} holds NaN, infinity or a number beyond 1e12: {pulses[i]}")
        ordered &= pulse[i].toa_ns >= last_ns
        last_ns = pulse[i].toa_ns
    return ordered


def label_pulses(pulses, doubtful, p_direct, float direct_from):
    """SORTED records for numbered pulses. Those that are not among the `doubtful` are surely direct."""
    pulses, doubtful, p_direct = as_batch(pulses), as_contiguous(doubtful, INT64), as_contiguous(p_direct, FLOAT32)
    cdef Buffer batch = buffer_of(pulses), rows = buffer_of(doubtful), answers = buffer_of(p_direct)
    results = empty(batch.size, SORTED)
    cdef Sorted* out = <Sorted*>buffer_of(results).data
    cdef Py_ssize_t i
    cdef int64_t row
    cdef float p
    for i in range(batch.size):
        out[i] = Sorted((<const Pulse*>batch.data)[i].emitter, True, 1)
    for i in range(min(rows.size, answers.size)):
        row, p = (<const int64_t*>rows.data)[i], (<const float*>answers.data)[i]
        if not 0 <= row < batch.size:
            raise IndexError(f"there is no pulse {row}")
        out[row].direct, out[row].p_direct = p >= direct_from, p
    return results

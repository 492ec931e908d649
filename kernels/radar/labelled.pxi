# What tracking keeps of a pulse, and the direct pulses among those of one radar.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t

LABELLED = np.dtype([
    ("toa_ns", "i8"), ("doa_deg", "f4"), ("rf_mhz", "f4"), ("pw_us", "f4"), ("pa_dbm", "f4"), ("p_direct", "f4"),
])

cdef packed struct Labelled:   # LABELLED
    int64_t toa_ns
    float doa_deg, rf_mhz, pw_us, pa_dbm, p_direct

cdef struct Train:
    const Labelled* pulses   # One radar's, in time order.
    int32_t* direct          # The rows of those that are taken to be direct.
    Py_ssize_t heard, count  # How many there are of each.
    double* values           # Two arrays to work in, with room for every pulse.
    double* spare

cdef float SURE = 0.7   # The probability from which a direct pulse may time the echoes that follow it.

cdef enum:
    SAMPLE = 2048   # direct pulses, which are enough to show what a radar sends


cdef inline double ns_between(const Labelled* earlier, const Labelled* later) noexcept nogil:
    return <int64_t>(<uint64_t>later.toa_ns - <uint64_t>earlier.toa_ns)


cdef inline const Labelled* direct_at(const Train* train, Py_ssize_t i) noexcept nogil:
    return train.pulses + train.direct[i]


cdef Train train_of(pulses, list owner) except *:
    """With the pulses that are surely direct."""
    cdef Train train
    cdef Py_ssize_t row, count = 0
    train.pulses, train.heard = <const Labelled*>records(pulses, LABELLED), len(pulses)
    train.direct = <int32_t*>scratch(owner, train.heard, sizeof(int32_t))
    train.values = <double*>scratch(owner, train.heard, sizeof(double))
    train.spare = <double*>scratch(owner, train.heard, sizeof(double))
    for row in range(train.heard):
        train.direct[count] = row
        count += train.pulses[row].p_direct >= SURE
    train.count = count
    return train


cdef double leaders_under_us(Train* train) noexcept nogil:
    """Where direct pulses come in frames of several widths, the shortest of a frame are under this. Else infinity."""
    cdef Py_ssize_t pairs = min(train.count - 1, <Py_ssize_t>SAMPLE), unlike = 0, i
    cdef float one, other
    for i in range(pairs):
        one, other = direct_at(train, i).pw_us, direct_at(train, i + 1).pw_us
        train.values[unlike] = min(one, other)
        unlike += max(one, other) > <float>1.6 * min(one, other) + <float>0.2
    return 1.5 * quantile(train.values, unlike, 0.3, train.spare) + 0.1 if unlike > max(0.3 * pairs, 0) else INFINITY


cdef Py_ssize_t list_intervals(Train* train, double leader_us) noexcept nogil:
    """Put the nanoseconds from each frame to the next in `values`. Return how many there are."""
    cdef const Labelled* last = NULL
    cdef Py_ssize_t count = 0, i
    for i in range(train.count):
        if direct_at(train, i).pw_us < leader_us:
            if last:
                train.values[count] = ns_between(last, direct_at(train, i))
                count += 1
            last = direct_at(train, i)
    return count


cdef Py_ssize_t keep_between(double* values, Py_ssize_t count, double least, double most) noexcept nogil:
    """Move those to the front, and return how many they are."""
    cdef Py_ssize_t kept = 0, i
    cdef double value
    for i in range(count):
        value = values[i]
        values[kept] = value
        kept += (value >= least) & (value <= most)
    return kept

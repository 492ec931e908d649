# Measures what a radar sends: its frequency, width and timing.

from libc.math cimport fabs, sqrt

cdef enum:
    LONGEST_STAGGER = 12
    RECENT_INTERVALS = 256   # in which a stagger is looked for

# A PRI that varies by less than this share, or than the receiver's timing, is fixed.
cdef double STEADY = 0.001, TIMING_NS = 300


def measure_signature(pulses):
    """The fields of a Signature, from one radar's LABELLED pulses. None if too few are direct."""
    memory = []
    cdef Train train = train_of(pulses, memory)
    train.direct += max(train.count - SAMPLE, 0)
    train.count = min(train.count, <Py_ssize_t>SAMPLE)
    cdef double leader_us = leaders_under_us(&train)
    cdef Py_ssize_t count = list_intervals(&train, leader_us), i
    if count < 2 * LONGEST_STAGGER:
        return None
    cdef double usual_ns = quantile(train.values, count, 0.25, train.spare)
    count = keep_between(train.values, count, 0.6 * usual_ns, 1.55 * usual_ns)   # None was lost in these.
    if usual_ns <= 0 or count <= LONGEST_STAGGER:
        return None
    pri_ns, pattern = timing_of(train.values, count, train.spare)

    for i in range(train.count):
        train.values[i] = direct_at(&train, i).rf_mhz
    cdef double rf_mhz = mean_of(train.values, train.count)
    for i in range(train.count):
        train.values[i] = square(train.values[i] - rf_mhz)
    cdef double spread_mhz = sqrt(mean_of(train.values, train.count))
    return rf_mhz, spread_mhz, longest_us(&train, leader_us < INFINITY), pri_ns / 1e3, pattern


cdef tuple timing_of(const double* intervals_ns, Py_ssize_t count, double* spare):
    """The PRI and its pattern."""
    cdef double middle_ns = quantile(intervals_ns, count, 0.5, spare), spread_ns, repeat_ns = INFINITY
    cdef Py_ssize_t recent = min(count, <Py_ssize_t>RECENT_INTERVALS), i, period
    for i in range(count):
        spare[i] = fabs(intervals_ns[i] - middle_ns)
    spread_ns = quantile(spare, count, 0.8, spare)
    if spread_ns < max(STEADY * middle_ns, TIMING_NS):
        return middle_ns, "fixed"
    # A stagger repeats itself, between one lost pulse and the next.
    for period in range(2, LONGEST_STAGGER + 1):
        for i in range(recent - period):
            spare[i] = fabs(intervals_ns[count - 1 - i] - intervals_ns[count - 1 - i - period])
        repeat_ns = min(repeat_ns, quantile(spare, recent - period, 0.2, spare))
    return mean_of(intervals_ns, count), "staggered" if repeat_ns < 0.05 * spread_ns else "jittered"


cdef double longest_us(Train* train, bint has_frames) noexcept nogil:
    """The usual width of the longest pulse of a frame."""
    cdef Py_ssize_t count = train.count, i
    for i in range(count):
        train.values[i] = direct_at(train, i).pw_us
    if has_frames:
        count = keep_between(train.values, count, 0.85 * quantile(train.values, count, 0.9, train.spare), INFINITY)
    return quantile(train.values, count, 0.5, train.spare) if count else 0


cdef double mean_of(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += values[i]
    return total / count

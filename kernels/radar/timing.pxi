# Finds the direct pulse that each echo is a copy of, and so its delay.

from libc.math cimport fabs, fabsf, floor

cdef enum:
    FEWEST_DIRECT = 6
    RECENT = 8   # direct pulses: two of the longest frames

# Where a radar sends frames of pulses.
cdef float CHIRP_MHZ = 12     # readings of one chirp seldom differ by much more
cdef float HULL_US = 1.5      # an echo is seldom longer than its pulse by much more
cdef float WORST_MISFIT = 3   # beyond this, the echo's own pulse was not heard
cdef float AGE_MISFIT = 0.4   # for each direct pulse between the two, so that the later of two alike is chosen

cdef double WIDEST_SIGMA_US = 2

cdef struct Echo:
    int32_t row      # among the pulses
    int32_t parent   # among the direct pulses


cdef inline double delay_ns(const Train* train, Echo echo) noexcept nogil:
    return ns_between(direct_at(train, echo.parent), train.pulses + echo.row)


cdef inline double seconds_in(const Train* train, Py_ssize_t row) noexcept nogil:
    return ns_between(train.pulses, train.pulses + row) * 1e-9


cdef Py_ssize_t count_before(const double* ordered, Py_ssize_t count, double value) noexcept nogil:
    cdef const double* first = ordered
    while count > 1:
        first += count // 2 if first[count // 2] < value else 0
        count -= count // 2
    return first - ordered + (count > 0 and first[0] < value)


cdef Py_ssize_t time_echoes(Train* train, Echo* echoes) noexcept nogil:
    """List the echoes in time order, and drop false direct pulses. Return how many echoes, or -1 if there is no PRI."""
    cdef double leader_us = leaders_under_us(train), too_soon_ns, pri_ns
    cdef bint has_frames = leader_us < INFINITY
    cdef Py_ssize_t intervals = list_intervals(train, leader_us), count = 0, latest, following, row
    if not intervals:
        return -1
    # An echo from the radar's own bearing can pass for direct, but it comes far too soon after the real one.
    too_soon_ns = floor(quantile(train.values, intervals, 0.4 if has_frames else 0.75, train.spare) / 5)
    if not has_frames:
        train.count = 1
        for latest in range(intervals):
            train.direct[train.count] = train.direct[latest + 1]
            train.count += train.values[latest] > too_soon_ns
    intervals = keep_between(train.values, intervals, too_soon_ns + 1, INFINITY)
    if not intervals:
        return -1
    pri_ns = quantile(train.values, intervals, 0.02, train.spare)
    for latest in range(train.count):
        following = train.direct[latest + 1] if latest + 1 < train.count else train.heard
        for row in range(train.direct[latest] + 1, following):
            echoes[count] = Echo(row, parent_in_frame(train, train.pulses + row, latest) if has_frames else latest)
            # A delay as long as a PRI means that the echo's own pulse was lost.
            count += echoes[count].parent >= 0 and 0 < delay_ns(train, echoes[count]) < 0.9 * pri_ns
    return count


cdef Py_ssize_t parent_in_frame(const Train* train, const Labelled* echo, Py_ssize_t latest) noexcept nogil:
    """The recent direct pulse that is most like it, or -1. If its own was lost, that may be of the frame before."""
    cdef const Labelled* other
    cdef Py_ssize_t parent = -1, age
    cdef float least = 1e30, misfit, longer_us, slack_us
    for age in range(min(latest + 1, <Py_ssize_t>RECENT)):
        other = direct_at(train, latest - age)
        longer_us = echo.pw_us - other.pw_us
        slack_us = <float>0.15 * (fabsf(echo.pw_us) + fabsf(other.pw_us)) + <float>0.03
        misfit = fabsf(echo.rf_mhz - other.rf_mhz) / CHIRP_MHZ
        misfit += fabsf(longer_us) / (slack_us + HULL_US * (longer_us > 0))
        if misfit < WORST_MISFIT and misfit + AGE_MISFIT * age < least:
            least, parent = misfit + AGE_MISFIT * age, latest - age
    return parent


cdef double widest_sigma_us(Train* train, const Echo* echoes, Py_ssize_t count) noexcept nogil:
    """A bound on the error of timing. In a flash, an echo comes again at the same delay after the next direct pulse."""
    cdef double* heard_ns = train.values
    cdef double again_ns
    cdef Py_ssize_t i, after
    if count < 4 * FEWEST_DIRECT:
        return WIDEST_SIGMA_US
    for i in range(count):
        heard_ns[i] = ns_between(train.pulses, train.pulses + echoes[i].row)
    for i in range(count):
        after = min(echoes[i].parent + 1, train.count - 1)
        again_ns = ns_between(train.pulses, direct_at(train, after)) + delay_ns(train, echoes[i])
        after = min(max(count_before(heard_ns, count, again_ns), 1), count - 1)
        train.spare[i] = min(fabs(heard_ns[after] - again_ns), fabs(heard_ns[after - 1] - again_ns))
    return min(WIDEST_SIGMA_US, 4 * quantile(train.spare, count, 0.3, train.spare) / 1e3)


cdef double clock_tick_us(const Train* train) noexcept nogil:
    """The step of the receiver's times, up to a microsecond."""
    cdef uint64_t tick_ns = 1000, rest_ns
    cdef Py_ssize_t i
    for i in range(min(train.heard, 64)):
        rest_ns = <uint64_t>fabs(ns_between(train.pulses, train.pulses + i))
        while rest_ns:
            tick_ns, rest_ns = rest_ns, tick_ns % rest_ns
    return tick_ns / 1e3

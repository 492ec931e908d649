# Finds the passes of a turning radar's main beam over the receiver.

cpdef enum:
    BEAM_DB = 10   # The main beam is what comes this near the peak. Sidelobes are 20 dB down or more.

cdef enum:
    MOST_A_PASS = 4096

cdef double GAP_S = 0.2       # A silence that ends a pass.
cdef double WIDEST_S = 0.05   # One sigma of a pass: a beam of 8 degrees at 12 rpm.


def survey(pulses, float direct_from):
    """Of LABELLED pulses: how many are direct, the time of the first of those, and the amplitude of the strongest."""
    cdef const Labelled* pulse = <const Labelled*>records(pulses, LABELLED)
    cdef Py_ssize_t count = 0, i
    cdef double first_s = INFINITY
    cdef float peak_dbm = -INFINITY
    for i in range(len(pulses)):
        if pulse[i].p_direct >= direct_from:
            if not count:
                first_s = pulse[i].toa_ns / 1e9
            count, peak_dbm = count + 1, max(peak_dbm, pulse[i].pa_dbm)
    return count, first_s, peak_dbm


def find_passes(unfinished, pulses, float direct_from, double peak_dbm, double now_s):
    """The time and amplitude of each pass that is over, and the pulses of one that may not be.

    Those are `unfinished` at the next call.
    """
    cdef const Labelled* earlier = <const Labelled*>records(unfinished, LABELLED)
    cdef const Labelled* later = <const Labelled*>records(pulses, LABELLED)
    cdef Py_ssize_t count, start = 0, end
    cdef double floor_dbm = peak_dbm - BEAM_DB
    memory, passes = [], []
    cdef Labelled* beam = <Labelled*>scratch(memory, len(unfinished) + len(pulses), sizeof(Labelled))
    count = copy_strong(earlier, len(unfinished), direct_from, floor_dbm, beam)
    start = max(count - MOST_A_PASS, 0)
    count += copy_strong(later, len(pulses), direct_from, floor_dbm, beam + count)
    for end in range(start + 1, count + 1):
        if (beam[end].toa_ns / 1e9 if end < count else now_s) - beam[end - 1].toa_ns / 1e9 > GAP_S:
            passes += timed_pass(beam + start, end - start, floor_dbm)
            start = end
    unfinished = np.empty(count - start, LABELLED)
    memcpy(records(unfinished, LABELLED), beam + start, (count - start) * sizeof(Labelled))
    return passes, unfinished


cdef Py_ssize_t copy_strong(
    const Labelled* pulses, Py_ssize_t count, float direct_from, double floor_dbm, Labelled* strong
) noexcept nogil:
    cdef Py_ssize_t copied = 0, i
    for i in range(count):
        if pulses[i].pa_dbm > floor_dbm and pulses[i].p_direct >= direct_from:
            strong[copied] = pulses[i]
            copied += 1
    return copied


cdef list timed_pass(const Labelled* beam, Py_ssize_t count, double floor_dbm):
    """Its middle and its peak, or nothing if it is too long for a pass. A pulse weighs its dB above the floor."""
    cdef double weights = 0, moment = 0, inertia = 0, peak_dbm = floor_dbm, weight, after_s
    cdef Py_ssize_t i
    for i in range(count):
        weight, after_s = beam[i].pa_dbm - floor_dbm, ns_between(beam, beam + i) / 1e9
        weights, moment, inertia = weights + weight, moment + weight * after_s, inertia + weight * square(after_s)
        peak_dbm = max(peak_dbm, beam[i].pa_dbm)
    after_s = moment / weights
    return [(beam.toa_ns / 1e9 + after_s, peak_dbm)] if inertia / weights - square(after_s) < square(WIDEST_S) else []

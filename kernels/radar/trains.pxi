# Finds the leading train in a sample: pulses from one bearing, one to a PRI. As a rule they are a radar's direct ones.

cdef enum:
    COMPASS = 256        # bins, in the search for the bearing
    PER_OCTAVE = 16      # bins, in the search for the PRI
    PRI_BINS = 8 * PER_OCTAVE
    FEWEST_IN_TRAIN = 4

cdef const float SHORTEST_PRI_US = 64, LONGEST_PRI_US = 10_000
cdef const float TICKS_PER_US = 256   # for sums of times, which vectors can take only in integers
cdef const float ECHO_US = 150   # Few echoes are later: it is a detour of 45 km.
cdef const float STEADY = 0.12   # Ships' radars vary their PRI by less than this share, as one sigma.

cdef struct Beat:
    # When and where a train's next pulse is expected.
    float pri_us, jitter_us   # The PRI is zero if there were too few pulses to tell.
    int16_t bearing
    float sigma_deg

cdef struct Train:
    Sample pulses
    Beat beat
    float purity   # its share of the pulses that came from its bearing
    float mean[2]
    float sigma[2]
    float peak_dbm, shortest_us


cdef inline bint is_steady(const Beat* beat) noexcept nogil:
    return beat.jitter_us < STEADY * beat.pri_us


cdef inline bint is_clear(const Train* train) noexcept nogil:
    """Steady, and with so few other pulses about that they would seldom fall on its beat."""
    return is_steady(&train.beat) and 12 * train.beat.jitter_us * (1 - train.purity) < train.purity * train.beat.pri_us


cdef float typical_lull(const Sample* sample) noexcept nogil:
    """The length of the gap that a moment typically falls in, silences aside."""
    cdef int32_t squares = 0, total = 0, i
    cdef float gap_us
    for i in range(sample.count):
        gap_us = sample.gap_us[i] if sample.gap_us[i] < LONGEST_PRI_US else 0
        squares += <int32_t>(gap_us * gap_us * <float>(1.0 / 32))
        total += <int32_t>(gap_us * TICKS_PER_US)
    return (<float>32 * squares + 1) / (total / TICKS_PER_US + 1)


cdef void mark_bearing(const Sample* sample, const Beat* known, uint8_t* inside) noexcept nogil:
    """Mark the pulses from the bearing that most often ends a lull. That of a `known` beat has the advantage."""
    cdef int32_t circle[COMPASS + 2]   # with each end beside the other
    cdef int32_t* votes = circle + 1
    cdef float lull_us = typical_lull(sample), total, first, second, vote, centre = 0, reach = 2.5
    cdef float favoured_deg = known.sigma_deg + 1 if known else 0
    cdef int16_t favoured = known.bearing if known else 0
    cdef int32_t i, most = 0, count = sample.count, low = 0, high = 0, _
    memset(circle, 0, sizeof(circle))
    for i in range(count):
        votes[<uint16_t>sample.bearing[i] >> 8] += <int32_t>min(sample.gap_us[i], lull_us) + 1
    circle[0], circle[COMPASS + 1] = votes[COMPASS - 1], votes[0]
    for i in range(COMPASS):
        vote = circle[i] + 2 * circle[i + 1] + circle[i + 2]
        vote *= <float>4 if degrees_apart(<int16_t>(256 * i + 128), favoured) < favoured_deg else <float>1
        most = max(most, tagged(vote, i, COMPASS))
    cdef int peak = most % COMPASS
    for _ in range(7):   # The window widens until it holds the receiver's errors.
        if low == <int>(centre - reach - 1) and high == <int>(centre + reach + 1):
            break
        low, high = <int>(centre - reach - 1), <int>(centre + reach + 1)
        total, first, second = 1e-3, 0, 0
        for i in range(low, high + 1):
            vote = votes[(peak + i) & (COMPASS - 1)]
            total, first, second = total + vote, first + vote * i, second + vote * i * i
        centre = first / total
        reach = min(3 * sqrtf(max(second / total - centre * centre, <float>0)) + 1, <float>(COMPASS / 6))
    cdef int16_t bearing = <int16_t><int>(256 * (peak + centre) + 128)
    cdef int window = <int>(256 * (reach + 1))
    for i in range(count):
        inside[i] = ((abs(<int16_t>(sample.bearing[i] - bearing)) <= window)
                     | (abs(<int16_t>(sample.bearing[i] - 256 * peak - 128)) <= 384))   # So that there is always one.


cdef inline int pri_bin(float interval_us) noexcept nogil:
    cdef float clamped_us = min(max(interval_us, SHORTEST_PRI_US), LONGEST_PRI_US)
    return (bits_of(clamped_us) - bits_of(SHORTEST_PRI_US)) // (OCTAVE // PER_OCTAVE)


cdef void fit_timing(const Sample* pulses, Beat* beat) noexcept nogil:
    """Lost pulses make gaps whole multiples of the PRI, so the shorter gaps say which are single."""
    cdef int counts[PRI_BINS + 1]   # The last is for silences.
    cdef int bins[SAMPLE]
    cdef int i, heard, short = 0, below = 0, singles = 0, total = 0, errors = 0
    cdef float gap_us, error_us
    cdef bint counted
    memset(counts, 0, sizeof(counts))
    beat.pri_us = beat.jitter_us = 0
    for i in range(1, pulses.count):
        bins[i] = pri_bin(pulses.gap_us[i]) if pulses.gap_us[i] < LONGEST_PRI_US else PRI_BINS
    for i in range(1, pulses.count):
        counts[bins[i]] += 1
    heard = pulses.count - 1 - counts[PRI_BINS]
    if heard < FEWEST_IN_TRAIN - 1:
        return
    while 5 * (below + counts[short]) <= heard:
        below += counts[short]
        short += 1
    for i in range(1, pulses.count):
        counted = abs(2 * (bins[i] - short)) < PER_OCTAVE + 2
        total += <int>(min(pulses.gap_us[i], LONGEST_PRI_US) * TICKS_PER_US + <float>0.5) & -counted
        singles += counted
    cdef float pri_us = max(total / (TICKS_PER_US * singles), <float>1), per_pri = 1 / pri_us
    heard = 0
    for i in range(1, pulses.count):
        counted = pulses.gap_us[i] < <float>3.5 * pri_us
        gap_us = pulses.gap_us[i] if counted else pri_us
        error_us = fabsf(gap_us - max(nearest_whole(gap_us * per_pri), <float>1) * pri_us)
        errors += <int>(error_us * TICKS_PER_US + <float>0.5)
        heard += counted
    beat.pri_us, beat.jitter_us = pri_us, <float>1.25 * errors / (TICKS_PER_US * max(heard, 1))


cdef inline int nearest_to(const Sample* sample, int start, float after_us, float within_us) noexcept nogil:
    """The pulse that comes nearest to `after_us` after the one at `start`, or -1."""
    cdef int i, found = -1
    cdef float late_us
    for i in range(start + 1, min(start + 32, sample.count)):
        late_us = microseconds(sample.toa_ns[i], sample.toa_ns[start]) - after_us
        if late_us > within_us:
            break
        if fabsf(late_us) <= within_us:
            found, within_us = i, fabsf(late_us)
    return found


cdef float search_pri(const Sample* sample, float known_us) noexcept nogil:
    """Where trains are interleaved: the shortest interval that often comes twice running. Zero if there is none."""
    cdef int counts[PRI_BINS + 1]
    cdef float totals_us[PRI_BINS + 1]
    cdef int i, j, first = max(sample.count - 128, 0), most = 0
    cdef float interval_us
    memset(counts, 0, sizeof(counts))
    memset(totals_us, 0, sizeof(totals_us))
    for i in range(first, sample.count):
        for j in range(i + 1, min(i + 6, sample.count)):
            interval_us = microseconds(sample.toa_ns[j], sample.toa_ns[i])
            if 2 * SHORTEST_PRI_US < interval_us < LONGEST_PRI_US:
                if nearest_to(sample, j, interval_us, <float>0.05 * interval_us) >= 0:
                    counts[pri_bin(interval_us)] += 1
                    totals_us[pri_bin(interval_us)] += interval_us
    for i in range(PRI_BINS):
        most = max(most, counts[i] + counts[i + 1])
    i = pri_bin(<float>0.98 * known_us)
    if known_us and 3 * (counts[i] + counts[i + 1]) > most:
        return known_us
    for i in range(PRI_BINS - 1):
        j = counts[i] + counts[i + 1]
        if 2 * j >= most and j >= counts[i + 1] + counts[i + 2] and 8 * j >= max(sample.count - first, 48):
            return (totals_us[i] + totals_us[i + 1]) / j
    return 0


cdef void mark_chain(const Sample* sample, float pri_us, float within_us, uint8_t* linked) noexcept nogil:
    """Step from pulse to pulse by the PRI, over up to two that were lost. Four in a row start a chain."""
    cdef int i = 0, following, step
    memset(linked, 0, sample.count)
    while i < sample.count:
        following = i
        for step in range(3):
            following = nearest_to(sample, following, pri_us, within_us) if following >= 0 else -1
        while following >= 0:
            linked[i] = True
            for step in range(1, 4):
                following = nearest_to(sample, i, step * pri_us, within_us * sqrtf(step))
                if following >= 0:
                    i = following
                    break
        i += 1


cdef void find_chain(
    const Sample* sample, const uint8_t* chosen, float known_us, Train* train, uint8_t* leads
) noexcept nogil:
    """If the chosen pulses hold a steady chain, make that the train, and mark which of them are in it."""
    cdef Sample aligned, chain
    cdef uint8_t linked[SAMPLE]
    cdef Beat beat
    cdef int _
    choose(sample, chosen, True, &aligned)
    beat.pri_us = search_pri(&aligned, known_us)
    beat.jitter_us = <float>0.025 * beat.pri_us
    for _ in range(2):   # Again, once the jitter is known.
        if beat.pri_us:
            mark_chain(&aligned, beat.pri_us, 3 * beat.jitter_us + 1, linked)
            choose(&aligned, linked, True, &chain)
            fit_timing(&chain, &beat)
    if is_steady(&beat) and 5 * chain.count > aligned.count:
        train.pulses, train.beat = chain, beat
        memcpy(leads, linked, aligned.count)


cdef void find_train(const Sample* sample, Train* train, uint8_t* member, const Beat* known=NULL) noexcept nogil:
    """Describe the sample's leading train, and mark the pulses that are in it. The sample is not empty."""
    cdef uint8_t aligned[SAMPLE]
    cdef uint8_t leads[SAMPLE]
    cdef int i, count, leaders = 0
    mark_bearing(sample, known, aligned)
    choose(sample, aligned, True, &train.pulses)
    # What comes close behind another pulse from the same bearing is an echo, or the rest of a frame.
    cdef float behind_us = min(<float>0.3 * typical_lull(&train.pulses), 2 * ECHO_US)
    count = train.pulses.count
    for i in range(count):
        leads[i] = (i == 0) | (train.pulses.gap_us[i] > behind_us)
        leaders += leads[i]
    if leaders < count:
        choose(&train.pulses, leads, True, &train.pulses)
    fit_timing(&train.pulses, &train.beat)
    if train.beat.pri_us and not is_steady(&train.beat) and 3 * leaders > count:
        find_chain(sample, aligned, known.pri_us if known else 0, train, leads)
    train.purity = <float>train.pulses.count / max(count, 1)
    count = 0
    for i in range(sample.count):
        member[i] = aligned[i] & leads[count]
        count += aligned[i]
    measure_train(train)


cdef void measure_train(Train* train) noexcept nogil:
    cdef const Sample* pulses = &train.pulses
    cdef int key, i, count = pulses.count, recent = min(count, 64)
    cdef float[2] sums = [0, 0]
    cdef float[2] squares = [0, 0]
    cdef float first, second, off, peak_dbm = -1e30, shortest_us = LONGEST_PRI_US
    for i in range(1, count):
        shortest_us = min(shortest_us, pulses.gap_us[i])
    for i in range(count):
        peak_dbm = max(peak_dbm, pulses.pa_dbm[i])
        for key in range(2):
            off = pulses.keys[key][i] - pulses.keys[key][0]
            sums[key], squares[key] = sums[key] + off, squares[key] + off * off
    train.peak_dbm, train.shortest_us = peak_dbm, shortest_us
    for key in range(2):
        train.mean[key] = pulses.keys[key][0] + sums[key] / count
        train.sigma[key] = sqrtf(max(squares[key] - sums[key] * sums[key] / count, <float>0) / max(count - 1, 1))
    first = second = 0
    for i in range(count - recent, count):   # The receiver may be turning.
        off = <int16_t>(pulses.bearing[i] - pulses.bearing[count - 1])
        first, second = first + off, second + off * off
    train.beat.bearing = <int16_t>(pulses.bearing[count - 1] + <int>(first / recent))
    train.beat.sigma_deg = DEGREES * sqrtf(max(second - first * first / recent, <float>0) / max(recent - 1, 1))

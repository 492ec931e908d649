# Judges whether some pulses come from one radar or from two, where echoes crowd out their trains.
#
# The pulses are cut in two by frequency or width. A valley at the cut speaks for two radars, but is not enough: a
# coarse receiver or an agile radar makes valleys too, and two radars can overlap without one. So the cut is also
# tested against bearing and time. In one radar it follows the receiver's noise, which knows nothing of either.

cdef enum:
    BINS = 32       # in the search for a valley
    ROWS = 16       # in a table of the test

cdef const float SURE_VALLEY = 10, SPLIT_EVIDENCE = 6, JOIN_EVIDENCE = 2.75   # In sigmas.

cdef struct Cutting:
    float values[SAMPLE]
    float log_gaps[SAMPLE]   # before each pulse
    uint8_t bearing_row[SAMPLE]
    uint8_t gap_row[SAMPLE]

cdef struct Cut:
    float threshold, valley


cdef float dependence(const int* counts) noexcept nogil:
    """Pearson's chi-squared for a table of ROWS rows and two columns, in sigmas above what chance gives."""
    cdef int row, rows = 0, size, total = 0, ones = 0
    cdef float squares = 0, share, excess
    for row in range(ROWS):
        total += counts[2 * row] + counts[2 * row + 1]
        ones += counts[2 * row + 1]
    if ones == 0 or ones == total:
        return 0
    share = <float>ones / total
    for row in range(ROWS):
        size = counts[2 * row] + counts[2 * row + 1]
        if size:
            # With Yates's correction, so that one rare pulse in an empty row proves nothing.
            excess = max(fabsf(counts[2 * row + 1] - size * share) - <float>0.5, <float>0)
            squares += excess * excess / (size * share * (1 - share) + <float>0.05)
            rows += 1
    return (squares - rows) / sqrtf(2 * rows + 8)


cdef float evidence_of_two(const Sample* sample, const Cutting* cutting, Cut cut, bint by_width) noexcept nogil:
    """In sigmas, counting those that a valley has given. Negative if the sample cannot say."""
    cdef const float* values = &cutting.values[0]
    cdef int by_bearing[2 * ROWS]
    cdef int by_gap[2 * ROWS]
    cdef int changes_at[SAMPLE]
    cdef int i, changes = 0, above = 0, leaps = 0, close = 0
    cdef bint side, changed, last_side = values[0] > cut.threshold
    cdef float total_us = 0, lopsided = 0, upper = 0, lower = 0, leap, apart, gap_us
    memset(by_bearing, 0, sizeof(by_bearing))
    memset(by_gap, 0, sizeof(by_gap))
    for i in range(1, sample.count):
        side = values[i] > cut.threshold
        changed, last_side = side != last_side, side
        by_bearing[2 * cutting.bearing_row[i] + side] += 1
        by_gap[2 * cutting.gap_row[i] + changed] += 1
        upper += max(values[i] - cut.threshold, <float>0)
        lower += max(cut.threshold - values[i], <float>0)
        above += side
        changes_at[changes] = i
        changes += changed
    if changes < 4:   # They were not heard together: one radar may have drifted.
        return -1
    for i in changes_at[:changes]:
        total_us += sample.gap_us[i]
        lopsided += copysignf(cutting.log_gaps[i], values[i] - values[i - 1])
    # Echoes can be measured wider or narrower than their direct pulse. They then follow it closely, and never lead it.
    if by_width and fabsf(lopsided) > changes + 8:
        return 0
    # An agile radar leaps from side to side only after a lull, but two radars also fall close together.
    leap = <float>0.6 * (upper / max(above, 1) + lower / max(sample.count - 1 - above, 1))
    for i in changes_at[:changes]:
        gap_us = sample.gap_us[i]
        leaps += fabsf(values[i] - values[i - 1]) > leap
        close += fabsf(values[i] - values[i - 1]) > leap and 5 * changes * gap_us < total_us
    apart = dependence(by_bearing)
    if apart < 5 and 32 * close <= leaps + 16:
        return 0 if leaps >= 64 else -1
    return cut.valley + max(apart, dependence(by_gap), <float>0)


cdef float try_cuts(const Sample* sample, int key, uint8_t* side) noexcept nogil:
    """Cut the sample in two by one key, where it best shows two radars, and return the evidence for them."""
    cdef Cutting cutting
    cdef int i
    cdef float spread = 0, evidence, most, middle
    cutting.log_gaps[0] = cutting.values[0] = 0
    for i in range(sample.count):   # Errors of width grow with it, and a root evens them out.
        cutting.values[i] = sqrtf(sqrtf(fabsf(sample.keys[PW][i]))) if key == PW else sample.keys[RF][i]
    for i in range(1, sample.count):
        cutting.log_gaps[i] = rough_log(1 + sample.gap_us[i])
        cutting.gap_row[i] = min(<int>cutting.log_gaps[i], ROWS - 1)
        cutting.bearing_row[i] = sector_of(sample.bearing[i]) * ROWS // SECTORS
    cdef Cut best = find_cut(cutting.values, sample.count), cut
    most, middle = evidence_of_two(sample, &cutting, best, key == PW), best.threshold
    if best.valley == 0:   # A quiet radar beside a busy one shows only in the tail.
        for i in range(sample.count):
            spread += fabsf(cutting.values[i] - middle)
        for i in range(2):
            cut = Cut(middle + (4 * i - 2) * spread / sample.count, 0)
            evidence = evidence_of_two(sample, &cutting, cut, key == PW)
            if evidence > max(most, <float>0):
                most, best = evidence, cut
    for i in range(sample.count):
        side[i] = cutting.values[i] > best.threshold
    return most


cdef Cut find_cut(const float* values, int count) noexcept nogil:
    """At the deepest valley; or with none, at the mean."""
    cdef float low = values[0], high = values[0], total = 0, step = 1e30, change, depth, deepest = 3.5
    cdef int below[BINS + 1]
    cdef int right[BINS]
    cdef int i, width, left, here, peak
    for i in range(1, count):
        low, high = min(low, values[i]), max(high, values[i])
        total += values[i] - values[0]
        change = fabsf(values[i] - values[i - 1])
        step = min(step, change if change > 0 else step)
    cdef Cut cut = Cut(values[0] + total / count, 0)
    if not high - low > 1e-6:
        return cut
    cdef float scale = (BINS - <float>0.01) / (high - low)
    memset(below, 0, sizeof(below))
    for i in range(count):
        below[1 + <int>((values[i] - low) * scale)] += 1
    for i in range(BINS):
        below[i + 1] += below[i]
    width = 8
    while width:
        peak = left = 0
        for i in range(BINS - 1, -1, -1):
            peak = right[i] = max(peak, below[min(i + width, <int>BINS)] - below[i])
        for i in range(1, BINS - width):
            left = max(left, below[i] - below[max(i - width, 0)])
            here, peak = below[i + width] - below[i], min(left, right[i + width])
            depth = (peak - here) / sqrtf(peak + here + 1)
            # A valley no wider than the receiver's steps may be only the space between two of them.
            if depth > deepest and 2 * here < peak and (width >= 2.5 * step * scale or cut.valley < SURE_VALLEY):
                deepest = depth
                cut = Cut(low + (i + <float>0.5 * width) / scale, SURE_VALLEY if width >= 2.5 * step * scale else 2.5)
        width //= 2
    return cut


cdef bint find_crowds(const Sample* sample, const Train* lead, uint8_t* side) noexcept nogil:
    """Look for two radars, with all their echoes, that differ in frequency or width. Mark the newer."""
    cdef uint8_t cut[SAMPLE]
    cdef float evidence, most = SPLIT_EVIDENCE
    cdef int key, i, ones = 0
    for key in range(2):
        evidence = try_cuts(sample, key, cut)
        if evidence > most:
            most = evidence
            memcpy(side, cut, sample.count)
    if most == SPLIT_EVIDENCE:
        return False
    for i in range(sample.count // 2):
        ones += side[i]
    if 4 * ones > sample.count:
        for i in range(sample.count):
            side[i] = not side[i]
    cdef Sample parts[2]
    cdef Train trains[2]
    cdef bint together
    for i in range(2):
        choose(sample, side, i, parts + i)
        if parts[i].count == 0:
            return False
        find_train(parts + i, trains + i, cut)
    cdef Kinship verdict = kinship(trains, trains + 1, &together)
    if verdict != UNSURE:
        return verdict == TWO_RADARS
    if is_clear(lead) and lead.purity > 0.5 and in_one_place(&trains[0].beat, &trains[1].beat):
        return False   # The cut only divides one train.
    if together or 2 * (trains[0].pulses.count + trains[1].pulses.count) < sample.count:
        return max(following(parts, parts + 1), following(parts + 1, parts)) < 0.4
    return False

# Judges whether some pulses come from one radar or from two.
#
# Frequency and width alone cannot tell: one radar through a noisy or coarse receiver can look like two, and two
# can overlap. So the pulses are cut in two by frequency or width, and the cut is tested against bearing and time.
# In one radar the cut follows the receiver's noise, which knows nothing of either.

cdef enum:
    SAMPLE = 256    # pulses remembered of each track
    GAP_BINS = 64   # four to the octave, from 1 us
    ROWS = 16       # in a table of the test

cdef struct Sample:
    # Pulses in time order.
    int count
    int64_t toa_ns[SAMPLE]
    float keys[2][SAMPLE]   # frequency and width
    int16_t bearing[SAMPLE]


cdef inline int gap_bin(float gap_us) noexcept nogil:
    return min(<int>(4 * rough_log(1 + gap_us)), GAP_BINS - 1)


cdef inline void append(Sample* sample, const Sample* source, int i) noexcept nogil:
    put(sample, sample.count, source.toa_ns[i], source.keys[0][i], source.keys[1][i], source.bearing[i])
    sample.count += 1


cdef inline void put(Sample* sample, int i, int64_t toa_ns, float rf, float pw, int16_t bearing) noexcept nogil:
    sample.toa_ns[i] = toa_ns
    sample.keys[0][i] = rf
    sample.keys[1][i] = pw
    sample.bearing[i] = bearing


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


cdef float evidence_of_two(const Sample* sample, const uint8_t* side, bint by_width) noexcept nogil:
    """How strongly bearing and time say that the two sides are two radars. Negative if they cannot say."""
    cdef int by_bearing[2 * ROWS]
    cdef int by_gap[2 * ROWS]
    cdef float gaps_us[SAMPLE]
    cdef float log_gaps[2]
    cdef int i, changes = 0, close = 0
    cdef bint changed
    cdef float total_us = 0
    memset(by_bearing, 0, sizeof(by_bearing))
    memset(by_gap, 0, sizeof(by_gap))
    log_gaps[0] = log_gaps[1] = 0
    for i in range(1, sample.count):
        changed = side[i] != side[i - 1]
        gaps_us[changes] = microseconds(sample.toa_ns[i], sample.toa_ns[i - 1])
        by_bearing[2 * (sector_of(sample.bearing[i]) * ROWS // SECTORS) + side[i]] += 1
        by_gap[2 * (gap_bin(gaps_us[changes]) * ROWS // GAP_BINS) + changed] += 1
        log_gaps[side[i]] += changed * rough_log(1 + gaps_us[changes])
        changes += changed
    if changes < 4:   # They were not heard together: one radar may have drifted.
        return -1
    # Echoes can be measured wider or narrower than their direct pulse. They then follow it closely, and never lead it.
    if by_width and fabsf(log_gaps[0] - log_gaps[1]) > changes + 8:
        return 0
    # An agile radar changes sides only after a lull, but two radars also fall close together.
    for i in range(changes):
        total_us += gaps_us[i]
    for i in range(changes):
        close += 5 * changes * gaps_us[i] < total_us
    return max(dependence(by_bearing), dependence(by_gap) if 32 * close > changes + 32 else <float>0, <float>0)


cdef void cut(const float* values, int count, float threshold, uint8_t* side) noexcept nogil:
    """Two means, from a first threshold."""
    cdef int i, above, _
    cdef float upper, total = 0
    for i in range(count):
        total += values[i] - values[0]
    for _ in range(2):
        above, upper = 0, 0
        for i in range(count):
            above += values[i] > threshold
            upper += (values[i] > threshold) * (values[i] - values[0])
        if 0 < above < count:
            threshold = values[0] + (upper / above + (total - upper) / (count - above)) / 2
    for i in range(count):
        side[i] = values[i] > threshold

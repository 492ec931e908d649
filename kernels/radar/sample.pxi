# The recent pulses of one track, or of the pool.

cdef enum:
    RF = 0
    PW = 1
    SAMPLE = 512

cdef struct Sample:
    # Pulses in time order.
    int count
    int64_t toa_ns[SAMPLE]
    float gap_us[SAMPLE]    # since the pulse before; zero for the first, and not kept in a ring
    float keys[2][SAMPLE]   # frequency and width
    float pa_dbm[SAMPLE]
    int16_t bearing[SAMPLE]


cdef inline void copy_pulse(Sample* sample, int place, const Sample* source, int i) noexcept nogil:
    sample.toa_ns[place] = source.toa_ns[i]
    sample.keys[RF][place] = source.keys[RF][i]
    sample.keys[PW][place] = source.keys[PW][i]
    sample.pa_dbm[place] = source.pa_dbm[i]
    sample.bearing[place] = source.bearing[i]


cdef inline void append(Sample* sample, const Sample* source, int i) noexcept nogil:
    copy_pulse(sample, sample.count, source, i)
    sample.gap_us[sample.count] = microseconds(source.toa_ns[i], sample.toa_ns[max(sample.count - 1, 0)])
    sample.count += 1


cdef inline void put(Sample* sample, int i, const Pulse* pulse, int16_t bearing) noexcept nogil:
    sample.toa_ns[i] = pulse.toa_ns
    sample.keys[RF][i] = pulse.rf_mhz
    sample.keys[PW][i] = pulse.pw_us
    sample.pa_dbm[i] = pulse.pa_dbm
    sample.bearing[i] = bearing


cdef inline void find_gaps(Sample* sample) noexcept nogil:
    cdef int i
    sample.gap_us[0] = 0
    for i in range(1, sample.count):
        sample.gap_us[i] = microseconds(sample.toa_ns[i], sample.toa_ns[i - 1])


cdef inline float mean_key(const Sample* sample, int key) noexcept nogil:
    cdef float total = 0
    cdef int i
    for i in range(sample.count):
        total += sample.keys[key][i] - sample.keys[key][0]
    return sample.keys[key][0] + total / sample.count


cdef void choose(const Sample* sample, const uint8_t* side, bint wanted, Sample* out) noexcept nogil:
    """The pulses on one side. `out` may be the sample itself."""
    cdef int i, chosen = 0
    for i in range(sample.count):
        copy_pulse(out, chosen, sample, i)
        chosen += side[i] == wanted
    out.count = chosen
    find_gaps(out)


cdef inline void rotate(const void* ring, int count, int oldest, size_t size, void* out) noexcept nogil:
    memcpy(out, <const char*>ring + oldest * size, (count - oldest) * size)
    memcpy(<char*>out + (count - oldest) * size, ring, oldest * size)


cdef void in_order(const Sample* ring, int oldest, Sample* out) noexcept nogil:
    out.count = ring.count
    rotate(ring.toa_ns, ring.count, oldest, sizeof(int64_t), out.toa_ns)
    rotate(ring.keys[RF], ring.count, oldest, sizeof(float), out.keys[RF])
    rotate(ring.keys[PW], ring.count, oldest, sizeof(float), out.keys[PW])
    rotate(ring.pa_dbm, ring.count, oldest, sizeof(float), out.pa_dbm)
    rotate(ring.bearing, ring.count, oldest, sizeof(int16_t), out.bearing)
    find_gaps(out)


cdef void interleave(const Sample* a, const Sample* b, Sample* out) noexcept nogil:
    """The latest pulses of both, back to where either sample begins."""
    cdef int i = a.count, j = b.count
    while i and j and a.count - i + b.count - j < SAMPLE:
        if a.toa_ns[i - 1] > b.toa_ns[j - 1]:
            i -= 1
        else:
            j -= 1
    out.count = 0
    while i < a.count or j < b.count:
        if j == b.count or (i < a.count and a.toa_ns[i] <= b.toa_ns[j]):
            append(out, a, i)
            i += 1
        else:
            append(out, b, j)
            j += 1

# Judges whether the newest pulse in the pool belongs to a radar, or is a stray.

cdef enum:
    ALIKE = 32   # pulses that are weighed at most
    HOPS = 9     # in a row, that show a radar which changes frequency with each pulse

cdef const float BIRTH_NATS = 19   # and more for more pulses, since strays are never spread quite evenly


cdef inline float slack(int key, float centre) noexcept nogil:
    """How far a pulse may be from its radar, beyond the spread seen so far."""
    return <float>6 if key == RF else <float>0.25 * fabsf(centre) + <float>0.02


cdef inline bint in_band(float rf_mhz, float other_mhz) noexcept nogil:
    """Near enough for one radar to send both."""
    return 12 * fabsf(rf_mhz - other_mhz) < rf_mhz


cdef inline float surprise(int hits, int tries, float chance) noexcept nogil:
    """Chernoff's bound on so many hits, in nats."""
    if hits <= tries * chance:
        return 0
    return (hits * logf(hits / (tries * chance))
            + (tries - hits) * logf(max(tries - hits, 1) / (tries * (1 - chance))))


cdef bint find_radar(const Sample* pool, int newest, Sample* alike) noexcept nogil:
    """Gather the latest pulses that are like the newest, and say whether they agree too well for chance."""
    cdef float rf_mhz = pool.keys[RF][newest], pw_us = pool.keys[PW][newest], rf, pw, mean_us, nats = 0
    cdef float rf_reach = 2 * slack(RF, rf_mhz), pw_reach = 2 * slack(PW, pw_us)
    cdef int slots[ALIKE]
    cdef int count = 0, age = 0, i
    # Pulses in the nearest eighth by frequency, width and bearing, less the newest, and gaps in the shortest eighth.
    cdef int[4] hits = [-1, -1, -1, 0]
    while age < pool.count and count < ALIKE:
        i = (newest - age) & (SAMPLE - 1)
        age += 1
        rf, pw = fabsf(pool.keys[RF][i] - rf_mhz), fabsf(pool.keys[PW][i] - pw_us)
        if rf <= rf_reach and pw <= pw_reach:
            slots[count] = i
            count += 1
            hits[0] += 8 * rf < rf_reach
            hits[1] += 8 * pw < min(pw_reach, pw_us)
            hits[2] += degrees_apart(pool.bearing[i], pool.bearing[newest]) < 22.5
    if count < 5:
        return False
    alike.count = 0
    for i in range(count):
        append(alike, pool, slots[count - 1 - i])
    mean_us = microseconds(pool.toa_ns[newest], alike.toa_ns[0]) / (count - 1)
    for i in range(1, count):
        hits[3] += alike.gap_us[i] < max(mean_us / 8, <float>10)
    for i in range(4):
        nats += surprise(hits[i], count - 1, 0.125)
    # The noisiest radar may agree in nothing, but then it fills the pool.
    return nats > BIRTH_NATS + count // 3 or (count == ALIKE and age <= ALIKE + 6)


cdef bint find_hopper(const Sample* pool, int newest, Sample* alike) noexcept nogil:
    """Gather the latest pulses that have the newest's width and bearing, and say whether they are one radar's hops."""
    cdef float rf_mhz = pool.keys[RF][newest], pw_us = pool.keys[PW][newest], shortest_us = 1e30, longest_us = 0
    cdef int slots[HOPS]
    cdef int count = 0, leaps = 0, age, i
    for age in range(min(pool.count, 8 * HOPS)):
        i = (newest - age) & (SAMPLE - 1)
        if (count < HOPS and in_band(pool.keys[RF][i], rf_mhz) and fabsf(pool.keys[PW][i] - pw_us) < slack(PW, pw_us)
                and degrees_apart(pool.bearing[i], pool.bearing[newest]) < 12):
            slots[count] = i
            count += 1
    if count < HOPS:
        return False
    alike.count = 0
    for i in range(HOPS):
        append(alike, pool, slots[HOPS - 1 - i])
    for i in range(1, HOPS):
        shortest_us, longest_us = min(shortest_us, alike.gap_us[i]), max(longest_us, alike.gap_us[i])
        leaps += fabsf(alike.keys[RF][i] - alike.keys[RF][i - 1]) > 2 * slack(RF, rf_mhz)
    # One lost pulse doubles a gap. Strays, or two radars, would leave gaps of all lengths.
    return 2 * leaps >= HOPS and longest_us < min(<float>2.3 * shortest_us, LONGEST_PRI_US)

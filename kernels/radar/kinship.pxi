# Judges whether two trains come from one radar. A radar has one clock, one place and one antenna.
#
# Heard together, the pulses of a frame and their echoes keep fixed delays, and hops take turns. The delay between two
# radars wanders. Heard apart, as by a receiver that gets only main beams, they must be told by what they send, and by
# how fast their antennas turn.

cdef enum Kinship:
    UNSURE
    ONE_RADAR
    TWO_RADARS

cdef enum:
    FEWEST_DELAYS = 24   # that can show two clocks

cdef const float ECHO_DB = 10             # An echo is at least this far below the peak of its radar's beam.
cdef const float FINE_DEG = 8             # With bearings worse than this, a train holds other paths' pulses.
cdef const float SHARP_US = 0.3           # A good receiver repeats a delay to within this,
cdef const float BLUNT_US = 3             # and a poor one to within this.
cdef const float SHIP_US_S = 0.1          # How fast a ship at 30 knots changes its echo's delay.
cdef const float SCAN_TOLERANCE = 0.008   # Yaw and movement change the period of an echo's bursts by less.

cdef struct Delays:
    # From the nearest pulse of one train to each pulse of another, while both were heard.
    int count
    float us[SAMPLE]
    float span_s


cdef void find_delays(const Train* a, const Train* b, Delays* delays) noexcept nogil:
    cdef int i = 0, j, first = 0, last = 0
    cdef float after_us, before_us
    delays.count = 0
    for j in range(b.pulses.count):
        while i < a.pulses.count and a.pulses.toa_ns[i] <= b.pulses.toa_ns[j]:
            i += 1
        if i == 0:
            continue
        after_us = microseconds(b.pulses.toa_ns[j], a.pulses.toa_ns[i - 1])
        before_us = after_us + 2 * a.beat.pri_us + 1
        if i < a.pulses.count:
            before_us = microseconds(a.pulses.toa_ns[i], b.pulses.toa_ns[j])
        if after_us + before_us < <float>3.5 * a.beat.pri_us or min(after_us, before_us) < 2 * ECHO_US:
            delays.us[delays.count] = after_us if after_us < before_us else -before_us
            first, last = first if delays.count else j, j
            delays.count += 1
    delays.span_s = <float>1e-6 * microseconds(b.pulses.toa_ns[last], b.pulses.toa_ns[first])


cdef float repeated_share(const Delays* delays, int lag, int lags, float within_us) noexcept nogil:
    """How often a delay comes again, `lag` pulses later and at the next few lags."""
    cdef int i, step, hits = 0, tries = 0
    for step in range(lag, min(lag + lags, delays.count)):
        tries += delays.count - step
        for i in range(step, delays.count):
            hits += fabsf(delays.us[i] - delays.us[i - step]) < within_us
    return <float>hits / max(tries, 1)


cdef inline bint in_one_place(const Beat* a, const Beat* b) noexcept nogil:
    return degrees_apart(a.bearing, b.bearing) < 2 + <float>1.5 * max(a.sigma_deg, b.sigma_deg)


cdef bint differ_in_frequency(const Train* a, const Train* b) noexcept nogil:
    """By more than chance allows. An echo has the very frequency of its radar, unless that hops meanwhile."""
    cdef float sigma = max(a.sigma[RF], b.sigma[RF]), off_mhz = fabsf(a.mean[RF] - b.mean[RF])
    cdef float error = sigma * sqrtf(<float>1 / a.pulses.count + <float>1 / b.pulses.count)
    return off_mhz > 5 * error + <float>0.15 and (sigma < 3 or off_mhz > 2 * sigma)


cdef bint differ_in_pri(const Train* a, const Train* b) noexcept nogil:
    cdef float shorter_us = min(a.beat.pri_us, b.beat.pri_us), longer_us = max(a.beat.pri_us, b.beat.pri_us)
    if not (is_steady(&a.beat) and is_steady(&b.beat)):
        return False
    cdef float cycles = nearest_whole(longer_us / shorter_us)   # A faint train may show only every other pulse.
    cdef float error_us = max(a.beat.jitter_us, b.beat.jitter_us) / sqrtf(min(a.pulses.count, b.pulses.count))
    return fabsf(longer_us - cycles * shorter_us) > cycles * (5 * error_us + <float>0.003 * shorter_us)


cdef float scan_period_s(const Train* train) noexcept nogil:
    """From the times at which the beam's peak passed. Zero unless it did so three times, evenly."""
    cdef const Sample* pulses = &train.pulses
    cdef float passes_s[SAMPLE]
    cdef float time_s, start_s = -1, shortest_s = 1e30, period_s, turns
    cdef int i, count = 0
    for i in range(pulses.count):
        if pulses.pa_dbm[i] > train.peak_dbm - 10:
            time_s = <float>1e-6 * microseconds(pulses.toa_ns[i], pulses.toa_ns[0])
            if time_s > start_s + <float>0.5:
                start_s, count = time_s, count + 1
            passes_s[count - 1] = (start_s + time_s) / 2
    if count < 5:   # The first and the last may be cut short.
        return 0
    for i in range(2, count - 1):
        shortest_s = min(shortest_s, passes_s[i] - passes_s[i - 1])
    period_s = (passes_s[count - 2] - passes_s[1]) / nearest_whole((passes_s[count - 2] - passes_s[1]) / shortest_s)
    for i in range(2, count - 2):
        turns = (passes_s[i] - passes_s[1]) / period_s
        if fabsf(turns - nearest_whole(turns)) > SCAN_TOLERANCE:
            return 0
    return period_s


cdef bint differ_in_scan(const Train* a, const Train* b) noexcept nogil:
    cdef float one_s = scan_period_s(a), other_s = scan_period_s(b)
    if min(one_s, other_s) == 0:
        return False
    cdef float turns = max(one_s, other_s) / min(one_s, other_s)
    return fabsf(turns - nearest_whole(turns)) > SCAN_TOLERANCE * turns


cdef bint creeps(const Delays* delays, int lag) noexcept nogil:
    """Whether the delay changes steadily, as between two crystals, and faster than any ship could make it."""
    cdef int i, count = 0
    cdef float change_us, total_us = 0, squares = 0
    for i in range(lag, delays.count):
        change_us = delays.us[i] - delays.us[i - lag]
        if fabsf(change_us) < BLUNT_US:
            count, total_us, squares = count + 1, total_us + change_us, squares + change_us * change_us
    if 4 * count < 3 * (delays.count - lag) or count < FEWEST_DELAYS // 2:
        return False
    cdef float mean_us = fabsf(total_us) / count, sigma_us = sqrtf(max(squares / count - mean_us * mean_us, <float>0))
    return mean_us > sigma_us + 4 * SHIP_US_S * delays.span_s * lag / delays.count + <float>0.03


cdef bint fill_each_others_gaps(const Train* a, const Train* b, const Delays* delays) noexcept nogil:
    """As hops do, and the two halves of one train. Either may hold so few pulses that it shows no PRI."""
    cdef float pri_us = min(a.beat.pri_us if is_clear(a) else a.shortest_us,
                            b.beat.pri_us if is_clear(b) else b.shortest_us)
    cdef int i, close = 0
    for i in range(delays.count):
        close += fabsf(delays.us[i]) < <float>0.55 * pri_us
    if differ_in_pri(a, b) and close:   # One track may keep some pulses of a new range scale.
        return False
    return 8 * close <= delays.count and pri_us > ECHO_US and min(a.purity, b.purity) > 0.5


cdef bint mostly_prompt(const Train* a, const Delays* delays) noexcept nogil:
    cdef int i, prompt = 0
    for i in range(delays.count):
        prompt += fabsf(delays.us[i]) < min(ECHO_US, <float>0.35 * a.beat.pri_us)
    return 2 * prompt > delays.count


cdef Kinship kinship_together(const Train* a, const Train* b, const Delays* delays) noexcept nogil:
    if fill_each_others_gaps(a, b, delays):
        return ONE_RADAR
    cdef int i, count = delays.count, ahead = 0, behind = 0
    cdef bint clear = is_clear(a) and is_clear(b) and min(a.purity, b.purity) > 0.2
    for i in range(count):
        ahead += -<float>0.5 * a.beat.pri_us < delays.us[i] < -BLUNT_US
        behind += BLUNT_US < delays.us[i] < <float>0.5 * a.beat.pri_us
    cdef bint sharp = repeated_share(delays, 1, 1, SHARP_US) > 0.6, other_pri = differ_in_pri(a, b)
    cdef float lasting = repeated_share(delays, count // 2, 16, BLUNT_US + SHIP_US_S * delays.span_s)
    cdef float step_us = 2 * (a.beat.jitter_us + b.beat.jitter_us) + fabsf(a.beat.pri_us - b.beat.pri_us) + BLUNT_US
    cdef bint prompt = mostly_prompt(a, delays)
    # Over half the pulses, one step of a beam from scatterer to scatterer would pass for creeping.
    cdef bint creeping = creeps(delays, count // 4 if prompt else count // 2)
    cdef bint fine = max(a.beat.sigma_deg, b.beat.sigma_deg) < FINE_DEG
    cdef bint pure = fine and min(a.purity, b.purity) > 0.8 and not in_one_place(&a.beat, &b.beat)
    if count >= FEWEST_DELAYS and clear:
        if pure and differ_in_frequency(a, b) and 2 * count > a.pulses.count and not (sharp and prompt):
            return TWO_RADARS
        if (lasting < 0.04 or creeping) and (fine or other_pri):
            if 6 * min(ahead, behind) > count and (pure or repeated_share(delays, 1, 16, BLUNT_US) < 0.06):
                return TWO_RADARS
            if count > 2 * FEWEST_DELAYS and not prompt and repeated_share(delays, 1, 1, step_us) > 0.6:
                return TWO_RADARS
            # A beam that sweeps a coast also changes the delay, but that echo stays prompt and is soon over.
            if pure and (not prompt or (count > 80 and 5 * count > 4 * a.pulses.count)):
                return TWO_RADARS
    return ONE_RADAR if (sharp or lasting > 0.4) and not (other_pri or creeping) else UNSURE


cdef Kinship kinship_apart(const Train* a, const Train* b) noexcept nogil:
    cdef bint same_width = fabsf(a.mean[PW] - b.mean[PW]) < slack(PW, a.mean[PW])
    if in_one_place(&a.beat, &b.beat):
        # A new range scale keeps the frequency, and a hop keeps all else.
        if fabsf(a.mean[RF] - b.mean[RF]) < 2 + a.sigma[RF] + b.sigma[RF] or (same_width and not differ_in_pri(a, b)):
            return ONE_RADAR
        return UNSURE
    if min(a.pulses.count, b.pulses.count) >= FEWEST_DELAYS and min(a.purity, b.purity) > 0.8:
        if differ_in_scan(a, b) or (take_turns(a, b) and (differ_in_frequency(a, b) or differ_in_pri(a, b))):
            return TWO_RADARS
    return UNSURE


cdef inline bint take_turns(const Train* a, const Train* b) noexcept nogil:
    """Each was heard both before and after some of the other, so neither is what the other has since become."""
    return (a.pulses.toa_ns[a.pulses.count // 4] < b.pulses.toa_ns[3 * b.pulses.count // 4]
            and b.pulses.toa_ns[b.pulses.count // 4] < a.pulses.toa_ns[3 * a.pulses.count // 4])


cdef Kinship kinship(const Train* a, const Train* b, bint* together) noexcept nogil:
    cdef Delays delays
    together[0] = False
    if not a.beat.pri_us or (is_steady(&b.beat) and <float>1.5 * b.beat.pri_us < a.beat.pri_us):
        a, b = b, a
    find_delays(a, b, &delays)
    together[0] = delays.count >= FEWEST_IN_TRAIN
    if together[0]:
        return kinship_together(a, b, &delays)
    # A few pulses amid another train's are no sequel to it.
    if 2 * delays.count > b.pulses.count and not fill_each_others_gaps(a, b, &delays):
        return UNSURE
    return kinship_apart(a, b)


cdef bint is_too_loud(const Train* lead, const Train* train, float peak_dbm, Kinship verdict) noexcept nogil:
    """To be an echo of a radar whose beam has had this peak. Only a prompt echo may outshine a peak yet to come."""
    cdef Delays delays
    if max(lead.beat.sigma_deg, train.beat.sigma_deg) > FINE_DEG or train.peak_dbm < peak_dbm - ECHO_DB:
        return False
    find_delays(lead, train, &delays)
    if delays.count < FEWEST_IN_TRAIN:
        return verdict == UNSURE and take_turns(lead, train)
    return (min(lead.purity, train.purity) > 0.8 and not mostly_prompt(lead, &delays)
            and not fill_each_others_gaps(lead, train, &delays)
            and (verdict == UNSURE or train.peak_dbm > peak_dbm + ECHO_DB))


cdef bint is_echo(const Train* direct, const Train* train) noexcept nogil:
    """Whether a train may be the other's echo, whose direct pulses were heard with it, lost, or too faint."""
    cdef Delays delays
    if in_one_place(&direct.beat, &train.beat) or differ_in_frequency(direct, train) or differ_in_pri(direct, train):
        return False
    find_delays(direct, train, &delays)
    if delays.count < FEWEST_IN_TRAIN:
        return train.peak_dbm < direct.peak_dbm - ECHO_DB and kinship_apart(direct, train) == UNSURE
    return fill_each_others_gaps(direct, train, &delays) or (
        mostly_prompt(direct, &delays) and kinship_together(direct, train, &delays) == ONE_RADAR
    )


cdef float following(const Sample* leaders, const Sample* sample) noexcept nogil:
    """How much more often than by chance the sample's pulses come just behind a leader, as echoes do. At most 1."""
    cdef int i = 0, j, behind = 0
    cdef float covered_us = 0, span_us = 1, within_us = min(ECHO_US, <float>0.3 * typical_lull(leaders))
    for j in range(sample.count):
        while i < leaders.count and leaders.toa_ns[i] <= sample.toa_ns[j]:
            i += 1
        behind += i > 0 and microseconds(sample.toa_ns[j], leaders.toa_ns[i - 1]) < within_us
    for i in range(1, leaders.count):
        covered_us += min(leaders.gap_us[i], within_us)
        span_us += leaders.gap_us[i]
    return (<float>behind / max(sample.count, 1) - covered_us / span_us) / (1 - covered_us / span_us)

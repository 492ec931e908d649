# Finds the places where one radar's echoes gather, in delay and bearing, and when the beam lit each.

from libc.math cimport expf, fabsf, logf, sqrtf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

CLUSTER = np.dtype([
    ("echoes", "f8"), ("background", "f8"), ("time_s", "f8"), ("mean", "f8", 2), ("variance", "f8", 2),
    ("halved", "i8"), ("flash_s", "f8"), ("flash_variance", "f8"),
])

cdef packed struct Cluster:   # CLUSTER. The pairs are bearing and delay.
    double echoes, background, time_s
    double mean[2]
    double variance[2]
    int64_t halved   # It is one of two that overlap.
    double flash_s, flash_variance   # The middle of its main beam. The variance is -1 if it shows none.

cdef struct Sums:
    # About a cluster's peak.
    double offsets[2]
    double squares[2]
    int doubles
    # About its strongest echo. Echoes weigh as many dB as they are inside the main beam.
    double peak_dbm, peak_s, weight, weight_elsewhere, moment, inertia
    int in_flash

cdef enum:
    SEEDS = 512    # tried at most, which bounds the work on a stream of nonsense
    CELLS = 16     # of delay each way, in which the background is counted

# In sigmas: the window that climbs to a peak, the least distance between two peaks, and the reach of one.
cdef float WINDOW = 2, APART = 2, REACH = 4
cdef float BEAM_DB = 10      # The main beam is what comes this near the strongest echo.
cdef float ONE_FLASH = 0.7   # The share of the main beam's weight that must come together.

cdef struct Echoes:
    Py_ssize_t count
    float* bearing_deg   # From -180 to 180.
    float* delay_us      # They are in this order.
    float* pa_dbm
    int32_t* burst       # Which transmission each is of.
    Py_ssize_t bursts
    double* burst_time_s
    double flash_s       # A flash lies within this of its strongest echo. With 0, none is looked for.
    float by_bearing, by_delay   # 1 / sigma
    int32_t* owners      # Room to work in: for each echo its cluster and how near that is,
    float* nearest
    int32_t* last_owners   # and for each burst the cluster of its latest echo.


cdef inline float turn(float degrees) noexcept nogil:
    return degrees - 360 * ((degrees > 180) - (degrees < -180))


cdef inline Py_ssize_t first_from(const Echoes* echoes, float delay_us) noexcept nogil:
    cdef Py_ssize_t low = 0, high = echoes.count, middle
    while low < high:
        middle = (low + high) // 2
        if echoes.delay_us[middle] < delay_us:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline float squared_sigmas(const Echoes* echoes, float bearing_deg, float delay_us) noexcept nogil:
    cdef float across = turn(bearing_deg) * echoes.by_bearing, along = delay_us * echoes.by_delay
    return across * across + along * along


cdef void climb(const Echoes* echoes, float* bearing_deg, float* delay_us) noexcept nogil:
    """Mean shift. It looks at no more than about 256 echoes a step: the peak need only be found roughly."""
    cdef Py_ssize_t i, end, stride
    cdef float across, along, count
    cdef bint inside
    for _ in range(8):
        across = along = count = 0
        i = first_from(echoes, delay_us[0] - WINDOW / echoes.by_delay)
        end = first_from(echoes, delay_us[0] + WINDOW / echoes.by_delay)
        stride = 1 + (end - i) // 256
        while i < end:
            inside = fabsf(turn(echoes.bearing_deg[i] - bearing_deg[0])) * echoes.by_bearing < WINDOW
            across += inside * turn(echoes.bearing_deg[i] - bearing_deg[0])
            along += inside * (echoes.delay_us[i] - delay_us[0])
            count += inside
            i += stride
        if count == 0:
            return
        bearing_deg[0] = turn(bearing_deg[0] + across / count)
        delay_us[0] += along / count
        if squared_sigmas(echoes, across / count, along / count) < 0.01:
            return


cdef double background(const Echoes* echoes, const Cluster* clusters, int count, const Cluster* own) noexcept nogil:
    """How many echoes chance would put in a cluster. Chance leaves many like it on its bearing, at other delays."""
    cdef double cell_us = 2 * REACH / echoes.by_delay, total = 0
    cdef int i, alike = 0
    for i in range(count):
        if (fabsf(turn(clusters[i].mean[0] - own.mean[0])) * echoes.by_bearing < REACH
                and fabsf(clusters[i].mean[1] - own.mean[1]) < CELLS * cell_us
                and own.echoes < 4 * clusters[i].echoes + 8 and clusters[i].echoes < 4 * own.echoes):
            alike += 1
            total += clusters[i].echoes
    return total / (CELLS + min(own.mean[1] / cell_us, CELLS)) if alike > 8 else 0


cdef int find_peaks(const Echoes* echoes, Cluster* clusters) noexcept nogil:
    """Start a cluster at each peak, and give each echo to the nearest in reach. Return how many there are."""
    cdef Py_ssize_t step, seed, i
    cdef float bearing, delay, distance, reach_us = REACH / echoes.by_delay
    cdef int used = 0, tried = 0, other
    cdef int32_t* owners = echoes.owners
    cdef float* nearest = echoes.nearest
    for i in range(echoes.count):
        owners[i], nearest[i] = -1, REACH**2
    for step in range(echoes.count):
        seed = step * 1_000_003 % echoes.count   # A prime stride scatters the seeds, so large clusters come first.
        if owners[seed] >= 0 and (nearest[seed] < 9 or tried > 64):
            continue
        if tried == SEEDS:
            break
        tried += 1
        bearing, delay = echoes.bearing_deg[seed], echoes.delay_us[seed]
        climb(echoes, &bearing, &delay)
        for other in range(used):
            if squared_sigmas(echoes, bearing - clusters[other].mean[0], delay - clusters[other].mean[1]) < APART**2:
                break
        else:
            memset(clusters + used, 0, sizeof(Cluster))
            clusters[used].mean[0], clusters[used].mean[1] = bearing, delay
            for i in range(first_from(echoes, delay - reach_us), first_from(echoes, delay + reach_us)):
                distance = squared_sigmas(echoes, echoes.bearing_deg[i] - bearing, echoes.delay_us[i] - delay)
                if distance < nearest[i]:
                    nearest[i], owners[i] = distance, used
            used += 1
    return used


cdef bint halve(const Echoes* echoes, int own, Cluster* whole, Cluster* other) noexcept nogil:
    """Fit two scatterers to a cluster, by expectation and maximisation, if it is wide enough to show them."""
    cdef float complex points[512]
    cdef float complex total = 0, stretch = 0, first, second, apart, weighted
    cdef Py_ssize_t i, end = first_from(echoes, whole.mean[1] + 2 * REACH / echoes.by_delay)
    cdef int count = 0, seen = 0, stride = 1 + <int>whole.echoes // 512
    cdef float share = 0.5, weight, weights, bias
    for i in range(first_from(echoes, whole.mean[1] - 2 * REACH / echoes.by_delay), end):
        seen += echoes.owners[i] == own
        if echoes.owners[i] == own and seen % stride == 0:
            points[count].real = turn(echoes.bearing_deg[i] - whole.mean[0]) * echoes.by_bearing
            points[count].imag = (echoes.delay_us[i] - whole.mean[1]) * echoes.by_delay
            total, stretch, count = total + points[count], stretch + points[count] * points[count], count + 1
    if abs(stretch) < 0.3 * count + 3 * sqrtf(count):
        return False
    first = <float complex>((stretch / count) ** 0.5)
    second = -first
    for _ in range(24):
        apart, weighted, weights = first - second, 0, 0
        bias = logf(share / (1 - share)) - (apart.conjugate() * (first + second)).real / 2
        for i in range(count):
            weight = 1 / (1 + expf(-bias - apart.real * points[i].real - apart.imag * points[i].imag))
            weighted, weights = weighted + weight * points[i], weights + weight
        share = weights / count
        if not 0.1 < share < 0.9:
            return False
        first, second = weighted / weights, (total - weighted) / (count - weights)
    other[0] = whole[0]
    shift(echoes, whole, first, share)
    shift(echoes, other, second, 1 - share)
    return True


cdef inline void shift(const Echoes* echoes, Cluster* half, float complex sigmas, float share) noexcept nogil:
    half.mean[0] += sigmas.real / echoes.by_bearing
    half.mean[1] += sigmas.imag / echoes.by_delay
    half.echoes = <int>(half.echoes * share + 0.5)
    half.variance[0], half.variance[1] = 1 / echoes.by_bearing**2, 1 / echoes.by_delay**2
    half.halved, half.flash_variance = True, -1


cdef int find_clusters(Echoes* echoes, float sigma_deg, float sigma_us, Cluster* clusters) noexcept nogil:
    """Return how many there are. There must be room for twice SEEDS."""
    cdef Sums sums[SEEDS]
    cdef Cluster* cluster
    cdef Py_ssize_t i
    cdef int peaks, used, own, burst, count = 0
    echoes.by_bearing, echoes.by_delay = 1 / sigma_deg, 1 / sigma_us
    used = peaks = find_peaks(echoes, clusters)
    memset(sums, 0, peaks * sizeof(Sums))
    memset(echoes.last_owners, -1, echoes.bursts * sizeof(int32_t))
    for i in range(echoes.count):
        own, burst = echoes.owners[i], echoes.burst[i]
        if own >= 0:
            cluster = clusters + own
            add(sums + own, turn(echoes.bearing_deg[i] - cluster.mean[0]), echoes.delay_us[i] - cluster.mean[1])
            if cluster.echoes == 0 or echoes.pa_dbm[i] > sums[own].peak_dbm:
                sums[own].peak_dbm, sums[own].peak_s = echoes.pa_dbm[i], echoes.burst_time_s[burst]
            cluster.echoes += 1
            cluster.time_s += echoes.burst_time_s[burst]
            sums[own].doubles += echoes.last_owners[burst] == own
            echoes.last_owners[burst] = own
    for i in range(echoes.count if echoes.flash_s > 0 else 0):
        if echoes.owners[i] >= 0:
            weigh(sums + echoes.owners[i], echoes.pa_dbm[i], echoes.burst_time_s[echoes.burst[i]], echoes.flash_s)
    for own in range(peaks):
        time_flash(clusters + own, sums + own)
        settle(clusters + own, sums + own)
        # One scatterer gives one echo of a transmission, however noisy. So two from the same show two.
        if 12 * sums[own].doubles > clusters[own].echoes + 48:
            used += halve(echoes, own, clusters + own, clusters + used)
    for own in range(used):
        clusters[own].background = background(echoes, clusters, used, clusters + own)
    for own in range(used):
        clusters[count] = clusters[own]
        count += clusters[own].echoes > 0
    return count


cdef void make_room(Echoes* echoes, Py_ssize_t count, Py_ssize_t bursts, list owner) except *:
    echoes.owners = <int32_t*>scratch(owner, count, sizeof(int32_t))
    echoes.nearest = <float*>scratch(owner, count, sizeof(float))
    echoes.last_owners = <int32_t*>scratch(owner, bursts, sizeof(int32_t))


def clusters_of(bearing_deg, delay_us, pa_dbm, burst, burst_time_s, double flash_s, float sigma_deg, float sigma_us):
    """CLUSTER records for the columns of `Echoes`: one search, by itself."""
    if not (len(bearing_deg) == len(delay_us) == len(pa_dbm) == len(burst) and sigma_deg > 0 and sigma_us > 0):
        raise SkerryError("the columns must be equally long, and the sigmas positive")
    if np.any((burst < 0) | (burst >= len(burst_time_s))):
        raise SkerryError("an echo's burst has no time")
    cdef Echoes echoes
    memory, found = [], np.empty(2 * SEEDS, CLUSTER)
    echoes.count, echoes.bursts, echoes.flash_s = len(burst), len(burst_time_s), flash_s
    echoes.bearing_deg = <float*>records(bearing_deg, np.float32)
    echoes.delay_us = <float*>records(delay_us, np.float32)
    echoes.pa_dbm = <float*>records(pa_dbm, np.float32)
    echoes.burst = <int32_t*>records(burst, np.int32)
    echoes.burst_time_s = <double*>records(burst_time_s, np.float64)
    make_room(&echoes, echoes.count, echoes.bursts, memory)
    return found[:find_clusters(&echoes, sigma_deg, sigma_us, <Cluster*>records(found, CLUSTER))]


cdef inline void add(Sums* sums, double across, double along) noexcept nogil:
    sums.offsets[0] += across
    sums.offsets[1] += along
    sums.squares[0] += across * across
    sums.squares[1] += along * along


cdef inline void settle(Cluster* cluster, const Sums* sums) noexcept nogil:
    """Move a cluster from its peak to its mean."""
    cdef double count = max(cluster.echoes, 1), offset
    cdef int axis
    cluster.time_s /= count
    for axis in range(2):
        offset = sums.offsets[axis] / count
        cluster.mean[axis] += offset
        cluster.variance[axis] = max(sums.squares[axis] - count * offset * offset, 0) / max(count - 1, 1)


cdef inline void weigh(Sums* sums, double pa_dbm, double time_s, double flash_s) noexcept nogil:
    cdef double weight = max(pa_dbm - sums.peak_dbm + BEAM_DB, 0), after_s = time_s - sums.peak_s
    if abs(after_s) > flash_s:
        sums.weight_elsewhere += weight
    elif weight > 0:
        sums.weight += weight
        sums.moment += weight * after_s
        sums.inertia += weight * after_s * after_s
        sums.in_flash += 1


cdef inline void time_flash(Cluster* cluster, const Sums* sums) noexcept nogil:
    cdef double after_s
    cluster.flash_variance = -1
    if sums.in_flash > 1 and sums.weight > ONE_FLASH * (sums.weight + sums.weight_elsewhere):
        after_s = sums.moment / sums.weight
        cluster.flash_s = sums.peak_s + after_s
        # Evenly spaced pulses find the middle better than as many drawn at random would.
        cluster.flash_variance = max(sums.inertia / sums.weight - after_s * after_s, 0) / (2 * (sums.in_flash - 1))

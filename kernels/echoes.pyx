"""Finds the places where one radar's echoes gather, in delay and bearing."""

import numpy as np

from libc.math cimport fabsf
from libc.stdint cimport int32_t
from libc.string cimport memset

CLUSTER = np.dtype([
    ("echoes", "f8"), ("background", "f8"), ("time_s", "f8"), ("mean", "f8", 2), ("variance", "f8", 2)
])

cdef packed struct Cluster:   # CLUSTER. The pairs are bearing and delay.
    double echoes, background, time_s
    double mean[2]
    double variance[2]

cdef enum:
    SEEDS = 512    # tried at most, which bounds the work on a stream of nonsense
    STRIPS = 32    # of delay, on which the background is counted

# In sigmas: the window that climbs to a peak, the least distance between two peaks, and the reach of one.
cdef float WINDOW = 2, APART = 2, REACH = 4

cdef struct Echoes:
    Py_ssize_t count
    const float* bearing_deg
    const float* delay_us
    float by_bearing, by_delay   # 1 / sigma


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


cdef float background(const Echoes* echoes, const int32_t* owners, const Cluster* clusters, int own) noexcept nogil:
    """How many echoes chance would put in a cluster: those on its bearing at other delays, less any peaks."""
    cdef int counts[STRIPS]
    cdef float strip_us = 2 * REACH / echoes.by_delay, start_us = clusters[own].mean[1] - STRIPS // 2 * strip_us
    cdef Py_ssize_t i = first_from(echoes, start_us), end = first_from(echoes, start_us + STRIPS * strip_us)
    cdef Py_ssize_t stride = 1 + (end - i) // 256
    cdef int filled = 0, total = 0, strips = STRIPS - <int>max(-start_us / strip_us, <float>0), strip
    memset(counts, 0, sizeof(counts))
    while i < end:
        if owners[i] != own and fabsf(turn(echoes.bearing_deg[i] - clusters[own].mean[0])) * echoes.by_bearing < REACH:
            counts[min(max(<int>((echoes.delay_us[i] - start_us) / strip_us), 0), STRIPS - 1)] += 1
        i += stride
    for strip in range(STRIPS):
        filled += counts[strip] > 0
    for strip in range(STRIPS):   # Chance spreads echoes over many strips. A few full ones are other scatterers.
        total += counts[strip] if 2 * filled > strips else min(counts[strip], 1)
    return <float>total * stride / max(strips, 1) if filled > 3 else 0


def find_clusters(
    const float[::1] bearing_deg, const float[::1] delay_us, const float[::1] time_s, float sigma_deg, float sigma_us
):
    """CLUSTER records for echoes that are in order of delay, with bearings from -180 to 180."""
    cdef Py_ssize_t count = len(delay_us), i, seed, step
    if not (len(bearing_deg) == len(time_s) == count and sigma_deg > 0 and sigma_us > 0):
        raise ValueError("the columns must be equally long, and the sigmas positive")
    found = np.zeros(SEEDS, CLUSTER)
    if count == 0:
        return found[:0]
    cdef unsigned char[::1] memory = found.view(np.uint8)
    cdef Cluster* clusters = <Cluster*>&memory[0]
    cdef int32_t[::1] owners = np.full(count, -1, np.int32)
    cdef float[::1] nearest = np.full(count, REACH * REACH, np.float32)
    cdef Echoes echoes = Echoes(count, &bearing_deg[0], &delay_us[0], 1 / sigma_deg, 1 / sigma_us)
    cdef float peaks[SEEDS][2]
    cdef float bearing, delay, distance
    cdef int used = 0, tried = 0, own
    with nogil:
        for step in range(count):
            seed = step * 1_000_003 % count   # A prime stride scatters the seeds, so large clusters come first.
            if owners[seed] >= 0 and (nearest[seed] < 9 or tried > 64):
                continue
            if tried == SEEDS:
                break
            tried += 1
            bearing, delay = bearing_deg[seed], delay_us[seed]
            climb(&echoes, &bearing, &delay)
            for own in range(used):
                if squared_sigmas(&echoes, bearing - peaks[own][0], delay - peaks[own][1]) < APART * APART:
                    break
            else:
                peaks[used][0], peaks[used][1] = bearing, delay
                for i in range(first_from(&echoes, delay - REACH * sigma_us), first_from(&echoes, delay + REACH * sigma_us)):
                    distance = squared_sigmas(&echoes, bearing_deg[i] - bearing, delay_us[i] - delay)
                    if distance < nearest[i]:
                        nearest[i], owners[i] = distance, used
                used += 1
        for i in range(count):
            own = owners[i]
            if own >= 0:
                add(clusters + own, turn(bearing_deg[i] - peaks[own][0]), delay_us[i] - peaks[own][1], time_s[i])
        for own in range(used):
            settle(clusters + own, peaks[own])
            clusters[own].background = background(&echoes, &owners[0], clusters, own)
    return found[:used][found["echoes"][:used] > 0]


cdef inline void add(Cluster* cluster, double across, double along, double time_s) noexcept nogil:
    cluster.echoes += 1
    cluster.time_s += time_s
    cluster.mean[0] += across
    cluster.mean[1] += along
    cluster.variance[0] += across * across
    cluster.variance[1] += along * along


cdef inline void settle(Cluster* cluster, const float* peak) noexcept nogil:
    """Turn sums about the peak into means and variances."""
    cdef double count = max(cluster.echoes, 1), offset
    cdef int axis
    cluster.time_s /= count
    for axis in range(2):
        offset = cluster.mean[axis] / count
        cluster.mean[axis] = peak[axis] + offset
        cluster.variance[axis] = max(cluster.variance[axis] - count * offset * offset, 0) / max(count - 1, 1)

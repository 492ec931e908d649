"""Turns one look at a radar into plots: where its echoes gather, and when the beam lit them.

bearings.pxi picks the direct pulses, timing.pxi gives each echo its delay, and clusters.pxi finds where they gather.
"""

import numpy as np

from libc.math cimport exp, log, sqrt

include "../memory.pxi"
include "../ranks.pxi"
include "../angles.pxi"
include "labelled.pxi"
include "plot.pxi"
include "bearings.pxi"
include "timing.pxi"
include "clusters.pxi"

cdef double LEAST_SIGMA_US = 0.02
cdef double[2] NEIGHBOURS = [0.01, 0.03]   # Sigmas by which other echoes pull a cluster's mean, or the direct pulse's.
cdef double FLASH_DEG = 8   # A flash lies within this of its strongest echo.
# A flash is whole if this share of the direct pulses is heard so far to each side.
cdef double WHOLE_SIDE = 0.7, SIDE_DEG = 2.5
cdef Py_ssize_t RUN = 12   # Direct pulses, which are a whole number of frames, by which their rate is found.
# One sigma of a lag, in degrees for each radian of it: from yaw, which changes, and from uneven turning, which stays.
cdef double YAW_DEG = 0.22, WOBBLE_DEG = 0.13
cdef double LEAST_LAG_DEG = 0.02
# Over its echoes, one sigma of a flash's middle: two or three may be from anywhere in the beam.
cdef double STRAY_DEG = 0.8

cdef struct Sigma:   # Of one echo's bearing and delay: what the receiver can tell apart.
    double deg, us

cdef struct Look:
    Train train
    Sigma earlier             # Of this radar's last look, or 0.
    double pass_s, period_s   # When the beam was on the receiver, from the first pulse. With no period, it was not.
    Echo* timed
    Keyed* order
    Echoes echoes
    Cluster* clusters
    int cluster_count
    # What is found.
    Plot* plots
    Sigma sigma
    double step_error_deg, swing_deg_s


def find_plots(pulses, earlier, turn):
    """The fields of `Plots` for one radar's LABELLED pulses, or None if the direct pulse is heard too little.

    `earlier` is the sigma of its last plots, and `turn` the time of its beam's pass and its period. Both may be None.
    """
    cdef Look look
    cdef int count
    memory = []
    look.train = train_of(pulses, memory)
    if look.train.count < FEWEST_DIRECT:
        return None
    cdef double start_s = look.train.pulses.toa_ns / 1e9
    look.earlier.deg, look.earlier.us = earlier or (0, 0)
    look.pass_s, look.period_s = turn or (0, 0)
    look.pass_s -= start_s
    make_room_for_look(&look, memory)
    with nogil:
        count = plot_look(&look)
    if not count:
        return None
    plots = np.empty(count, PLOT)
    cdef Plot* plot = <Plot*>memcpy(records(plots, PLOT), look.plots, count * sizeof(Plot))
    for i in range(count):
        plot[i].time_s += start_s
    return plots, (look.sigma.deg, look.sigma.us), look.step_error_deg, look.swing_deg_s


cdef void make_room_for_look(Look* look, list owner) except *:
    cdef Py_ssize_t heard = look.train.heard, direct = look.train.count
    look.timed = <Echo*>scratch(owner, heard, sizeof(Echo))
    look.order = <Keyed*>scratch(owner, 2 * max(heard, 2 * SEEDS), sizeof(Keyed))
    look.clusters = <Cluster*>scratch(owner, 2 * SEEDS, sizeof(Cluster))
    look.plots = <Plot*>scratch(owner, MAX_PLOTS, sizeof(Plot))
    look.echoes.bearing_deg = <float*>scratch(owner, heard, sizeof(float))
    look.echoes.delay_us = <float*>scratch(owner, heard, sizeof(float))
    look.echoes.pa_dbm = <float*>scratch(owner, heard, sizeof(float))
    look.echoes.burst = <int32_t*>scratch(owner, heard, sizeof(int32_t))
    look.echoes.burst_time_s = <double*>scratch(owner, direct, sizeof(double))
    make_room(&look.echoes, heard, direct, owner)


cdef int plot_look(Look* look) noexcept nogil:
    """Return how many plots there are. The direct path is first, and then come the strongest."""
    cdef Train* train = &look.train
    cdef double step_deg = bearing_step(train), bearing_deg, sigma_deg, widest_us = WIDEST_SIGMA_US
    bearing_deg, sigma_deg = direct_bearing(train)
    sigma_deg = blended(sigma_deg, train.count, look.earlier.deg)
    if step_deg != NO_BEARINGS:
        sigma_deg = max(sigma_deg, 0.6 * step_deg)
    keep_on_bearing(train, bearing_deg, 3.5 * sigma_deg)
    look.echoes.count = time_echoes(train, look.timed) if train.count >= FEWEST_DIRECT else -1
    if look.echoes.count < 0:
        return 0
    # A coarse clock puts one scatterer's echoes on two neighbouring ticks.
    cdef double tick_us = clock_tick_us(train)
    if look.period_s:
        widest_us = widest_sigma_us(train, look.timed, look.echoes.count)
        widest_us += 2 * tick_us
    list_by_delay(look)
    gather(look, Sigma(sigma_deg, max(LEAST_SIGMA_US, tick_us / 2)), widest_us)
    cdef Cluster direct = direct_path(look, bearing_deg)
    look.step_error_deg = step_error_deg(look, step_deg, sqrt(direct.variance[BEARING]))
    look.plots[0] = plot_of(&direct, look.sigma)
    return 1 + plot_strongest(look, look.plots + 1)


cdef void list_by_delay(Look* look) noexcept nogil:
    cdef const Train* train = &look.train
    cdef Echoes* echoes = &look.echoes
    cdef Py_ssize_t i
    cdef Echo echo
    for i in range(echoes.count):
        look.order[i] = Keyed(<uint32_t>min(delay_ns(train, look.timed[i]), 4e9), i)
    cdef const Keyed* order = sort_keyed(look.order, echoes.count)
    for i in range(echoes.count):
        echo = look.timed[order[i].row]
        echoes.bearing_deg[i], echoes.delay_us[i] = turn_deg(train.pulses[echo.row].doa_deg), order[i].key / 1e3
        echoes.pa_dbm[i], echoes.burst[i] = train.pulses[echo.row].pa_dbm, echo.parent
    for i in range(train.count):
        echoes.burst_time_s[i] = seconds_in(train, train.direct[i])
    echoes.bursts, echoes.flash_s = train.count, look.period_s * FLASH_DEG / 360


cdef void gather(Look* look, Sigma least, double widest_us) noexcept nogil:
    """Cluster with a guess at the receiver's errors, and again until the clusters bear the guess out.

    Too narrow a guess cuts clusters into pieces that seem to confirm it, so a new search starts wide.
    """
    cdef Sigma widest = Sigma(least.deg, max(widest_us, least.us)), guess, found
    cdef Sigma earlier = Sigma(look.earlier.deg, min(look.earlier.us, widest.us))
    cdef double echoes
    cdef int attempt
    look.sigma = at_least(earlier, least) if earlier.deg else widest
    for attempt in range(6):
        guess = look.sigma
        look.cluster_count = find_clusters(&look.echoes, guess.deg, guess.us, look.clusters)
        echoes = full_echoes(look)
        if not echoes:
            return
        found.deg = blended(typical_sigma(look, BEARING), echoes, earlier.deg)
        found.us = blended(typical_sigma(look, DELAY), echoes, earlier.us)
        look.sigma = at_least(found, least)
        if fabs(log(look.sigma.deg / guess.deg)) < 0.2 and fabs(log(look.sigma.us / guess.us)) < 0.2:
            return
        if attempt == 0 and earlier.deg:
            look.sigma = widest


cdef inline Sigma at_least(Sigma sigma, Sigma least) noexcept nogil:
    return Sigma(max(sigma.deg, least.deg), max(sigma.us, least.us))


cdef double blended(double sigma, double count, double earlier) noexcept nogil:
    """A sigma from a few pulses may be far too small. It leans on the earlier one, or else on twice itself."""
    cdef double lean = 1 / (1 + square(count / 16))
    return sqrt((1 - lean) * square(sigma) + lean * square(earlier if earlier else 2 * sigma))


cdef inline bint is_full(const Cluster* cluster) noexcept nogil:
    """Whether it says how far one scatterer's echoes spread."""
    return cluster.echoes >= 5 + 4 * cluster.background and not cluster.halved


cdef double full_echoes(const Look* look) noexcept nogil:
    cdef double echoes = 0
    cdef int i
    for i in range(look.cluster_count):
        echoes += look.clusters[i].echoes * is_full(look.clusters + i)
    return echoes


cdef double typical_sigma(Look* look, int axis) noexcept nogil:
    """A low quantile of the full clusters, weighed by echoes, because some are two scatterers. 0 if none is full."""
    cdef double wanted = 0.3 * full_echoes(look), echoes = 0
    cdef int count = 0, i
    for i in range(look.cluster_count):
        look.order[count] = Keyed(key_of(likely_variance(look.clusters + i, axis)), i)
        count += is_full(look.clusters + i)
    cdef const Keyed* order = sort_keyed(look.order, count)
    for i in range(count):
        echoes += look.clusters[order[i].row].echoes
        if echoes >= wanted:
            return sqrt(likely_variance(look.clusters + order[i].row, axis))
    return 0


cdef inline double likely_variance(const Cluster* cluster, int axis) noexcept nogil:
    """Chance makes small clusters tighter."""
    return cluster.variance[axis] * (1 + 0.6 * sqrt(2 / cluster.echoes))


cdef double step_error_deg(Look* look, double step_deg, double direct_sigma_deg) noexcept nogil:
    """Noise smooths steps away. A source in the middle of a step shows how much noise there is."""
    if step_deg == 0 or step_deg == NO_BEARINGS:
        return INFINITY if step_deg else 0
    return step_deg / sqrt(12) * exp(-5.5 * min(direct_sigma_deg, typical_sigma(look, BEARING)) / step_deg)


cdef Cluster direct_path(Look* look, double bearing_deg) noexcept nogil:
    """The direct pulses as a cluster. This also finds how fast their bearing swings."""
    cdef const Train* train = &look.train
    cdef double offs = 0, off_squares = 0, times = 0, time_squares = 0, products = 0, off_deg, time_s
    cdef Cluster direct
    cdef Py_ssize_t i
    for i in range(train.count):
        off_deg, time_s = turn_deg(direct_at(train, i).doa_deg - bearing_deg), look.echoes.burst_time_s[i]
        offs, off_squares = offs + off_deg, off_squares + square(off_deg)
        times, time_squares, products = times + time_s, time_squares + square(time_s), products + time_s * off_deg
    off_deg, time_s = offs / train.count, times / train.count
    look.swing_deg_s = (products - time_s * offs) / (time_squares - time_s * times + 1)
    memset(&direct, 0, sizeof(Cluster))
    direct.echoes, direct.time_s, direct.mean[BEARING] = train.count, time_s, bearing_deg + off_deg
    direct.variance[BEARING] = max(off_squares / train.count - square(off_deg), 0)
    return direct


cdef int plot_strongest(Look* look, Plot* plots) noexcept nogil:
    cdef int count = min(look.cluster_count, MAX_PLOTS - 1), i
    cdef double direct_per_s = direct_rate(look) if look.period_s and count else 0
    cdef const Cluster* cluster
    for i in range(look.cluster_count):
        look.order[i] = Keyed(~<uint32_t>look.clusters[i].echoes, i)
    cdef const Keyed* order = sort_keyed(look.order, look.cluster_count)
    for i in range(count):
        cluster = look.clusters + order[i].row
        plots[i] = plot_of(cluster, look.sigma)
        # The direct pulse cuts short a cluster that is close behind it.
        plots[i].blur[DELAY] += square(look.sigma.us) * exp(-cluster.mean[DELAY] / look.sigma.us)
        if look.period_s and cluster.flash_variance >= 0:
            add_lag(look, cluster, direct_per_s, plots + i)
    return count


cdef Plot plot_of(const Cluster* cluster, Sigma sigmas) noexcept nogil:
    """With no lag."""
    cdef Plot plot
    cdef double sigma, excess
    cdef int axis
    for axis in range(2):
        sigma = sigmas.deg if axis == BEARING else sigmas.us
        # More echoes do not help where a cluster is too wide to be one scatterer.
        excess = max(cluster.variance[axis] - square(sigma) * (1 + 3 * sqrt(2 / cluster.echoes)), 0)
        plot.value[axis] = cluster.mean[axis]
        plot.variance[axis] = square(sigma) / cluster.echoes * (1 + 3 * cluster.halved)
        plot.blur[axis] = excess + square(NEIGHBOURS[axis] * sigma) + cluster.halved * square(0.1 * sigma)
    plot.value[LAG], plot.variance[LAG], plot.blur[LAG] = 0, UNKNOWN, 0
    plot.time_s, plot.echoes, plot.background = cluster.time_s, cluster.echoes, cluster.background
    return plot


cdef double direct_rate(Look* look) noexcept nogil:
    """The direct pulses of a second, while they are heard well."""
    cdef Train* train = &look.train
    cdef Py_ssize_t run = min(RUN, train.count - 1), i
    for i in range(train.count - run):
        train.values[i] = look.echoes.burst_time_s[i + run] - look.echoes.burst_time_s[i]
    return run / max(quantile(train.values, train.count - run, 0.3, train.values), 1e-6)


cdef void add_lag(const Look* look, const Cluster* cluster, double direct_per_s, Plot* plot) noexcept nogil:
    cdef double degrees_s = 360 / look.period_s, side_s = SIDE_DEG / degrees_s
    cdef double lag_deg = (cluster.flash_s - look.pass_s) * degrees_s, radians = min(fabs(lag_deg) * DEGREE, 2)
    # Only echoes whose direct pulses were heard are timed. Where those fade, or the look ends, a flash is cut short.
    cdef Py_ssize_t start = count_before(look.echoes.burst_time_s, look.train.count, cluster.flash_s - side_s)
    cdef Py_ssize_t middle = count_before(look.echoes.burst_time_s, look.train.count, cluster.flash_s)
    cdef Py_ssize_t end = count_before(look.echoes.burst_time_s, look.train.count, cluster.flash_s + side_s)
    cdef double heard_share = (min(middle - start, end - middle) + 1) / (direct_per_s * side_s)
    cdef double lasting = square(LEAST_LAG_DEG) + square(SIDE_DEG * max(WHOLE_SIDE - heard_share, 0))
    cdef double passing = cluster.flash_variance * square(degrees_s) + square(STRAY_DEG / cluster.echoes)
    plot.value[LAG] = lag_deg
    plot.variance[LAG] = lasting + passing + square(YAW_DEG * radians)
    plot.blur[LAG] = lasting + square(WOBBLE_DEG * radians)

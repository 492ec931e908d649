"""Turns about a second of one radar's pulses into plots: bearings and delays at which its echoes gather."""

from typing import NamedTuple

import numpy as np

from skerry.edge.radar.geometry import turn
from skerry.kernels.arrays import Array
from skerry.kernels.echoes import CLUSTER, find_clusters

SURE = 0.7  # The probability from which a direct pulse may time the echoes that follow it.
FEWEST_DIRECT = 6
MAX_PLOTS = 96
# Pairs are bearing in degrees and delay in microseconds, here and in the tracks.
LEAST_SIGMA = np.array([0.05, 0.02])
FIRST_SIGMA_US = 0.3


class Plots(NamedTuple):
    clusters: Array  # CLUSTER records, with the variances of their means. The first is the direct path.
    sigma: Array  # Of one echo: what the receiver can tell apart.


def make_plots(toa_ns: Array, doa_deg: Array, p_direct: Array, sigma_us: float = FIRST_SIGMA_US) -> Plots | None:
    """None if the direct pulse is heard too little. Times in the plots count from `toa_ns` 0."""
    direct = np.flatnonzero(p_direct >= SURE)
    if len(direct) < FEWEST_DIRECT:
        return None
    bearing_deg, sigma_deg = _direct_bearing(doa_deg[direct[:: len(direct) // 256 + 1]])
    off_deg = turn(doa_deg[direct] - bearing_deg)
    on_bearing = np.abs(off_deg) < 3.5 * sigma_deg
    direct, off_deg = direct[on_bearing], off_deg[on_bearing]
    intervals_ns = np.diff(toa_ns[direct])
    if len(intervals_ns) < FEWEST_DIRECT - 1:
        return None
    # An echo from the radar's own bearing can pass for direct, but it comes far too soon after the real one.
    too_soon = intervals_ns <= _quantile(intervals_ns, 0.75) // 5
    if too_soon.all():
        return None
    kept = np.append(True, ~too_soon)
    direct, off_deg = direct[kept], off_deg[kept]

    # Each pulse is timed from the last direct one. A delay as long as a PRI means that its own was lost.
    after = slice(direct[0], None)
    delay_ns = toa_ns[after] - np.repeat(toa_ns[direct], np.diff(direct, append=len(toa_ns)))
    echoes = np.flatnonzero((delay_ns > 0) & (delay_ns < 0.9 * intervals_ns[~too_soon].min()))
    echoes = np.sort(delay_ns[echoes] << 20 | echoes) & 0xFFFFF
    columns = turn(doa_deg[after][echoes]), delay_ns[echoes] / 1e3, toa_ns[after][echoes] / 1e9
    tick_us = np.gcd.reduce(np.concatenate([[1000], intervals_ns[:32], delay_ns[:32]])) / 1e3
    least = np.array([sigma_deg, max(LEAST_SIGMA[1], tick_us / 2)])
    clusters, sigma = _gather([column.astype(np.float32) for column in columns], least, sigma_us)

    line = np.zeros(1, CLUSTER)
    line[0] = len(direct), 0, toa_ns[direct].mean() / 1e9, (bearing_deg + off_deg.mean(), 0), (off_deg.var(), 0)
    clusters = np.concatenate([line, clusters[np.argsort(-clusters["echoes"], kind="stable")[:MAX_PLOTS]]])
    # A cluster that is wider than chance allows may be two scatterers. More echoes will not narrow that.
    echoes = clusters["echoes"][:, None]
    excess = np.maximum(clusters["variance"] - sigma**2 * (1 + 4 * np.sqrt(2 / echoes)), 0)
    clusters["variance"] = sigma**2 / echoes + excess
    return Plots(clusters, sigma)


def _direct_bearing(doa_deg: Array) -> tuple[float, float]:
    """The median and a sigma to match, which a few wrong labels do not move."""
    radians = np.radians(doa_deg)
    mean_deg = np.degrees(np.arctan2(np.sin(radians).sum(), np.cos(radians).sum()))
    off_deg = turn(doa_deg - mean_deg)
    median_deg = _quantile(off_deg, 0.5)
    sigma_deg = _quantile(np.abs(off_deg - median_deg), 0.68)
    return float(mean_deg + median_deg), max(float(sigma_deg), LEAST_SIGMA[0])


def _gather(columns: list[Array], least: Array, sigma_us: float) -> tuple[Array, Array]:
    """Cluster with a guess at the receiver's errors, and again until the clusters bear the guess out."""
    sigma = np.maximum([0, sigma_us], least)
    for _ in range(5):
        clusters = find_clusters(*columns, *sigma)  # type: ignore[call-arg]
        full = clusters[clusters["echoes"] >= 5 + 4 * clusters["background"]]
        if not len(full):
            break
        guess, sigma = sigma, np.maximum(_typical_sigma(full), least)
        if (np.abs(np.log(sigma / guess)) < 0.2).all():
            break
    return clusters, sigma


def _typical_sigma(clusters: Array) -> Array:
    """The median, with each cluster weighed by its echoes."""
    order = np.argsort(clusters["variance"], axis=0)
    weights = np.cumsum(clusters["echoes"][order], axis=0)
    middle = order[np.argmax(2 * weights >= weights[-1], axis=0), [0, 1]]
    return np.asarray(np.sqrt(clusters["variance"][middle, [0, 1]]))


def _quantile(values: Array, share: float) -> Array:
    rank = int(share * len(values))
    return np.asarray(np.partition(values, rank)[rank])

"""Decides what carries a radar, and how far the receiver's bearings are out.

Each site or AIS ship near the radar's bearing is weighed against the chance that the radar is on none of them. The
evidence is the range from its beam, and whether its echoes then land on AIS ships. A bearing alone is never enough.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skerry.edge.tracking.sites import HULL_M, Site
from skerry.kernels.angles import turn_deg
from skerry.kernels.arrays import Array
from skerry.kernels.radar.echoes import BEARING
from skerry.kernels.tracking.scatterers import landing

UNKNOWN_BIAS_DEG = 2.9  # One sigma of a mounting or compass error of up to 5 degrees.
WIDEST_DEG = 8
REMOUNTED = 0.02  # The chance that what has been learnt of the bias no longer holds.
MOST_SITES = 16
USUAL_RANGES_M = np.geomspace(1000, 40_000, 24)  # Where a radar is, for all that is known without its beam.
QUANTILES = np.array([-1.47, -0.79, -0.37, 0, 0.37, 0.79, 1.47])  # Seven equally likely sigmas.
MAST_M = 30  # One sigma of the way from a ship's AIS antenna to its radar.
UNLISTED = 0.3  # The share of radars that are on nothing known.
SURE = 0.9
CONFIRMED = 3  # How much likelier the range must make a site than its bearing alone does.
LOYALTY = 20  # The same, for a site that has been confirmed before.
MATCH_DEG = 3, 6  # A given position is looked for in the narrower angle first.
CONTRADICTS_SIGMAS, ROUGH_SHARE = 4, 0.03  # A range further out than these two is another radar's.


class Range(NamedTuple):
    """Of a radar, as the flashes of its beam show it."""

    range_m: float
    sigma_m: float
    opening_mps: float
    opening_sigma_mps: float
    scatterers: int  # That agree on it.
    ripple_deg: float  # One sigma of the error in differences of bearings, as their disagreement shows.
    time_s: float

    def at(self, time_s: float) -> "Range":
        step_s = time_s - self.time_s
        sigma_m = math.hypot(self.sigma_m, step_s * self.opening_sigma_mps)
        return self._replace(range_m=self.range_m + step_s * self.opening_mps, sigma_m=sigma_m, time_s=time_s)


class Bias(NamedTuple):
    """What the receiver's bearings read above true."""

    deg: float = 0
    sigma_deg: float = UNKNOWN_BIAS_DEG


class Platform(NamedTuple):
    site: Site | None
    bias: Bias  # On this radar's bearing.


def find_carrier(
    tracks: Array,
    believed: Array,
    ranged: Range | None,
    sites: Sequence[Site],
    vessels: Sequence[Site],
    known: Bias,
    before: Site | None,
) -> Platform:
    """`known` is what the bias is thought to be on this bearing, and `before` what last carried the radar."""
    bearing_deg, sigma_deg = tracks["value"].item(0, BEARING), math.sqrt(tracks["variance"].item(0, BEARING))
    reach_deg = WIDEST_DEG + 2 * max(known.sigma_deg - UNKNOWN_BIAS_DEG, 0) + 3 * sigma_deg
    near = [(float(turn_deg(bearing_deg - site.bearing_deg)), site) for site in sites]
    near = [(off, site) for off, site in near if abs(off) < reach_deg and not contradicts(ranged, site)]
    near = sorted(near, key=lambda pair: abs(pair[0] - known.deg))[:MOST_SITES]
    sites_m = np.array([abs(site.position) for _, site in near])
    others_m = np.maximum(ranged.range_m + ranged.sigma_m * QUANTILES, 1) if ranged else USUAL_RANGES_M
    biases_deg = np.linspace(-reach_deg, reach_deg, 65)
    prior = (1 - REMOUNTED) * _normal(biases_deg - known.deg, known.sigma_deg)
    prior += REMOUNTED * _normal(biases_deg, reach_deg / 2)
    prior /= prior.sum()
    ships = [(abs(vessel.position), vessel.bearing_deg, HULL_M / 2 + vessel.sigma_m) for vessel in vessels]
    lands = landing(tracks, believed, np.append(sites_m, others_m), ships, biases_deg)
    elsewhere = lands[len(near) :].mean(axis=0) * prior

    odds, gains = np.zeros((2, len(near)))
    for i, (off_deg, site) in enumerate(near):
        loose_deg = math.hypot(
            sigma_deg, math.degrees((site.sigma_m + MAST_M) / sites_m[i]), biases_deg[1] - biases_deg[0]
        )
        on_bearing = 360 * _normal(biases_deg - off_deg, loose_deg)
        weight = (lands[i] * prior) @ on_bearing * _range_gain(ranged, site)
        weight *= LOYALTY if before and _same(before, site) else 1
        odds[i], gains[i] = (1 - UNLISTED) / len(sites) * weight, weight / (elsewhere @ on_bearing + 1e-300)
    if len(near) and odds.max() > SURE * (odds.sum() + UNLISTED * elsewhere.sum()) and gains[odds.argmax()] > CONFIRMED:
        off_deg, site = near[odds.argmax()]
        return Platform(site, Bias(off_deg, math.hypot(sigma_deg, math.degrees(site.sigma_m / abs(site.position)))))
    elsewhere /= elsewhere.sum()
    mean_deg = elsewhere @ biases_deg
    return Platform(None, Bias(float(mean_deg), math.sqrt(elsewhere @ (biases_deg - mean_deg) ** 2 + 0.03**2)))


def contradicts(ranged: Range | None, site: Site) -> bool:
    if ranged is None:
        return False
    sigma_m = math.hypot(ranged.sigma_m, site.sigma_m + MAST_M)
    return abs(abs(site.position) - ranged.range_m) > CONTRADICTS_SIGMAS * sigma_m + ROUGH_SHARE * abs(site.position)


def match_bearings(bearings: Mapping[int, tuple[float, float]], sites: Sequence[Site]) -> dict[int, Site]:
    """For each emitter's bearing and its sigma, the only site on that bearing, if there is just one."""
    site_deg = [site.bearing_deg for site in sites]
    matches: dict[int, tuple[Site, float]] = {}
    for emitter, (bearing_deg, sigma_deg) in bearings.items():
        offsets = [(site, abs(turn_deg(bearing_deg - deg))) for site, deg in zip(sites, site_deg, strict=True)]
        rings = ([(site, off) for site, off in offsets if off < limit + 3 * sigma_deg] for limit in MATCH_DEG)
        if len(near := next(filter(None, rings), [])) == 1:
            matches[emitter] = near[0]
    # One ship may carry two radars. But a radar that is clearly further off than another is not on it.
    return {
        emitter: site
        for emitter, (site, off) in matches.items()
        if not any(
            other is site and off - other_off > 0.5 + 3 * math.hypot(bearings[emitter][1], bearings[rival][1])
            for rival, (other, other_off) in matches.items()
        )
    }


def _same(one: Site, other: Site) -> bool:
    return one.mmsi == other.mmsi and (one.mmsi is not None or one.name == other.name)


def _range_gain(ranged: Range | None, site: Site) -> float:
    """How much likelier the measured range is from this site than from anywhere. Its errors have long tails."""
    if ranged is None:
        return 1
    site_m, sigma_m = abs(site.position), math.hypot(ranged.sigma_m, site.sigma_m + MAST_M)
    density = 0.375 / sigma_m * (1 + ((site_m - ranged.range_m) / sigma_m) ** 2 / 4) ** -2.5  # Student's t, of 4.
    return float(density) * site_m * math.log(USUAL_RANGES_M[-1] / USUAL_RANGES_M[0])


def _normal(offset: Array, sigma: Array | float) -> Array:
    return np.asarray(np.exp(-0.5 * (offset / sigma) ** 2) / (sigma * math.sqrt(2 * math.pi)))

"""Says of each radar where it is, what it sends, and whose it is."""

import cmath
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from skerry.edge.reports import Emitter
from skerry.edge.tracking import dark
from skerry.edge.tracking.carriers import contradicts, match_bearings
from skerry.edge.tracking.contacts import STILL_EVERY_S
from skerry.edge.tracking.dark import Things
from skerry.edge.tracking.ellipse import SIGMAS_95, Ellipse
from skerry.edge.tracking.geodesy import KNOT_MPS, to_global
from skerry.edge.tracking.memory import FIXED_RADAR_S, SiteMemory
from skerry.edge.tracking.radars import Baseline, TrackedRadar
from skerry.edge.tracking.surroundings import Situation
from skerry.kernels.angles import bearing_of, rounded_bearing
from skerry.kernels.arrays import Array
from skerry.kernels.radar.echoes import BEARING
from skerry.kernels.tracking.scatterers import LEAST_SIGMA

FEWEST_SCATTERERS = 3  # That agree on its range, before a radar can be dark.
FEWEST_TURNS = 3
ROUGH_SHARE = 0.015  # Of a range: what an error of bearing that no scatterer shows may add to it.
SHORE_M, SHORE = 1000, 3  # A radar that is not seen to move, with so many still things so near, may be ashore.


def lend_positions(radars: Mapping[int, TrackedRadar], situation: Situation, bias_deg: float) -> None:
    """Where nothing has been shown to carry a radar, it may yet be where the user said that one is."""
    given = [site for site in situation.sites if site.mmsi is None]
    bearings = {
        emitter: (
            radar.now["value"][0, BEARING] - bias_deg,
            radar.now["variance"][0, BEARING] ** 0.5 + radar.echoes.sigma[BEARING] / 6,
        )
        for emitter, radar in radars.items()
        if radar.has_bearings and given
    }
    matches = match_bearings(bearings, given)
    turning = [emitter for emitter, radar in radars.items() if not radar.has_bearings and radar.echoes.turns]
    if len(turning) == len(given) == 1:
        matches[turning[0]] = given[0]
    for emitter, radar in radars.items():
        site = matches.get(emitter)
        # A list of radars is a last resort, for echoes that give no range of their own.
        unwanted = site and site.is_listed and (radar.ranged or not len(radar.believed))
        radar.given = None if not site or unwanted or radar.site or contradicts(radar.ranged, site) else site


def emitter_of(
    number: int,
    radar: TrackedRadar,
    baseline: Baseline | None,
    situation: Situation,
    memory: SiteMemory,
    unmoving: Array,
    time_s: float,
    hurry: bool,
) -> Emitter:
    """`unmoving` is where the contacts lie that may be land. `hurry` is as for `dark.Movers`."""
    fields: dict[str, Any] = {"own": radar.is_own, "likely": radar.likely, "heard_s": round(radar.heard_s, 3)}
    bearing_deg = radar.now["value"][0, BEARING] - radar.bias.deg
    if signature := radar.looks.signature:
        fields |= {"rf_mhz": round(signature.rf_mhz, 1), "pw_us": round(signature.pw_us, 3)}
        fields |= {"pri_us": round(signature.pri_us, 2), "pri_pattern": signature.pri_pattern}
    if scan_s := radar.looks.scan.period_s:
        fields["scan_s"] = round(scan_s, 4)
    seems_dark = False
    if baseline:
        bearing_deg, thing = baseline.bearing_deg[0], _thing(radar, baseline, situation.velocity)
        fields["range_m"] = round(float(baseline.range_m[0]), 1)
        fields["range_error_m"] = round(2 * float(baseline.range_sigma_m[0]), 1)
        if thing.has_speed and not radar.is_own:
            fields["course_deg"] = rounded_bearing(bearing_of(thing.velocity), 1)
            fields["speed_kn"] = round(abs(thing.velocity) / KNOT_MPS, 1)
        if situation.origin:
            latitude, longitude = (round(float(degrees), 6) for degrees in to_global(situation.origin, thing.position))
            fields |= {"latitude": latitude, "longitude": longitude}
            if baseline.is_measured and not 0 <= time_s - radar.noted_s < STILL_EVERY_S and not thing.moving:
                radar.noted_s = time_s
                if SIGMAS_95 * thing.errors.major < dark.SURE_M:
                    memory.saw_still([(latitude, longitude)], STILL_EVERY_S)
        _follow_way(radar, thing)
        seems_dark = baseline.is_measured and _seems_dark(radar, thing, situation, memory, unmoving)
    radar.unexplained_s = min(radar.unexplained_s, radar.heard_s) if seems_dark else math.inf
    if seems_dark and (hurry or radar.heard_s - radar.unexplained_s >= dark.PATIENCE_S):
        fields["dark"] = True
    if site := radar.site or radar.given:
        fields |= {"site": site.name if radar.site or not site.is_listed else None, "mmsi": site.mmsi}
    if radar.is_own or fields.get("mmsi"):
        fields["dark"] = False
    return Emitter(number, round(time_s, 3), rounded_bearing(float(bearing_deg), 2), **fields)


def _thing(radar: TrackedRadar, baseline: Baseline, own_velocity: complex) -> Things:
    (range_m, opening_mps), outward = baseline.range_m, cmath.rect(1, math.radians(baseline.bearing_deg[0]))
    by_turn, direct = 1j * outward * math.radians(range_m), radar.now[0]
    (along_m, along_mps), (across_deg, across_deg_s) = baseline.range_sigma_m, baseline.bearing_sigma_deg
    if baseline.is_measured:
        along_m = math.hypot(along_m, ROUGH_SHARE * range_m)
        across_deg = math.sqrt(across_deg**2 + direct["variance"][BEARING])
        across_deg_s = math.sqrt(across_deg_s**2 + direct["rate_variance"][BEARING])
    least_m, least_mps = LEAST_SIGMA[0], LEAST_SIGMA[1] + 0.1 * abs(own_velocity)
    errors = Ellipse.along(outward * along_m, by_turn * across_deg).widened(least_m)
    speed_errors = Ellipse.along(outward * along_mps, by_turn * across_deg_s).widened(least_mps)
    velocity = outward * opening_mps + by_turn * baseline.bearing_deg[1] + own_velocity
    return Things(range_m * outward, errors, velocity, speed_errors)


def _follow_way(radar: TrackedRadar, thing: Things) -> None:
    """A radar ashore will seem to move now and then, so only an unbroken run counts."""
    step_s, radar.followed_s = min(dark.UNSEEN_S, radar.heard_s - radar.followed_s), radar.heard_s
    if abs(radar.way) < dark.RUN_M:
        radar.way = radar.way + thing.velocity * step_s if thing.has_speed else 0j


def _seems_dark(radar: TrackedRadar, thing: Things, situation: Situation, memory: SiteMemory, unmoving: Array) -> bool:
    is_sure = radar.ranged and radar.ranged.scatterers >= FEWEST_SCATTERERS and radar.echoes.turns >= FEWEST_TURNS
    if not is_sure or radar.may_be_mixed or radar.is_own is not False or not dark.is_overdue(thing, situation):
        return False
    known = [*situation.vessels, *(site for site in situation.sites if site.mmsi is None)]
    if (thing.squared_sigmas(known) < dark.FITS_SIGMAS**2).any():
        return False
    if any(vessel.mmsi == radar.likely for vessel in situation.vessels):
        return False  # The ship that last had such a radar is on its bearing, so the range may be wrong.
    return thing.has_speed or abs(radar.way) > dark.RUN_M or not _may_be_ashore(thing, situation, memory, unmoving)


def _may_be_ashore(thing: Things, situation: Situation, memory: SiteMemory, unmoving: Array) -> bool:
    """A radar ashore may light little of its own coast, so what other radars have shown of it counts too."""
    if np.count_nonzero(np.abs(unmoving - thing.position) < SHORE_M) >= SHORE:
        return True
    if not situation.origin:
        return False
    place = to_global(situation.origin, thing.position)
    return (
        memory.is_fixed(*place, FIXED_RADAR_S)
        or memory.fixed_around(*place, SHORE_M) >= SHORE
        or dark.is_on_land(thing, situation, SHORE_M)
    )

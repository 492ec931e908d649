"""Where echoes put their scatterers, in plain numpy, as oracles. The kernels give the reasons."""

import math
from collections import namedtuple

import numpy as np

from skerry.edge.radar.geometry import LIGHT_M_PER_US, position
from skerry.edge.tracking.ellipse import Ellipse
from skerry.edge.tracking.sites import HULL_M, SHIP_HORIZON_M
from skerry.kernels.angles import turn_deg
from skerry.kernels.radar.echoes import BEARING, DELAY, LAG, UNKNOWN
from skerry.kernels.tracking.scatterers import FIX

EchoFix = namedtuple("EchoFix", "position by_bearing by_delay by_emitter_bearing by_emitter_range")
Triangles = namedtuple("Triangles", "value errors by_radar_bearing is_echo")
MOST_ECHOES, SEA_M2 = 48, 3e6
LEAST_SIGMA = np.array([1, 0.05])
VAGUEST = 0.1
GHOST_SIGMAS, GHOST_DEG = 4.5, 1.0
HOPPING_MPS = 40
SAME_SIGMAS = 4.5
SAME_M = 25


def solve(bearing_deg, delay_us, emitter_bearing_deg, emitter_range_m):
    detour_m, angle = LIGHT_M_PER_US * delay_us, np.radians(bearing_deg - emitter_bearing_deg)
    off_baseline = 1 - np.cos(angle)
    divisor = detour_m + emitter_range_m * off_baseline
    range_m = detour_m * (detour_m / 2 + emitter_range_m) / divisor
    outward = position(1, bearing_deg)
    by_angle = -np.radians(range_m * emitter_range_m * np.sin(angle) / divisor) * outward
    return EchoFix(
        range_m * outward,
        by_bearing=by_angle + 1j * np.radians(range_m) * outward,
        by_delay=LIGHT_M_PER_US * (detour_m + emitter_range_m - range_m) / divisor * outward,
        by_emitter_bearing=-by_angle,
        by_emitter_range=(detour_m - range_m * off_baseline) / divisor * outward,
    )


def baseline_m(bearing_off_deg, lag_deg, delay_us):
    tangents = -np.tan(np.radians(bearing_off_deg) / 2) * np.tan(np.radians(lag_deg) / 2)
    return LIGHT_M_PER_US * delay_us / 2 * (1 / tangents - 1)


def triangles(direct, tracks, range_m, range_sigma_m):
    radar_m, delay_us = range_m[..., :1], tracks["value"][:, DELAY]
    heard = solve(turn_deg(tracks["value"][:, BEARING] - direct["value"][BEARING]), delay_us, 0, radar_m)
    lit = solve(180 + tracks["value"][:, LAG], delay_us, 180, radar_m)
    heard, lit = (type(fix)(*(part[..., None] for part in fix)) for fix in (heard, lit))
    lit = lit._replace(position=lit.position + radar_m[..., None], by_emitter_range=lit.by_emitter_range + 1)
    sigma = np.sqrt(np.stack([tracks["variance"], tracks["rate_variance"]], axis=-1))
    range_sigma_m = range_sigma_m[..., None, :]
    direct_variance = np.array([direct["variance"][BEARING], direct["rate_variance"][BEARING]])
    heard_variance = np.abs(heard.by_bearing) ** 2 * (sigma[:, BEARING] ** 2 + direct_variance)
    lit_variance = np.abs(lit.by_bearing * sigma[:, LAG]) ** 2
    lit_variance = lit_variance + np.abs((lit.by_emitter_range - heard.by_emitter_range) * range_sigma_m) ** 2
    has_lag = tracks["variance"][:, LAG, None] < UNKNOWN / 100
    share = has_lag * heard_variance / (heard_variance + lit_variance)
    by_bearing, by_lag = (1 - share) * heard.by_bearing, share * lit.by_bearing
    by_delay = (1 - share) * heard.by_delay + share * lit.by_delay
    by_range = (1 - share) * heard.by_emitter_range + share * lit.by_emitter_range
    rate = tracks["rate"].T[..., None]
    value = by_bearing * (rate[BEARING] - direct["rate"][BEARING]) + by_delay * rate[DELAY] + by_lag * rate[LAG]
    value += by_range * range_m[..., None, 1:]
    value[..., 0] = ((1 - share) * heard.position + share * lit.position)[..., 0]
    spread = (heard_variance + lit_variance + np.abs(heard.by_bearing * GHOST_DEG) ** 2)[..., 0]
    agree = np.abs(heard.position - lit.position)[..., 0] ** 2 < GHOST_SIGMAS**2 * spread
    errors = [
        by_bearing * sigma[:, BEARING],
        by_delay * sigma[:, DELAY],
        by_lag * sigma[:, LAG],
        by_range * range_sigma_m,
    ]
    return Triangles(value, errors, -by_bearing, agree | ~has_lag[:, 0])


def place(direct, tracks, baseline, own_mps):
    found = triangles(direct, tracks, baseline.range_m, baseline.range_sigma_m)
    at = found.value[:, :1]
    by_turn = 1j * np.radians(1) * at
    found.value[:, 1:] += by_turn * baseline.bearing_deg[1]
    direct_sigma = np.sqrt([direct["variance"][BEARING], direct["rate_variance"][BEARING]])
    by_direct = (found.by_radar_bearing + by_turn * baseline.is_measured) * direct_sigma
    north = position(1, baseline.bearing_deg[0])
    errors = Ellipse.along(*(north * error for error in found.errors), north * by_direct)
    major, range_m = errors.major, np.abs(at)
    vagueness = major[:, :1] / range_m
    swing = Ellipse.along(north * by_turn * baseline.bearing_sigma_deg)
    errors = Ellipse(errors.size + swing.size, errors.stretch + swing.stretch)
    bent = errors.major * np.maximum(vagueness, np.radians(baseline.bearing_sigma_deg[0]))
    radar_mps = np.hypot(baseline.range_m[1], baseline.range_m[0] * np.radians(baseline.bearing_deg[1]))
    bent[:, 1:] += (own_mps + min(radar_mps, 20)) * (vagueness + np.radians(baseline.bearing_sigma_deg[0]))
    fixes = np.empty(len(tracks), FIX)
    fixes["value"] = north * found.value
    fixes["size"], fixes["stretch"] = errors.widened(LEAST_SIGMA + bent)
    hops = np.abs(found.value[:, 1]) > HOPPING_MPS + 2 * major[:, 1]
    return fixes, found.is_echo & (vagueness[:, 0] < VAGUEST) & (range_m[:, 0] < SHIP_HORIZON_M) & ~hops


def _ellipse(fixes):
    return Ellipse(fixes["size"], fixes["stretch"])


def join(fixes):
    joined, owners = np.zeros(0, FIX), []
    for own in fixes:
        owner = np.full(len(own), -1)
        if len(own) and len(joined):
            offset = own["value"][:, None, 0] - joined["value"][:, 0]
            both = Ellipse(*(own[name][:, None, 0] + joined[name][:, 0] for name in ("size", "stretch")))
            owner = pair_off(both.widened(SAME_M).squared_sigmas(offset), SAME_SIGMAS**2)
            known = owner >= 0
            joined[owner[known]] = _fused(joined[owner[known]], own[known])
        new = owner < 0
        owner[new] = len(joined) + np.arange(new.sum())
        joined = np.concatenate([joined, own[new]])
        owners.append(owner)
    return joined, owners


def pair_off(distance, limit):
    rows, columns = np.nonzero(distance < limit)
    order = np.argsort(distance[rows, columns], kind="stable")
    partners, taken = [-1] * len(distance), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if partners[row] < 0 and column not in taken:
            partners[row] = column
            taken.add(column)
    return np.array(partners, int)


def _fused(a, b):
    weight_a, weight_b = _ellipse(a).inverse(), _ellipse(b).inverse()
    errors = Ellipse(weight_a.size + weight_b.size, weight_a.stretch + weight_b.stretch).inverse()
    fused = np.empty(len(a), FIX)
    fused["value"] = a["value"] + errors.times(weight_b.times(b["value"] - a["value"]))
    fused["size"], fused["stretch"] = errors
    return fused


def landing(direct, tracks, ranges_m, vessels, biases_deg):
    tracks = tracks[np.argsort(-tracks["echoes"], kind="stable")[:MOST_ECHOES]]
    at, sigma_m = np.array([v.position for v in vessels], complex), np.array([v.sigma_m for v in vessels])
    off_deg = turn_deg(tracks["value"][:, BEARING, None] - np.angle(at, deg=True))
    track, vessel = np.nonzero(np.abs(off_deg) < biases_deg[-1] + 3 * np.sqrt(tracks["variance"][:, BEARING, None]))
    if not len(track):
        return np.ones((len(ranges_m), len(biases_deg)))
    pairs_m = np.stack([ranges_m, 0 * ranges_m], axis=-1)
    found = triangles(direct, tracks, pairs_m, 0.002 * pairs_m)
    heard = found.value[..., 0]
    errors = np.array([error[..., 0] for error in found.errors]) * heard.conj() / np.abs(heard)
    along_m, across_m = (
        np.hypot(np.linalg.norm(part, axis=0)[:, track], HULL_M / 2 + sigma_m[vessel])
        for part in (errors.real, errors.imag)
    )
    vessel_m = np.abs(at[vessel])
    across_m = np.hypot(across_m, np.radians(biases_deg[1] - biases_deg[0]) * vessel_m / 2)
    fit = SEA_M2 * found.is_echo[:, track] * _normal(np.abs(heard[:, track]) - vessel_m, along_m)
    bias_deg = turn_deg(np.angle(heard[:, track] / at[vessel], deg=True) + direct["value"][BEARING])
    ranges, pairs = np.nonzero(fit > 0.1 * across_m)
    aside_m = np.radians(bias_deg[ranges, pairs, None] - biases_deg) * vessel_m[pairs, None]
    ratios = np.ones((len(ranges_m), len(tracks), len(biases_deg)))
    np.add.at(
        ratios, (ranges, track[pairs]), fit[ranges, pairs, None] * _normal(aside_m, across_m[ranges, pairs, None])
    )
    return ratios.prod(axis=1)


def _normal(offset, sigma):
    return np.exp(-0.5 * (offset / sigma) ** 2) / (sigma * math.sqrt(2 * math.pi))

"""Simulated sites to adapt to. Each gives `count` pulses of one emitter, with their true labels."""

from pathlib import Path

import numpy as np

from skerry.edge.radar.geometry import position, solve
from skerry.training.radar.envelope import random_errors, random_scene
from skerry.training.radar.marine import random_sea
from skerry.training.radar.scenes import Antenna, Errors, Radar, Scene, simulate
from skerry.training.radar.sea import simulate_sea

OLDER_BUNDLE = Path(__file__).parents[1] / "released/bundles/shipped.skerry"  # It never met late echoes.
ERRORS = Errors(loss=0.1, doa_deg=2, pa_db=1.5, toa_us=0.1, rf_mhz=1, pw_share=0.05)


def inside_the_envelope(count, seed):
    rng = np.random.default_rng(seed)
    return simulate(random_scene(rng, random_errors(rng)), count, rng)


def late_echoes(count, seed):
    """A quick radar and far coasts: every echo comes later than half a PRI."""
    rng = np.random.default_rng(seed)
    pri_us, echoes = rng.uniform(200, 600), rng.integers(1, 6)
    radar = Radar(rng.uniform(3000, 20_000), rng.uniform(0, 360), (pri_us,))
    far = solve(rng.uniform(0, 360, echoes), pri_us * rng.uniform(0.5, 0.9, echoes), radar.bearing_deg, radar.range_m)
    return simulate(Scene(radar, far, rng.uniform(6, 25, echoes), 2, errors=ERRORS), count, rng)


def main_beam_only(count, seed):
    """A receiver too deaf for sidelobes, which hears each path only while the beam sweeps over it."""
    rng = np.random.default_rng(seed)
    antenna, echoes = Antenna(rng.uniform(20, 40), rng.uniform(2, 5), sidelobe_db=-40), rng.integers(2, 8)
    radar = Radar(rng.uniform(3000, 20_000), rng.uniform(0, 360), (rng.uniform(400, 1500),), antenna=antenna)
    scatterers = position(rng.uniform(1000, 10_000, echoes), rng.uniform(0, 360, echoes))
    scene = Scene(radar, scatterers, rng.uniform(6, 22, echoes), 2, radar.direct_dbm - 41, ERRORS)
    pulses = simulate(scene, 25 * count, rng)
    return pulses[pulses["pa_dbm"] > radar.direct_dbm - 28][:count]


def marine(count, seed):
    """A radar of one of the kinds that the rules find hardest."""
    rng = np.random.default_rng(seed)
    kinds = ["solid-state", "one-carrier", "hopping", "main-beam", "no-bearings", "wind-farm", "coast", "merging"]
    return simulate_sea(random_sea(rng, kinds[seed % len(kinds)]), 30, rng).pulses[:count]

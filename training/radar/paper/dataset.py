"""The paper's data set and its 36 scenarios, as near as its text describes them."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from skerry.edge.radar.geometry import solve
from skerry.kernels.arrays import Pulses
from skerry.training.radar.data import cut_in_time
from skerry.training.radar.scenes import WORST, Errors, Radar, Scene, degrade, in_time_order, simulate

PULSES = 600_000
STRETCH = 2000  # Pulses for which the radar's mode and the scatterers stay as they are.
BEARING_DEG, PRI_US = 50.0, 1000.0  # The references of the paper's Table 6.
RECEIVER = Errors(doa_deg=2, pa_db=1, toa_us=0.05, rf_mhz=0.5, pw_share=0.02)

LOSSES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
JITTERS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
# Full jitter, in multiples of the envelope's worst errors. The paper does not define it. This is the scale at which
# its recipe scores its published 0.78 at no loss, and no other method had a say in it.
JITTER_SCALE = 1.65


def paper_pulses(rng: Generator, count: int = PULSES) -> Pulses:
    """One emitter, about 40% direct, with the PRI of its timing model in every record."""
    stretches, clock_ns = [], 0
    for _ in range(-(-count // STRETCH)):
        scene = _stretch(rng)
        stretch = simulate(scene, STRETCH, rng)
        stretch["pri_us"] = scene.radar.intervals_us[0]
        stretch["toa_ns"] += clock_ns
        clock_ns = stretch["toa_ns"][-1]
        stretches.append(stretch)
    return np.concatenate(stretches)[:count]


def split_by_time(pulses: Pulses) -> tuple[Pulses, Pulses]:
    """Four fifths to train on, and the last fifth to validate on."""
    (training,), (validation,) = cut_in_time([pulses], 80)
    return training, validation


def scenario_errors(loss: float, jitter: float) -> Errors:
    return replace(WORST.scaled(np.full(6, JITTER_SCALE * jitter)), loss=loss)


def scenario(pulses: Pulses, loss: float, jitter: float, rng: Generator) -> Pulses:
    return in_time_order(degrade(pulses, scenario_errors(loss, jitter), rng))


def _stretch(rng: Generator) -> Scene:
    radar = Radar(
        range_m=rng.uniform(5000, 25_000),
        bearing_deg=BEARING_DEG + rng.uniform(-5, 5),
        intervals_us=(PRI_US * rng.uniform(0.95, 1.05),),
        rf_mhz=9410 + rng.uniform(-30, 30),
        pw_us=rng.uniform(0.1, 1),
    )
    count = rng.integers(1, 4)
    # Bearing alone parts the classes poorly in the paper, so the scatterers lie around the emitter's.
    off_deg = rng.normal(0, 20, count)
    # This mean delay gives the paper's median gap between pulses. Every echo arrives within one PRI.
    delay_us = 1 + rng.exponential(131, count) % (0.9 * PRI_US)
    return Scene(
        radar,
        solve(radar.bearing_deg + off_deg, delay_us, radar.bearing_deg, radar.range_m),
        echo_loss_db=rng.uniform(1, 12, count),
        fading_db=2,
        sensitivity_dbm=radar.direct_dbm - 11,
        errors=RECEIVER,
    )

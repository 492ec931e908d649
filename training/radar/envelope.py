"""Draws random scenes from the conditions that the shipped pulse model must cover."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from skerry.edge.radar.geometry import position, solve
from skerry.kernels.arrays import Array
from skerry.training.radar.scenes import CLEAN, WORST, Antenna, Errors, Radar, Scene


def random_errors(rng: Generator) -> Errors:
    """Each error anywhere from none to its worst."""
    return WORST.scaled(rng.random(6))


def training_errors(rng: Generator) -> Errors:
    """As `random_errors`, with more of the corners: no error at all, and all of them rising together."""
    kind = rng.random()
    if kind < 0.12:
        return CLEAN
    if kind < 0.4:
        return WORST.scaled(np.append(rng.random(), np.full(5, rng.random())).clip(0.1, 0.9) * 1.25 - 0.125)
    return WORST.scaled(rng.random(6) ** rng.choice([1, 1, 3]))


def late_errors(rng: Generator) -> Errors:
    """Mostly slight. Otherwise they rise together, to well beyond the envelope's worst."""
    if rng.random() < 0.55:
        return WORST.scaled(rng.random() ** 2 * rng.random(6))
    return WORST.scaled(np.append(rng.random(), rng.uniform(0, 1.8) * rng.uniform(0.7, 1, 5)))


def random_scene(rng: Generator, errors: Errors) -> Scene:
    radar = random_radar(rng)
    count = int(rng.integers(0, 31) if rng.random() < 0.75 else rng.integers(0, 7))
    scene = random_hearing(rng, radar, count, errors)
    return replace(
        scene, scatterers=_random_scatterers(rng, radar, count), fading_db=rng.choice([0, rng.uniform(0, 4)])
    )


def late_scene(rng: Generator, radar: Radar, errors: Errors) -> Scene:
    """A few strong echoes that may come at any time in the PRI, and often from near the radar's own bearing."""
    count, longest_us = rng.integers(1, 6), 0.95 * min(radar.intervals_us) * (1 - radar.jitter)
    bearing_deg = radar.bearing_deg + rng.normal(0, log_uniform(rng, 10, 200), count)
    delay_us = 0.5 + rng.exponential(longest_us * log_uniform(rng, 0.05, 2), count) % longest_us
    scatterers = solve(bearing_deg, delay_us, radar.bearing_deg, radar.range_m)
    loss_db = rng.uniform(1, rng.uniform(8, 25), count)
    return Scene(radar, scatterers, loss_db, rng.uniform(0, 4), radar.steady_dbm - rng.uniform(8, 40), errors)


def random_hearing(rng: Generator, radar: Radar, count: int, errors: Errors) -> Scene:
    """How strong so many echoes are, and how keen the receiver is. The scatterers are yet to be placed."""
    strongest_db = rng.uniform(2, 20)
    echo_loss_db = strongest_db + rng.uniform(0, rng.uniform(5, 30), count)
    # The receiver hears the direct pulse through the sidelobes, though not always through their nulls.
    # It hears echoes to some depth below that: for a turning antenna, often only while the beam is on them.
    floor_dbm = radar.steady_dbm - (0 if radar.antenna else strongest_db)
    depth_db = 100 if rng.random() < 0.3 else rng.uniform(2, 40)
    return Scene(radar, echo_loss_db=echo_loss_db, sensitivity_dbm=floor_dbm - depth_db, errors=errors)


def _random_scatterers(rng: Generator, radar: Radar, count: int) -> Array:
    """At any bearing, and near enough that every echo arrives before the next direct pulse."""
    bearing_deg = rng.uniform(0, 360, count)
    longest_us = 0.8 * min(radar.intervals_us) * (1 - radar.jitter)

    def at(delay_us: Array) -> Array:
        return solve(bearing_deg, delay_us, radar.bearing_deg, radar.range_m)

    if rng.random() < 0.3:  # Even in delay, which reaches further than ships are seen.
        return at(rng.uniform(0.3, log_uniform(rng, 10, longest_us), count))
    # Even in range, which crowds the echoes from near the baseline behind the direct pulse.
    furthest_m = np.minimum(log_uniform(rng, 3000, 30_000), np.abs(at(np.full(count, longest_us))))
    return position(rng.uniform(200, furthest_m), bearing_deg)


def random_radar(rng: Generator) -> Radar:
    pri_us = log_uniform(rng, 200, 4000)
    timing = rng.choice(["fixed", "staggered", "jittered"])
    stagger = rng.uniform(-1, 1, rng.integers(2, 9)) * rng.uniform(0.02, 0.3) if timing == "staggered" else [0]
    return Radar(
        range_m=log_uniform(rng, 1000, 40_000),
        bearing_deg=rng.uniform(0, 360),
        intervals_us=tuple(pri_us * (1 + step) for step in stagger),
        jitter=log_uniform(rng, 0.005, 0.3) if timing == "jittered" else 0,
        rf_mhz=rng.choice([9410, 3050]) + rng.uniform(-30, 30),
        pw_us=log_uniform(rng, 0.05, 50),
        eirp_dbm=rng.uniform(85, 105),
        antenna=_random_antenna(rng),
    )


def _random_antenna(rng: Generator) -> Antenna | None:
    if rng.random() < 0.3:
        return None
    return Antenna(
        rpm=0 if rng.random() < 0.15 else rng.uniform(12, 60),
        beam_deg=rng.uniform(1, 6),
        heading_deg=rng.uniform(0, 360),
        sidelobe_db=rng.uniform(-40, -20),
        ripple_db=rng.choice([0, rng.uniform(0, 15)]),
    )


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))

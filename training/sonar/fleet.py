"""Simulates twelve ships as a hydrophone hears them, at anchor or passing, over the noise of the sea."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from skerry.kernels.arrays import Array, Floats

SOUND_M_PER_S = 1500.0
NAMES = (
    "bulker", "coaster", "dredger", "ferry", "frigate", "liner",
    "pilot", "supply", "tanker", "trawler", "tug", "yacht",
)  # fmt: skip

Lines = tuple[tuple[float, float], ...]  # Frequency in Hz and level in dB.


@dataclass(frozen=True)
class Ship:
    label: str
    cruise_m_per_s: float
    shaft_hz: float  # At cruising speed.
    blades: int
    propulsion: Lines  # Blade rate, engine and gears: these follow the speed, and stop at anchor.
    auxiliaries: Lines  # Generators and pumps: these hold steady.
    cavitation_hz: float  # Where the broadband noise peaks.
    hull_hz: float  # A broad resonance.


@dataclass(frozen=True)
class Passage:
    speed: float = 1  # As a share of cruising speed. Zero is at anchor.
    closest_m: float = 400
    closest_at_s: float = 10
    sea_db: float = -6  # The sea's noise, against the ship's at 500 m.


def _design(name: str) -> Ship:
    # The standard library promises this stream for good, so the shipped model always knows this fleet.
    draw = random.Random(name).uniform

    def harmonics(base_hz: float, count: int, level_db: float) -> Lines:
        return tuple((base_hz * k, level_db - 0.7 * k + draw(-7, 3)) for k in range(1, count + 1))

    shaft_hz, blades = draw(1.5, 9), int(draw(3, 7))
    return Ship(
        f"sim-{name}",
        draw(4, 12),
        shaft_hz,
        blades,
        harmonics(shaft_hz * blades, 5, -10) + harmonics(draw(25, 90), 8, -12) + harmonics(draw(500, 1400), 2, -18),
        harmonics(draw(40, 130), 6, -13) + tuple((draw(150, 3000), draw(-24, -15)) for _ in range(4)),
        draw(80, 500),
        draw(300, 2500),
    )


FLEET = tuple(_design(name) for name in NAMES)


def random_passage(rng: Generator, seconds: float) -> Passage:
    return Passage(
        speed=0 if rng.random() < 0.25 else rng.uniform(0.7, 1.15),
        closest_m=rng.uniform(200, 1200),
        closest_at_s=rng.uniform(-2, 3) * seconds,
        sea_db=rng.uniform(-14, -2),
    )


def simulate_ship(ship: Ship, passage: Passage, seconds: float, sample_rate: int, rng: Generator) -> Floats:
    """Audio with an RMS of 0.05."""
    time_s = np.arange(round(seconds * sample_rate)) / sample_rate
    range_m = np.hypot(passage.closest_m, passage.speed * ship.cruise_m_per_s * (time_s - passage.closest_at_s))
    sent_s = time_s - range_m / SOUND_M_PER_S  # The changing delay is the Doppler shift.

    under_way = [(hz * passage.speed, db) for hz, db in ship.propulsion if passage.speed]
    source = np.zeros(len(time_s), np.float32)
    for hz, db in [*under_way, *ship.auxiliaries]:
        if hz < 0.45 * sample_rate:
            cycles = hz * rng.normal(1, 0.001) * sent_s + rng.random()
            phase = (2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32)
            source += np.float32(10 ** ((db + rng.normal(0, 2)) / 20)) * np.sin(phase)

    bin_hz = np.fft.rfftfreq(len(time_s), 1 / sample_rate) + 1
    hull = 1 + 1.5 * np.exp(-(np.log2(bin_hz / ship.hull_hz) ** 2) / 0.2)
    cavitation = _noise(hull * bin_hz / (bin_hz**2 + ship.cavitation_hz**2), len(time_s), rng)
    beat = 1 + 0.4 * np.sin(2 * np.pi * ship.shaft_hz * ship.blades * passage.speed * sent_s)
    sea = _noise((bin_hz + 150) ** -rng.uniform(0.7, 1), len(time_s), rng)

    heard = (source + (0.25 + 0.75 * passage.speed**2) * beat * cavitation) * (500 / range_m) ** 0.75
    audio = heard + 10 ** (passage.sea_db / 20) * sea
    return np.asarray(0.05 * audio / audio.std(), np.float32)


def _noise(amplitudes: Array, count: int, rng: Generator) -> Array:
    """Gaussian noise of unit power, with this spectrum."""
    noise = np.fft.irfft(amplitudes * rng.standard_normal(2 * len(amplitudes)).view(complex), count)
    return np.asarray(noise / noise.std())

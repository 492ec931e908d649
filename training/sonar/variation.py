"""Makes from a window's features those that the same ship might give on its next passage."""

import numpy as np
from numpy.random import Generator

from skerry.edge.sonar.lofar import LofarSettings
from skerry.kernels.arrays import Array, Floats

SPEEDS = (0.75, 1.3)
FOLLOWING_SPEED = 0.3  # The share of the spectrum that moves. Which tonals do is not known, so each copy guesses.
STRETCH_CELLS = 8  # Move together, so that a tonal stays whole.
DOPPLER = 0.002  # One sigma.
MOST_SEA = 0.7  # The share of the power that longer range or a rougher sea may turn into noise.
ECHO_S, MOST_ECHO = (0.005, 0.05), 0.3
TILT_DB = 3.0  # One sigma, for each of three smooth shapes.
ROWS_AT_ONCE = 2048


def varied(features: Floats, settings: LofarSettings, rng: Generator) -> Floats:
    copies = np.empty_like(features)
    for first in range(0, len(features), ROWS_AT_ONCE):
        part = slice(first, first + ROWS_AT_ONCE)
        tonals, levels = np.split(features[part], [settings.cells], axis=1)
        tonals = _in_more_sea(_moved(tonals, settings, rng) * _multipath(len(tonals), settings, rng), settings, rng)
        copies[part] = np.hstack([tonals, _tilted(levels, rng)])
    return copies


def _moved(tonals: Array, settings: LofarSettings, rng: Generator) -> Array:
    """By another speed, and by Doppler."""
    count, cells = len(tonals), np.arange(settings.cells)
    stretch = (cells + rng.integers(STRETCH_CELLS, size=(count, 1))) // STRETCH_CELLS
    follows = np.take_along_axis(rng.random((count, stretch.max() + 1)) < FOLLOWING_SPEED, stretch, 1)
    scale = np.where(follows, rng.uniform(*SPEEDS, (count, 1)), 1) * rng.normal(1, DOPPLER, (count, 1))
    source = np.interp(settings.cell_hz / scale, settings.cell_hz, cells) + rng.uniform(-0.5, 0.5, (count, 1))
    return np.take_along_axis(tonals, np.rint(source).astype(int).clip(0, settings.cells - 1), 1)


def _multipath(count: int, settings: LofarSettings, rng: Generator) -> Array:
    """The ripple of one more echo. A cell that is wider than the ripple smooths it away."""
    delay_s, width_hz = rng.uniform(*ECHO_S, (count, 1)), np.diff(settings.hz(settings.cell_edges))
    ripple = np.cos(2 * np.pi * settings.cell_hz * delay_s) * np.sinc(width_hz * delay_s)
    return np.asarray(1 - rng.uniform(0, MOST_ECHO, (count, 1)) * ripple)


def _in_more_sea(tonals: Array, settings: LofarSettings, rng: Generator) -> Array:
    looks = 1 + 1.5 * np.diff(settings.cell_edges)  # About how many independent powers a cell is the mean of.
    sea = rng.uniform(0, MOST_SEA, (len(tonals), 1))
    return np.asarray(np.sqrt((1 - sea) * tonals**2 + sea * rng.gamma(looks, 1 / looks, tonals.shape)))


def _tilted(levels: Array, rng: Generator) -> Array:
    """By the water between, and by the surface."""
    shapes = np.cos(np.pi * np.outer([1, 2, 3], np.linspace(0, 1, levels.shape[1])))
    tilt = rng.normal(0, TILT_DB, (len(levels), 3)) @ shapes
    return np.asarray(levels + tilt - tilt.mean(axis=1, keepdims=True))

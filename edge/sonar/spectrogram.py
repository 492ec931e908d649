"""Spectra finer than the frames' hertz, and what is read from any spectrum."""

import numpy as np

from skerry.kernels.arrays import Array
from skerry.kernels.sonar.spectra import FineSpectra

FINE_FRAME_S = 4
FINE_HZ = 1 / FINE_FRAME_S
FINE_TOP_HZ = 1000
FINE_BINS = round(FINE_TOP_HZ / FINE_HZ)
LOW_RATE_HZ = 2048


def fine_spectra() -> FineSpectra:
    """For the power in each quarter of a hertz, where a ship's low lines stand 6 dB higher over the noise."""
    return FineSpectra(LOW_RATE_HZ, FINE_FRAME_S, FINE_BINS)


def peaks_above(values: Array, least: float | Array) -> Array:
    """Where the peaks are, to a fraction of a bin, the highest first."""
    before, middle, after = values[:-2], values[1:-1], values[2:]
    at = np.flatnonzero((values > least)[1:-1] & (middle > before) & (middle >= after))
    at = at[np.argsort(-middle[at], kind="stable")]
    rise, fall = middle[at] - before[at], middle[at] - after[at]
    return np.asarray(at + 1 + (rise - fall) / (2 * (rise + fall)))


def median(values: Array) -> Array:
    """Down the first axis, and the upper of two. For short arrays, numpy's own takes ten times as long."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])

"""Tells a failed hydrophone from its raw samples. Once they are filtered, the signs are gone."""

from typing import Literal, TypeAlias

import numpy as np

from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels.arrays import Floats
from skerry.kernels.sonar.cutter import Gauge

SensorFault: TypeAlias = Literal["dead", "stuck", "clipped"]

SWINGS = (1e-12, 1e12)  # Between these, float32 holds the power of every bin.
FLAT_SHARE = 0.25
RAILED_SHARE = 0.02
FEWEST_LAPS = 4  # Of a buffer that is sent over and over, in one window.
# A converter with no input toggles its lowest bits: over some ten levels of 16 bits, or three of 8.
IDLE_LEVELS, IDLE_SWING, COARSE_IDLE_SWING = 11, 10 / 32768, 2 / 128


def find_fault(window: Floats, offset: float, gauge: Gauge) -> SensorFault | None:
    """The sensor sent `window + offset`."""
    low, high, at_low, at_high, flat, flat_level = gauge
    if high - low > SWINGS[1]:
        raise SkerryError(f"the audio swings by more than {SWINGS[1]:g}")
    if flat >= FLAT_SHARE * len(window):
        return "stuck" if flat_level + offset else "dead"
    railed = at_low + at_high >= RAILED_SHARE * len(window)
    faint = high - low <= (COARSE_IDLE_SWING if railed else IDLE_SWING)
    # Not np.unique, which loads numpy.ma, and 1 MiB with it.
    if high - low < SWINGS[0] or (faint and len(set(window[:: len(window) // 256].tolist())) <= IDLE_LEVELS):
        return "dead"
    if railed:
        return "clipped"
    return "stuck" if at_high >= FEWEST_LAPS and _loops(window, high) else None


def _loops(window: Floats, high: float) -> bool:
    """A lap holds a whole number of the peaks, so try the distances from the first peak to the next few."""
    peaks = np.flatnonzero(window == high)
    laps = peaks[1 : min(len(peaks) // FEWEST_LAPS, 8) + 1] - peaks[0]
    return any(np.array_equal(window[lap:], window[:-lap]) for lap in laps)

"""DEMON: a propeller's shaft and blade rates, from the beat that they put on the noise of cavitation."""

import numpy as np

from skerry.kernels import tpsw
from skerry.kernels.arrays import Array, Floats

ENVELOPE_HZ = 200
SEGMENT_WINDOWS = 4  # So lines are a quarter of a hertz apart.
STEP_HZ = 0.125  # Padding halves that.
BAND_HZ = (0.75, 80)
BLADES = range(3, 8)


def envelope(window: Floats) -> Floats:
    """The power of a window's higher frequencies through its second, about its mean and as a share of it."""
    edges = np.arange(ENVELOPE_HZ + 1) * (len(window) - 2) // ENVELOPE_HZ
    power = np.add.reduceat(np.diff(window, 2) ** 2, edges[:-1]) / (edges[1:] - edges[:-1])
    mean = power.mean()
    return np.asarray((power - mean) / (mean + 1e-37), np.float32)


class Demon:
    """Gathers the envelope's spectrum over consecutive windows."""

    def __init__(self) -> None:
        self._segment: list[Floats] = []
        self._power = np.zeros(round(BAND_HZ[1] / STEP_HZ))
        self._segments = 0

    def add(self, window: Floats) -> None:
        self._segment.append(envelope(window))
        if len(self._segment) == SEGMENT_WINDOWS:
            samples, self._segment = np.concatenate(self._segment), []
            spectrum = np.fft.rfft(samples * np.hamming(len(samples)), round(ENVELOPE_HZ / STEP_HZ))
            self._power += np.abs(spectrum[: len(self._power)]) ** 2
            self._segments += 1

    def rates_hz(self) -> tuple[float | None, float | None]:
        """The shaft rate and the blade rate, where they stand out. A beat with no partner is taken for the blades'."""
        if not self._segments:
            return None, None
        # Noise alone passes this height, somewhere in the band, about once in a thousand passages.
        least = 1 + 5 / self._segments**0.5 + 10 / self._segments
        peaks = peaks_above(tpsw(self._power, 48, 6, 4.0), least)
        lines = [hz for hz in (STEP_HZ * peaks).tolist() if hz >= BAND_HZ[0]]
        for other in lines[1:]:
            shaft_hz, blade_hz = sorted([lines[0], other])
            blades = round(blade_hz / shaft_hz)
            if blades in BLADES and abs(blade_hz / blades - shaft_hz) < STEP_HZ / 2:
                return round(blade_hz / blades, 2), round(blade_hz, 2)
        return None, round(lines[0], 2) if lines else None


def peaks_above(values: Array, least: float) -> Array:
    """Where the peaks are, to a fraction of a bin, the highest first."""
    before, middle, after = values[:-2], values[1:-1], values[2:]
    at = np.flatnonzero((middle > least) & (middle > before) & (middle >= after))
    at = at[np.argsort(-middle[at], kind="stable")]
    rise, fall = middle[at] - before[at], middle[at] - after[at]
    return np.asarray(at + 1 + (rise - fall) / (2 * (rise + fall)))

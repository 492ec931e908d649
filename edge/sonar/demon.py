"""DEMON: a propeller's shaft and blade rates, from the beat that they put on the noise of cavitation."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from skerry.edge.sonar.spectrogram import peaks_above
from skerry.kernels import tpsw
from skerry.kernels.arrays import Array, Floats
from skerry.kernels.sonar.spectra import Envelopes, beat_sigmas

EDGES_HZ = (256, 1280, 3328, 7424, 15616)  # Of the bands, whose widths are powers of two.
ENVELOPE_HZ = 256
FRAME_S, SHORTEST_FRAME_S = 8, 4
STEP_HZ = 1 / 16
LOWEST_HZ, TOP_HZ = 1.0, 96  # Waves beat more slowly.
BINS = round(TOP_HZ / STEP_HZ)
SETTLE_S = 8  # The memory of the spectrum that flattens each band.
MARGIN_HZ = 100  # TPSW looks so far beyond a band.
HIGHEST_ENVELOPE = 1.6  # Times the median, so that snaps and clicks count for little.

BLADES = range(3, 8)
FASTEST_BLADES_HZ = 90
SLOWEST_BLADES_HZ = 3  # Whales call and click more slowly.
BLADE_SIGMAS, SHAFT_SIGMAS = 5.0, 3.5  # The blades are sought anywhere, and the shaft only where they point.
SAME_SHAFT = 0.06  # Twin screws turn so much apart.
SECOND_SHIP = 0.25  # Of the strongest beat. A ship with less is about 10 dB quieter, and does not spoil a clip.
FEWEST_HARMONICS = 3
STANDS_OUT = 1.3  # The blades' line over the shaft's harmonics beside it. A train of clicks has all alike.


def envelopes_at(sample_rate: int) -> Envelopes:
    """For the bands that lie mostly within the audio's. Lines are cut out, since a pump's harmonics beat together."""
    top_hz = min(int(0.45 * sample_rate), EDGES_HZ[-1])
    edges_hz = EDGES_HZ[: 1 + max(sum((low + high) / 2 < top_hz for low, high in pairwise(EDGES_HZ)), 1)]
    top_hz, fft_size = min(top_hz, edges_hz[-1] + MARGIN_HZ), round(ENVELOPE_HZ / STEP_HZ)
    return Envelopes(edges_hz, top_hz, ENVELOPE_HZ, FRAME_S * ENVELOPE_HZ, fft_size, SETTLE_S, (40, 3, 2.0))


def beat_spectra(envelopes: Envelopes) -> Floats | None:
    """Of each band's latest frame, divided by their background. A shorter frame counts for less."""
    seconds = len(envelopes) / ENVELOPE_HZ
    if seconds < SHORTEST_FRAME_S - 1:
        return None
    spectra = tpsw(envelopes.powers(HIGHEST_ENVELOPE, BINS), 64, 6, 4.0)
    return spectra if seconds == FRAME_S else spectra * np.float32(seconds / FRAME_S)


class Beat:
    """From how far each bin stands over noise. A line alone could be anything's, so it gives no rate."""

    def __init__(self, each_sigmas: Floats | None = None) -> None:
        self._each_sigmas = each_sigmas
        self.sigmas = 0.0  # Of the strongest line.
        if each_sigmas is not None:
            self.sigmas = float(each_sigmas[round(SLOWEST_BLADES_HZ / STEP_HZ) :].max())

    @cached_property
    def _rates_hz(self) -> tuple[float | None, float | None]:
        if self._each_sigmas is None or self.sigmas <= BLADE_SIGMAS:
            return None, None
        return _rates_hz(self._each_sigmas)

    @property
    def shaft_hz(self) -> float | None:
        return self._rates_hz[0]

    @property
    def blade_hz(self) -> float | None:
        return self._rates_hz[1]


def find_beat(*spectra: Array) -> Beat:
    """From the sum of what `beat_spectra` gave."""
    return Beat(_sigmas(*spectra))


def count_propellers(spectra: Array) -> int:
    """0, 1, or 2 for more. One ship's engines and gears beat too, so each of two must show its blades and its shaft."""
    sigmas = _sigmas(spectra)
    peaks = peaks_above(sigmas, BLADE_SIGMAS)[:12]
    lines_hz, heights = STEP_HZ * peaks, sigmas[np.rint(peaks).astype(int)]
    loud, shafts_hz = heights > SECOND_SHIP * heights.max(initial=0), []
    for shaft_hz, height in zip(lines_hz.tolist(), heights.tolist(), strict=True):
        blades = np.rint(lines_hz / shaft_hz)
        on = np.isin(blades, BLADES) & (np.abs(lines_hz / np.maximum(blades, 1) - shaft_hz) < STEP_HZ / 2)
        shafts_hz += [shaft_hz] * bool((on & loud & (heights > height)).any())
    ratios = np.array(shafts_hz) / min(shafts_hz, default=1)
    apart = np.abs(ratios - np.rint(ratios)) > SAME_SHAFT  # Neither a twin screw nor a harmonic.
    return 2 if apart.any() else int((lines_hz >= SLOWEST_BLADES_HZ).any())


def _sigmas(*spectra: Array) -> Floats:
    """How far each bin stands over noise."""
    sigmas = beat_sigmas(spectra)
    sigmas[: round(LOWEST_HZ / STEP_HZ)] = sigmas[round(LOWEST_HZ / STEP_HZ)]
    return sigmas


def _rates_hz(sigmas: Array) -> tuple[float | None, float | None]:
    """The shaft and blade count whose harmonics explain the lines, unless another shaft would do about as well."""
    peaks = peaks_above(sigmas, SHAFT_SIGMAS)[:12].tolist()
    heights = {STEP_HZ * peak: float(sigmas[round(peak)]) for peak in peaks}
    fits = []
    for blade_hz, blade_height in list(heights.items())[:3]:
        for blades in BLADES if blade_height > BLADE_SIGMAS and blade_hz < FASTEST_BLADES_HZ else ():
            shaft_hz = blade_hz / blades
            on = _harmonics(heights, shaft_hz) if shaft_hz >= LOWEST_HZ else []
            beside = max((height for order, height in on if abs(order - blades) == 1), default=0)
            # The harmonics that no faster shaft has.
            own = [order for order, _ in on if math.gcd(order, blades) == 1 and order < 2 * blades]
            if (1 in own or len(own) > 1) and blade_height > STANDS_OUT * beside:
                fits.append((sum(height for _, height in on), blade_height, shaft_hz, blade_hz))
    if not fits:
        return _shaft_alone_hz(heights), None
    explained, _, shaft_hz, blade_hz = max(fits)
    rivals = [fit[0] for fit in fits if abs(fit[2] / shaft_hz - 1) > SAME_SHAFT]
    if explained < sum(heights.values()) / 2 or max(rivals, default=0) > explained - SHAFT_SIGMAS:
        return None, None
    return round(shaft_hz, 2), round(blade_hz, 2)


def _shaft_alone_hz(heights: dict[float, float]) -> float | None:
    """The fundamental of a comb that is too close to be any blades'."""
    if not heights or (shaft_hz := min(heights)) > SLOWEST_BLADES_HZ:
        return None
    on = [height for order, height in _harmonics(heights, shaft_hz) if order < 2 * BLADES[-1]]
    return round(shaft_hz, 2) if len(on) >= FEWEST_HARMONICS and sum(on) > 2 / 3 * sum(heights.values()) else None


def _harmonics(heights: dict[float, float], shaft_hz: float) -> list[tuple[int, float]]:
    """The order and height of each line that is a harmonic of the shaft."""
    return [
        (order, height)
        for hz, height in heights.items()
        if (order := round(hz / shaft_hz)) and abs(hz - order * shaft_hz) < max(1.1 * STEP_HZ, 0.005 * hz)
    ]

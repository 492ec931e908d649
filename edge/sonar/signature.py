"""A ship's signature: the lines of a whole passage, and how well those of two passages match.

Lines are placed on a logarithmic axis, where Doppler and a change of speed are both shifts. A signature is an array
of two rows: frequencies in hertz, and heights in deviations of the noise. The strongest come first, and zeros fill it.
"""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from skerry.edge.sonar.lines import TOP_HZ
from skerry.edge.sonar.pooling import FINE_MARGIN, FINE_UNDER_HZ, Pool
from skerry.edge.sonar.spectrogram import FINE_HZ, peaks_above
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import tpsw
from skerry.kernels.arrays import Array, Floats
from skerry.kernels.sonar.resemblance import best_shifts

LOWEST_HZ = 8
STEP = 0.001  # Of the frequency, from one place on the axis to the next.
AXIS_HZ = LOWEST_HZ * np.exp(np.arange(0, np.log(TOP_HZ / LOWEST_HZ), STEP))
LINE_WIDTH = 0.002  # Of its frequency. Above `FINE_UNDER_HZ` that is a hertz, and finer bins add nothing.
LOOK_S = 10  # Doppler moves a line by about its width in so long, even close by.
SITE_HZ = 1.0  # To either side of a site's line, with its width.

MOST_LINES = 64
LEAST_SIGMAS, SURE_SIGMAS = 3.0, 1.5  # A line counts fully when it is a few times the second over the first.
APART_HZ, APART_STEPS = 0.6, 4  # Closer peaks are one line.
WANDER_HZ, WANDER_STEPS = 0.15, 2.5  # One sigma, of a line against the others from one passage to the next.
DOPPLER_STEPS = 14  # Twenty knots towards the hydrophone, against twenty away.
SPEED_STEPS = 520  # From 0.6 to 1.7 times the speed.
AT_THE_LIMIT = 0.7  # What a match is worth there, against one with no shift.
FOLLOWING_WORTH = 0.9  # Chance finds more among a thousand speeds.
CROWD_STEPS = 150  # To either side. Where lines crowd, it is no wonder to meet one.
KIN_WORTH = 0.4  # Any two harmonic series match at some speed, so a line with many kin counts for less.
KIN_STEPS = np.sort([np.log(high / low) / STEP for high in range(2, 9) for low in range(1, high)])
DOPPLER_PRIOR = 1 - (1 - AT_THE_LIMIT) * np.linspace(-1, 1, 2 * DOPPLER_STEPS + 1) ** 2
SPEED_PRIOR = FOLLOWING_WORTH * (1 - (1 - AT_THE_LIMIT) * np.abs(np.linspace(-1, 1, 2 * SPEED_STEPS + 1)))


def signature_of(spans: Sequence[Pool], top_hz: float, site_hz: Sequence[float] | Array = ()) -> Floats:
    """From consecutive spans of a passage. The site's lines go first, since they have no Doppler to follow."""
    seconds = np.cumsum([span.seconds for span in spans])
    looks: dict[int, list[Pool]] = {}
    for span, end_s in zip(spans, seconds, strict=True):
        looks.setdefault((end_s - 1) * max(seconds[-1] // LOOK_S, 1) // seconds[-1], []).append(span)
    wanted = np.ones(len(AXIS_HZ), bool)
    for hz in site_hz:
        wanted &= np.abs(AXIS_HZ - hz) > SITE_HZ + LINE_WIDTH * hz
    return _lines(_without_doppler([wanted * _sigmas(reduce(Pool.joined, look), top_hz) for look in looks.values()]))


def _sigmas(look: Pool, top_hz: float) -> Array:
    """How far each place on the axis stands over the background, as TPSW finds it."""
    top_hz = min(top_hz, len(look.heights) - 1)
    fine_hz = 0 if look.fine is None else min(FINE_UNDER_HZ, top_hz)
    found, (split, top) = np.zeros(len(AXIS_HZ)), np.searchsorted(AXIS_HZ, [fine_hz, top_hz])
    found[split:top] = _on_axis(look.heights[: int(top_hz)] / look.seconds, 1, AXIS_HZ[split:top])
    if look.fine is not None:
        heights = tpsw(np.sqrt(look.fine[: round(FINE_MARGIN * fine_hz / FINE_HZ)]), 32, 3, 2.0)
        found[:split] = _on_axis(heights, FINE_HZ, AXIS_HZ[:split])
    return found


def _on_axis(heights: Array, bin_hz: float, at_hz: Array) -> Array:
    """The noise is measured under the median, where lines do not reach. Neighbouring bins share much of theirs."""
    low, middle = np.sort(heights)[[len(heights) * 4 // 25, len(heights) // 2]]
    sums, bins = np.append(0, np.cumsum(heights - middle, dtype=float)), np.maximum(LINE_WIDTH * at_hz / bin_hz, 1)
    below, above = (np.interp(at_hz / bin_hz + 0.5 + side * bins, np.arange(len(sums)), sums) for side in (-0.5, 0.5))
    return np.asarray((above - below) / (max(middle - low, 1e-3) * np.sqrt(bins * np.minimum(bins, 2))))


def _without_doppler(looks: list[Array]) -> Array:
    """Shifts each look onto the sum of the clearer ones. It counts by how clear it is, so a faint one does no harm."""
    independent = np.minimum(LINE_WIDTH * AXIS_HZ / FINE_HZ, 1)  # Low down, many places lie within one bin.

    def peaks(sigmas: Array) -> Array:
        return np.asarray(np.clip(sigmas - LEAST_SIGMAS / 2, 0, 2 * LEAST_SIGMAS))

    clarities = np.array([np.sum(peaks(look) ** 2 * independent) for look in looks]) + 1e-9
    total, weight, moment = np.zeros(len(AXIS_HZ)), 0.0, 0.0
    for at in np.argsort(-clarities, kind="stable"):
        shift = 0
        if weight:
            fits = np.correlate(np.pad(peaks(looks[at]), DOPPLER_STEPS), peaks(total / weight**0.5) * independent)
            shift = int(fits.argmax()) - DOPPLER_STEPS if fits.any() else 0
        total += _shifted(looks[at], -shift) * clarities[at] ** 0.5
        weight, moment = weight + clarities[at], moment + shift * clarities[at]
    return _shifted(total / weight**0.5, round(moment / weight))


def _shifted(values: Array, steps: int) -> Array:
    return np.pad(values, DOPPLER_STEPS)[DOPPLER_STEPS - steps :][: len(values)]


def _lines(sigmas: Array) -> Floats:
    """Rounded far under their noise, so that a bundle packs them small."""
    kept: list[float] = []
    for place in peaks_above(sigmas, LEAST_SIGMAS).tolist():
        apart = max(APART_STEPS, APART_HZ / (STEP * AXIS_HZ[round(place)]))
        if len(kept) < MOST_LINES and all(abs(place - other) > apart for other in kept):
            kept.append(place)
    signature = np.zeros((2, MOST_LINES), np.float32)
    signature[0, : len(kept)] = np.rint(32 * LOWEST_HZ * np.exp(STEP * np.array(kept))) / 32
    signature[1, : len(kept)] = np.rint(4 * sigmas[np.rint(kept).astype(int)]) / 4
    return signature


def check_signatures(signatures: Array) -> None:
    hz, sigmas = signatures[:, 0], signatures[:, 1]
    lines = (hz >= LOWEST_HZ) & (hz <= TOP_HZ) & (sigmas >= LEAST_SIGMAS) & np.isfinite(sigmas)
    if not (lines | ((hz == 0) & (sigmas == 0))).all():
        raise SkerryError("a signature has a line that no audio gives")


def same_lines(hz: Array, other_hz: Array) -> Array:
    """Whether each is among the others, with no Doppler."""
    return np.asarray((np.abs(hz[:, None] - other_hz) <= FINE_HZ + LINE_WIDTH / 2 * other_hz).any(axis=1))


def without(signature: Array, unwanted: Array) -> Floats:
    return np.where(unwanted, np.float32(0), signature)


class Lines:
    """A signature, ready to be matched. How loud a line is counts for little, since every echo changes that."""

    def __init__(self, signature: Array) -> None:
        self.signature = signature[:, signature[0] > 0]
        hz, sigmas = self.signature.astype(float)
        self._places = np.log(hz / LOWEST_HZ) / STEP
        self._wander = np.hypot(WANDER_STEPS, WANDER_HZ / (STEP * hz))
        sure = 1 - np.exp((0.9 * LEAST_SIGMAS - sigmas) / SURE_SIGMAS)
        apart = np.abs(self._places[:, None] - self._places)
        reach = 0.85 * np.hypot(self._wander[:, None], self._wander)
        kin = np.searchsorted(KIN_STEPS, apart + reach) > np.searchsorted(KIN_STEPS, apart - reach)
        self._weights = (sure / np.sqrt(1 + KIN_WORTH * (kin * sure).sum(axis=1))).astype(np.float32)
        self._nearest = np.minimum(np.rint(self._places).astype(int), len(AXIS_HZ) - 1)
        self.worth = float(np.sum(self._weights**2))  # About how many independent lines it has.

    @cached_property
    def _met(self) -> Array:
        """What a line meets at each place on the axis, less what it would by chance, with margins for the shifts."""
        met = np.zeros(len(AXIS_HZ))
        for place, wander, weight in zip(self._places, self._wander, self._weights, strict=True):
            near = np.arange(max(int(place - 4 * wander), 0), min(int(place + 4 * wander), len(met)))
            met[near] = np.maximum(met[near], weight * np.exp(-0.5 * ((near - place) / wander) ** 2))
        sums = np.cumsum(np.pad(met, CROWD_STEPS))
        met -= (sums[2 * CROWD_STEPS :] - sums[: -2 * CROWD_STEPS]) / (2 * CROWD_STEPS)
        return np.pad(met, SPEED_STEPS).astype(np.float32)

    def match(self, taught: "Lines") -> float:
        """A correlation, from 0 to 1. One line more is counted on each side, so that a few cannot match well."""
        return max(self._fit(taught)[0], 0) / float(np.sqrt((self.worth + 1) * (taught.worth + 1)))

    def unexplained(self, taught: Sequence["Lines"]) -> "Lines":
        """The lines that none of these signatures accounts for."""
        explained = np.zeros(len(self._places), bool)
        for one in taught:
            for shift in self._fit(one)[1:]:
                explained |= (np.abs(self._places - (one._places[:, None] + shift)) < 2 * self._wander).any(axis=0)
        return Lines(self.signature[:, ~explained])

    def _fit(self, taught: "Lines") -> tuple[float, int, int]:
        """Generators and pumps share one shift, by Doppler. What is left may share another, by the speed."""
        return best_shifts(self._met, taught._nearest, taught._weights, DOPPLER_PRIOR, SPEED_PRIOR)

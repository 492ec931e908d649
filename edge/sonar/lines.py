"""Finds the lines that hold steady, counts the machines behind them, and learns which belong to the site.

A line must stand in both halves of a span of time, and no frame may count for much. That leaves out calls, bangs and
calibration tones, however loud.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from skerry.edge.sonar.spectrogram import FINE_BINS, FINE_HZ
from skerry.kernels import tpsw
from skerry.kernels.arrays import Array, Floats
from skerry.kernels.sonar.powers import Fading, Tenure
from skerry.kernels.sonar.steady import Heights, distinct, families, without_harmonics

LOWEST_HZ, TOP_HZ = 12, 3200  # Swell and flow fill what lies lower.
SHORT_S, MIDDLE_S, LONG_S = 6, 12, 24  # Spans: from hearing a ship at once, to hearing a faint one.
FINE_FRAMES = 16
FEWEST_FRAMES = 5
LINE_SIGMAS = 3.2  # In both halves. Noise then shows a line in about one span of thirty.
HIGH_BINS, HIGH_SIGMAS = 1000, 0.5  # More is asked further up, which has most of the bins and few of the lines.
SHORT_CEILING, LONG_CEILING = 2.5, 2.1  # On one frame's height: a note that a whale repeats stays under the threshold.
SAME_LINE_HZ = 2.5

MAINS_HZ, MAINS_DRIFT = (50, 60), 0.004
HUM_WITHIN_HZ = 0.5, 2.5  # Of a harmonic: without the drift, and at most.
LOWEST_MACHINE_HZ = 12  # A closer comb is a diesel's firing, not a pump.
HARMONIC_WORTH = 0.2  # Of a machine, for each of the first four.
RUMBLE_HZ, RUMBLE_WORTH = 30, 0.8  # For all families that start lower, as the great whales' and a mooring's strum do.

FADING_BLOCK_S, FADING_MEMORY_S = 10, 1800
RIGID_S = 240  # A ship's lines may hold still for less.
RIGID_VARIANCE, RIGID_SIGMAS = 0.005, 2  # Over the square of the power, which makes 0.3 dB; and the room for doubt.

LEARN_S = 30  # At the quickest.
LOUDER = 3  # In power. The site's machines stay where they are, so a line that grows by this is a ship's.
MEMORY = 20  # A line is remembered this many times as long as it was heard, which outlasts a pump's rests.
LONGEST_MEMORY_S = 7 * 86400
IN_HEARING_S = 60
MAX_SITE_LINES = 200


class SteadyLines:
    """The latest frames of one stream, divided by their background."""

    def __init__(self, bins: int) -> None:
        self._coarse, self._fine = (
            Heights(frames, LINE_SIGMAS + HIGH_SIGMAS * (np.arange(count) >= HIGH_BINS))
            for frames, count in [(2 * LONG_S, bins), (FINE_FRAMES, FINE_BINS)]
        )

    def add(self, magnitudes: Floats, fine: Floats | None) -> Floats:
        """Takes frames of 1 Hz bins, and gives back their mean height over the background."""
        self._coarse.extend(tpsw(magnitudes, 20, 3, 2.0))
        if fine is not None:
            self._fine.extend(tpsw(np.sqrt(fine), 32, 3, 2.0))
        return self._coarse.mean(len(magnitudes))

    def look(self, ripple_bins: Array) -> tuple[list[float], float]:
        """The lines' frequencies, rising, and by how many sigmas the rest of this mask of bins stands over noise."""
        coarse = self._coarse
        if len(coarse) < FEWEST_FRAMES:
            return [], 0.0
        found = coarse.lines(2 * SHORT_S, SHORT_CEILING)
        for shorter_s, span_s in (SHORT_S, MIDDLE_S), (MIDDLE_S, LONG_S):
            if len(coarse) > 2 * shorter_s:
                found += coarse.lines(2 * span_s, LONG_CEILING)
        if len(self._fine) >= FINE_FRAMES // 2:  # Its frames are too long to show calls flicker.
            found += coarse.steady(2 * LONG_S, self._fine.lines(FINE_FRAMES, SHORT_CEILING), FINE_HZ)
        found = distinct(found, LOWEST_HZ, SAME_LINE_HZ)
        # One long call could fill half of the short span.
        return found, coarse.ripple_sigmas((2 * MIDDLE_S, 2 * LONG_S), SHORT_CEILING, ripple_bins, found)


def without_hum(lines_hz: Iterable[float]) -> list[float]:
    """Those that are no harmonic of either mains."""
    for mains_hz in MAINS_HZ:
        lines_hz = without_harmonics(lines_hz, mains_hz, MAINS_DRIFT, *HUM_WITHIN_HZ)
    return list(lines_hz)


def count_machines(lines_hz: Sequence[float]) -> float:
    """A line and its harmonics are one machine. A pump or a humming fish is one such family, and a ship is many."""
    found = families(lines_hz, LOWEST_MACHINE_HZ)
    rumble = RUMBLE_WORTH if found and found[0][0] < RUMBLE_HZ else 0.0
    return rumble + sum(1 + HARMONIC_WORTH * min(size - 1, 4) for lowest_hz, size in found if lowest_hz >= RUMBLE_HZ)


def fading_in(bins: int) -> Fading:
    return Fading(bins, FADING_BLOCK_S, FADING_MEMORY_S, RIGID_S, RIGID_VARIANCE, RIGID_SIGMAS)


class SiteLine(Struct, frozen=True):
    """A constant line of the place where the hydrophone is, such as a pump's."""

    hz: float
    power: float  # Of full scale.
    memory_s: float  # How long it may go unheard.


class _Known(NamedTuple):
    line: SiteLine
    unheard_s: float = 0


class SiteLines:
    """Learns the lines that stay, and forgets those that have gone."""

    def __init__(self, learnt: Iterable[SiteLine] = ()) -> None:
        self._known = [_Known(line) for line in learnt]
        self._tenure = Tenure(TOP_HZ)
        self.sounding_hz = [known.line.hz for known in self._known]

    @property
    def learnt(self) -> tuple[SiteLine, ...]:
        return tuple(replace(line, memory_s=line.memory_s - unheard_s) for line, unheard_s in self._known)

    def sift(self, lines_hz: Sequence[float], powers: Sequence[float], seconds: int) -> set[float]:
        """Those of the rising lines that are heard now that are the site's. Their powers must not include the sea's."""
        own, known = set[float](), []
        for line, unheard_s in self._known:
            near = range(bisect_right(lines_hz, line.hz - SAME_LINE_HZ), bisect_left(lines_hz, line.hz + SAME_LINE_HZ))
            if same := [lines_hz[at] for at in near if powers[at] < LOUDER * line.power]:
                own.update(same)
                memory_s = min(line.memory_s + MEMORY * seconds, LONGEST_MEMORY_S)
                known.append(_Known(replace(line, memory_s=memory_s)))
            elif unheard_s < line.memory_s:
                known.append(_Known(line, unheard_s + seconds))
        self._known = known
        self.sounding_hz = [line.hz for line, unheard_s in known if unheard_s < IN_HEARING_S]
        return own

    def learn(
        self, powers: Mapping[float, float], seconds: int, needed_s: float, rigid_hz: Sequence[float] = ()
    ) -> None:
        """From the lines that `sift` did not know. One is learnt once it is rigid, or has stayed `needed_s`."""
        gains = [seconds / needed_s] * len(powers)
        if rigid_hz:
            gains = [1 if is_among(hz, rigid_hz) else gain for hz, gain in zip(powers, gains, strict=True)]
        for hz in self._tenure.extend(powers, gains, seconds / LEARN_S):
            others = [known for known in self._known if abs(known.line.hz - hz) >= SAME_LINE_HZ]
            self._known = [*others[: MAX_SITE_LINES - 1], _Known(SiteLine(round(hz, 2), powers[hz], MEMORY * LEARN_S))]


def is_among(hz: float, lines_hz: Iterable[float]) -> bool:
    return any(abs(hz - other_hz) < SAME_LINE_HZ for other_hz in lines_hz)

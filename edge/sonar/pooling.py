"""Sums a stream's spectra in spans, so that a passage can be pooled after its ends are known, in bounded memory."""

from functools import reduce
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np

from skerry.edge.sonar.detector import Sound
from skerry.edge.sonar.spectrogram import FINE_HZ
from skerry.kernels.arrays import Floats

MAX_SPANS = 48  # Of about 45 kB. Past that, the shortest neighbours are joined.
FINE_UNDER_HZ, FINE_MARGIN = 500, 1.05  # A signature has no use for fine bins further up, but for TPSW's margin.


class Pool(NamedTuple):
    start_s: float
    seconds: int
    evidence: Floats  # The classifier's, for each label.
    heights: Floats
    fine_frames: int
    fine: Floats | None
    beats: Floats | None

    def joined(self, later: "Pool") -> "Pool":
        return Pool(
            self.start_s,
            self.seconds + later.seconds,
            self.evidence + later.evidence,
            self.heights + later.heights,
            self.fine_frames + later.fine_frames,
            _sum(self.fine, later.fine),
            _sum(self.beats, later.beats),
        )


def _sum(one: Floats | None, other: Floats | None) -> Floats | None:
    return other if one is None else one if other is None else one + other


class Pools:
    def __init__(self) -> None:
        self._spans: list[Pool] = []

    def add(self, start_s: float, sound: Sound, evidence: Floats) -> None:
        spans = self._spans
        fine = None if sound.fine is None else sound.fine[: round(FINE_MARGIN * FINE_UNDER_HZ / FINE_HZ)]
        spans.append(Pool(start_s, 1, evidence, sound.heights, int(fine is not None), fine, sound.beats))
        if len(spans) > MAX_SPANS:
            seconds = list(map(attrgetter("seconds"), spans))
            pairs_s = list(map(add, seconds, seconds[1:]))
            at = pairs_s.index(min(pairs_s))
            spans[at : at + 2] = [spans[at].joined(spans[at + 1])]

    def forget(self, before_s: float) -> None:
        while len(self._spans) > 1 and self._spans[1].start_s <= before_s:
            del self._spans[0]

    def between(self, start_s: float, end_s: float) -> Pool:
        return reduce(Pool.joined, self.spans_between(start_s, end_s))

    def spans_between(self, start_s: float, end_s: float) -> list[Pool]:
        """Those whose middle lies there, or else the nearest."""
        middles_s = np.array([span.start_s + span.seconds / 2 for span in self._spans])
        outside_s = np.maximum(np.maximum(start_s - middles_s, middles_s - end_s), 0)
        return [self._spans[at] for at in np.flatnonzero(outside_s == outside_s.min())]

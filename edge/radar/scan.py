"""Times a turning antenna by the flashes of its main beam on the receiver."""

import math
from collections import deque
from itertools import pairwise

import numpy as np

from skerry.edge.radar.classifier import DIRECT_FROM
from skerry.kernels.arrays import Array
from skerry.kernels.radar.lots import BEAM_DB, LABELLED, find_passes, survey

FASTEST_S, SLOWEST_S = 0.9, 5.5  # Marine antennas turn at 12 to 60 rpm.
FADE_DB = 7  # A pass may be this much weaker than the one before.
SURE_S = 3.2  # Until a usual antenna has been all the way round, the strongest pulses may be sidelobes.
KEEP_S = 40
UNEVEN = 0.02  # Wind and yaw change one turn by less than this share.
NEW_SPEED_TURNS = 3  # So many equal turns outweigh all before them: the antenna has changed speed, or is another.
NO_PULSES = np.zeros(0, LABELLED)


class Scan:
    def __init__(self) -> None:
        self.period_s: float | None = None
        self.direct_pulses = 0
        self.passes_s: list[float] = []
        self._passes_dbm: list[float] = []
        self._peaks: deque[tuple[float, float]] = deque()  # The time and peak of each lot of pulses in the last turn.
        self._unfinished: Array = NO_PULSES  # Of a pass that may not be over.
        self._first_s = math.inf

    def add(self, pulses: Array, now_s: float) -> None:
        """The radar's LABELLED pulses since the last call, which may be none."""
        count, first_s, peak_dbm = survey(pulses, DIRECT_FROM)
        if count:
            self.direct_pulses, self._first_s = self.direct_pulses + count, min(self._first_s, first_s)
            self._peaks.append((now_s, peak_dbm))
            while now_s - self._peaks[0][0] > SLOWEST_S:
                self._peaks.popleft()
        elif not len(self._unfinished):
            return
        peak_dbm, before_s = max([peak for _, peak in self._peaks]), self.passes_s[:]
        passes, self._unfinished = find_passes(self._unfinished, pulses, DIRECT_FROM, peak_dbm, now_s)
        for middle_s, own_dbm in passes:
            if own_dbm > peak_dbm - FADE_DB:
                self._add_pass(middle_s, own_dbm)
        while self.passes_s and now_s - self.passes_s[0] > KEEP_S:
            del self.passes_s[0], self._passes_dbm[0]
        if now_s - self._first_s < SURE_S:
            self.period_s = None
        elif self.passes_s != before_s or not self.period_s:
            self.period_s = _period_s(self.passes_s)

    def _add_pass(self, middle_s: float, own_dbm: float) -> None:
        while self.passes_s and middle_s - self.passes_s[-1] < SLOWEST_S and self._passes_dbm[-1] < own_dbm - BEAM_DB:
            del self.passes_s[-1], self._passes_dbm[-1]  # It was a sidelobe.
        self.passes_s.append(middle_s)
        self._passes_dbm.append(own_dbm)
        gaps_s = [later - earlier for earlier, later in pairwise(self.passes_s[-NEW_SPEED_TURNS - 1 :])]
        are_equal = len(gaps_s) == NEW_SPEED_TURNS and is_same_speed(min(gaps_s), max(gaps_s))
        if are_equal and self.period_s and not is_same_speed(gaps_s[-1], self.period_s):
            del self.passes_s[: -NEW_SPEED_TURNS - 1], self._passes_dbm[: -NEW_SPEED_TURNS - 1]


def is_same_speed(one_s: float, other_s: float) -> bool:
    return abs(one_s - other_s) < UNEVEN * other_s


def _period_s(passes_s: list[float]) -> float | None:
    gaps_s = sorted(later - earlier for earlier, later in pairwise(passes_s))
    usual_s = gaps_s[(len(gaps_s) - 1) // 2] if gaps_s else 0
    if not FASTEST_S <= usual_s <= SLOWEST_S:
        return None
    # A pass may be missed, so a gap is any whole number of turns.
    whole = [gap for gap in gaps_s if gap > FASTEST_S and abs((gap / usual_s + 0.5) % 1 - 0.5) < UNEVEN]
    return sum(whole) / sum(round(gap / usual_s) for gap in whole) if len(whole) > len(gaps_s) / 2 else None

"""Cuts one radar's pulses into looks, and makes plots of each.

A look at a turning radar is one turn, with the beam's pass over the receiver in its middle. So it holds each scatterer
once, and the pass that the scatterer's flash is timed from. A look at any other radar is about a second.
"""

import math
from bisect import bisect, bisect_left
from typing import NamedTuple

import numpy as np

from skerry.edge.radar.classifier import DIRECT_FROM
from skerry.edge.radar.scan import NO_PULSES, Scan
from skerry.edge.radar.signature import Signature, signature_of
from skerry.kernels.arrays import Array, joined
from skerry.kernels.radar.echoes import find_plots

WAIT_S = 7  # A new radar's pulses are held this long, for two passes to show that it turns.
MAX_HELD = 1 << 16
SIGNATURE_S = 10
STEADY_GAP_NS = 30_000_000  # Echoes that never pause for this long do not come in flashes.


class Plots(NamedTuple):
    plots: Array  # PLOT records, the strongest first, after the direct path.
    sigma: tuple[float, float]  # Of one echo's bearing and delay: what the receiver can tell apart.
    step_error_deg: float  # What a receiver's coarse steps leave in any mean bearing. Infinite if it has no bearings.
    swing_deg_s: float  # How fast the radar's bearing changed.
    turning: bool


class Looks:
    def __init__(self) -> None:
        self.scan = Scan()
        self.signature: Signature | None = None
        self._held: list[Array] = []
        self._sigma: tuple[float, float] | None = None
        self._first_s, self._signed_s = math.inf, -math.inf

    def add(self, pulses: Array, now_s: float) -> list[Plots]:
        """Take this radar's LABELLED pulses up to now, which may be none. Return the looks that they complete."""
        self.scan.add(pulses, now_s)
        if len(pulses):
            self._first_s = min(self._first_s, time_of(pulses, 0))
            self._held.append(pulses)
        if sum(map(len, self._held)) > MAX_HELD:
            return self.flush(now_s)
        if self.scan.period_s:
            return self._turns(self.scan.period_s, now_s)
        may_turn = now_s - self._first_s < WAIT_S and not _has_steady_echoes(pulses)
        return [] if may_turn or not self._held else self.flush(now_s)

    def flush(self, now_s: float) -> list[Plots]:
        """Make looks of all that is held, whole or not."""
        self.scan.add(NO_PULSES, now_s)
        if self.scan.period_s:
            return self._turns(self.scan.period_s, math.inf)
        lots, self._held = self._held, []
        return [plots for lot in lots if (plots := self._plots(lot, None))]

    def _turns(self, period_s: float, now_s: float) -> list[Plots]:
        found = []
        while self._held:
            start_s = time_of(self._held[0], 0)
            nearest_s = self._pass_nearest(start_s + period_s / 2)
            end_s = nearest_s + period_s * (math.ceil((start_s - nearest_s) / period_s - 0.47) + 0.5)
            if end_s > now_s:
                break
            pulses = joined(self._held)
            end = bisect_left(range(len(pulses)), end_s * 1e9, 1, key=pulses["toa_ns"].item)
            self._held = [joined([pulses[end:]])] if end < len(pulses) else []  # A copy, which frees the rest.
            own_s = self._pass_nearest(end_s - period_s / 2)
            has_own = abs(end_s - period_s / 2 - own_s) < 0.03 * period_s
            if plots := self._plots(pulses[:end], (own_s, period_s) if has_own else None):
                found.append(plots)
        return found

    def _pass_nearest(self, time_s: float) -> float:
        passes_s = self.scan.passes_s
        after = bisect(passes_s, time_s, 1, len(passes_s) - 1)
        return passes_s[after - (time_s - passes_s[after - 1] <= passes_s[after] - time_s)]

    def _plots(self, pulses: Array, turn: tuple[float, float] | None) -> Plots | None:
        time_s = time_of(pulses, -1)
        if time_s - self._signed_s > SIGNATURE_S and (signature := signature_of(pulses)):
            self.signature, self._signed_s = signature, time_s
        if not (fields := find_plots(pulses, self._sigma, turn)):
            return None
        plots = Plots(*fields, turning=turn is not None)
        self._sigma = plots.sigma
        return plots


def time_of(pulses: Array, row: int) -> float:
    return float(pulses["toa_ns"].item(row) / 1e9)


def _has_steady_echoes(pulses: Array) -> bool:
    echoes_ns = pulses["toa_ns"][pulses["p_direct"] < DIRECT_FROM]
    return bool(len(echoes_ns) > 1 and np.diff(echoes_ns).max() < STEADY_GAP_NS < (echoes_ns[-1] - echoes_ns[0]) / 25)

"""Adds sorted pulses up into a summary for each emitter."""

import cmath
import math

from skerry.edge.reports import PulseSummary
from skerry.kernels.arrays import Array, Pulses
from skerry.kernels.radar.lots import Totals


class PulseTally:
    def __init__(self, bundle_id: str) -> None:
        self._bundle_id, self._totals = bundle_id, Totals()

    def add(self, pulses: Pulses, results: Array) -> list[PulseSummary]:
        """The results are from `PulseSorter`. Summaries come early only when there are too many emitters to hold."""
        early: list[PulseSummary] = []
        while (taken := self._totals.add(pulses, results)) < len(pulses):
            pulses, results = pulses[taken:], results[taken:]
            early += self.summarise()
        return early

    def summarise(self) -> list[PulseSummary]:
        return [
            PulseSummary(
                emitter,
                start_s=first_ns / 1e9,
                end_s=last_ns / 1e9,
                pulses=pulses,
                direct=direct,
                scattered=pulses - direct,
                bearing_deg=round(100 * math.degrees(cmath.phase(heading))) % 36000 / 100 if heading else None,
                bundle=self._bundle_id,
            )
            for emitter, first_ns, last_ns, pulses, direct, heading in sorted(self._totals.take())
        ]

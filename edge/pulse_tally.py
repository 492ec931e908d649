"""Adds sorted pulses up into a summary for each emitter."""

import numpy as np

from skerry.edge.reports import PulseSummary
from skerry.kernels.arrays import PULSE, Array, Pulses

ROOM = 16384  # Pulses held before a summary is due early.


class PulseTally:
    """Only copies as pulses arrive. The arithmetic waits for the summary, when it is cheap for each pulse."""

    def __init__(self, bundle_id: str) -> None:
        self._bundle_id = bundle_id
        self._pulses: list[bytes] = []
        self._direct: list[Array] = []
        self._count = 0

    def add(self, pulses: Pulses, direct: Array) -> list[PulseSummary]:
        self._pulses.append(pulses.tobytes())
        self._direct.append(direct)
        self._count += len(pulses) + 1  # One more, so that empty frames cannot pile up either.
        return self.summarise() if self._count >= ROOM else []

    def summarise(self) -> list[PulseSummary]:
        if not self._pulses:
            return []
        pulses = np.frombuffer(b"".join(self._pulses), PULSE)
        direct = np.concatenate(self._direct)
        self._pulses, self._direct, self._count = [], [], 0
        order = np.argsort(pulses["emitter"], kind="stable")
        starts = np.flatnonzero(np.diff(pulses["emitter"][order], prepend=np.inf))
        return [
            _summary(
                int(pulses["emitter"][rows[0]]),
                pulses["toa_ns"][rows],
                pulses["doa_deg"][rows[direct[rows]]],
                self._bundle_id,
            )
            for rows in np.split(order, starts)[1:]
        ]


def _summary(emitter: int, toa_ns: Array, direct_deg: Array, bundle_id: str) -> PulseSummary:
    radians = np.radians(direct_deg, dtype=np.float32)
    bearing_deg = float(np.degrees(np.arctan2(np.sin(radians).sum(), np.cos(radians).sum())))
    return PulseSummary(
        emitter,
        start_s=int(toa_ns.min()) / 1e9,
        end_s=int(toa_ns.max()) / 1e9,
        pulses=len(toa_ns),
        direct=len(direct_deg),
        scattered=len(toa_ns) - len(direct_deg),
        bearing_deg=round(100 * bearing_deg) % 36000 / 100 if len(direct_deg) else None,
        bundle=bundle_id,
    )

"""The page for a pulse table: what a box would have made of it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skerry.edge import PulseSorter
from skerry.edge.bundle.contents import Bundle
from skerry.edge.radar.tally import PulseTally
from skerry.edge.tracking import recorded
from skerry.edge.tracking.surroundings import surroundings_of
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.progress import Progress
from skerry.firmware_bridge.utc import read_start, read_zone
from skerry.kernels.arrays import NO_EMITTER, Pulses
from skerry.tools.report.bearings import STRAY
from skerry.tools.report.box_log import BoxLog
from skerry.tools.report.page import Section
from skerry.tools.report.radar_log import RadarLog


@dataclass(frozen=True)
class TableOptions:
    """As `skerry locate` takes them."""

    columns: Sequence[str] = ()
    emitter: Sequence[str] = ()
    sites: str | None = None
    land: str | None = None
    position: str | None = None
    true_bearings: bool = False
    nmea: Path | None = None
    nmea_offset: float = 0
    start: str | None = None  # These two date recordings as well.
    zone: str | None = None

    @property
    def start_utc_s(self) -> float | None:
        return read_start(self.start, read_zone(self.zone))


def pulses_section(path: Path, bundle: Bundle, given: TableOptions, progress: Progress) -> Section:
    surroundings = surroundings_of(given.emitter, given.sites, given.position, bool(given.nmea), given.land)
    log, nmea = BoxLog(), None
    if given.nmea:
        notice = partial(print, file=sys.stderr)
        nmea = recorded.Replay(given.nmea, surroundings, given.nmea_offset, not given.true_bearings, notice)
    sorter = _LoggedSorter(bundle, log.radar)
    found = recorded.locate_table(path, given.columns, progress, sorter, surroundings, nmea, given.start_utc_s)
    for finding in recorded.with_ships(found, nmea or surroundings):
        log.add(finding)
    if not log.radar.pulses.count:
        raise SkerryError(f"{path} holds no pulses")
    section = Section("A pulse table", f"{path}, sorted with bundle {bundle.id}")
    log.show(section)
    return section


class _LoggedSorter(PulseSorter):
    """Logs the pulses as they pass, by when their bearings are true ones."""

    def __init__(self, bundle: Bundle, log: RadarLog) -> None:
        super().__init__(bundle)
        self._log, self._tally = log, PulseTally(bundle.id)
        self._start_ns: int | None = None

    def process(self, pulses: Pulses) -> NDArray[np.void]:
        found = super().process(pulses)
        if self._start_ns is None:
            self._start_ns = int(pulses["toa_ns"][0])
            self._log.clock.follow(self._start_ns / 1e9)
        paths = np.where(found["emitter"] == NO_EMITTER, STRAY, found["direct"])
        self._log.pulses.add((pulses["toa_ns"] - self._start_ns) / 1e9, pulses["doa_deg"], paths)
        for summary in [*self._tally.add(pulses, found), *self._tally.summarise()]:
            self._log.add(summary)
        return found

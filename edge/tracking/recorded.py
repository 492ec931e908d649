"""Finds the contacts in recorded pulses, with an NMEA log or an AIS table for company if there is one."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from skerry.edge.radar.sorter import PulseSorter
from skerry.edge.reports import Vessel
from skerry.edge.tracking.locator import Finding, Locator
from skerry.edge.tracking.surroundings import SHIPS_REPEAT_S, Situation, Surroundings
from skerry.edge.tracking.traffic import AIS_SILENT_S, AIS_STALE_S
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.errors import option
from skerry.firmware_bridge.nmea.ais import AisPosition
from skerry.firmware_bridge.nmea.log import ALWAYS, MARGIN_S, NmeaLog
from skerry.firmware_bridge.nmea.reader import Navigation
from skerry.firmware_bridge.progress import Progress
from skerry.firmware_bridge.time_order import stream_pulses
from skerry.firmware_bridge.utc import EARLIEST_S, dated, utc_text
from skerry.kernels.arrays import Pulses

# A ship at anchor may not report until minutes later, though it was there all along.
AHEAD_S = AIS_STALE_S + AIS_SILENT_S
PIECE_S = 30  # Pulses are taken in pieces this long, so that the NMEA messages of their time are still held.
SLACK_S = 60  # By how much pulses and log may miss each other.
LARGE_BYTES = 1 << 22  # For a log or table this large, it pays to learn first when the pulses end.


class Replay:
    """Tells the surroundings what a log says, in step with the pulses.

    Pulses in Unix time meet a dated log by the clock. Otherwise the log starts with the first pulse. In either case
    it is delayed by `offset_s`. Pulses that are given a start count as being in Unix time. What the user should know
    goes to `notice`, in sentences.
    """

    def __init__(
        self,
        path: Path,
        surroundings: Surroundings,
        offset_s: float = 0,
        use_heading: bool = True,
        notice: Callable[[str], object] = lambda _: None,
    ) -> None:
        self.path, self.last_pulse_s = path, math.inf
        self.start_utc_s: float | None = None  # Of the first pulse, if the user has said.
        self._surroundings, self._offset_s, self._use_heading, self._notice = (
            surroundings,
            offset_s,
            use_heading,
            notice,
        )
        self._lead_s = 0.0  # Of the pulses' clock over the log's.
        self._log: NmeaLog | None = None
        self._untold: Iterator[tuple[float, Navigation]] = iter(())
        self._next: tuple[float, Navigation] | None = None
        self._pulses = self._blind = self._unplaced = 0
        self._first_s = self._last_s = 0.0  # Of the pulses, on the log's clock.

    def steered(self, pulses: Pulses) -> Pulses:
        """Those whose true bearings are known, with those bearings."""
        if not self._log:
            self._open(int(pulses["toa_ns"][0]) / 1e9)
        times_s = pulses["toa_ns"] / 1e9 - self._lead_s
        self._last_s = float(times_s[-1])
        while self._next and self._next[0] <= self._last_s + AHEAD_S:
            self._surroundings.tell(self._next[1], self._next[0])
            self._next = next(self._untold, None)
        pulses = pulses.copy()
        known = self._surroundings.steer(pulses, times_s)
        self._pulses += len(pulses)
        self._blind += len(pulses) - int(known.sum())
        self._unplaced += len(pulses) * (self._surroundings.own(self._last_s) is None)
        return pulses if known.all() else pulses[known]

    def at(self, time_s: float) -> Situation:
        return self._surroundings.at(time_s - self._lead_s)

    def ships(self, time_s: float) -> list[Vessel]:
        return self._surroundings.ships(time_s - self._lead_s)

    def utc_s(self, time_s: float) -> float | None:
        """By the log's clock, if it has dates."""
        return time_s - self._lead_s if self._log and self._log.dated else None

    def finish(self) -> None:
        if not (log := self._log):
            return
        if self._last_s < log.start_s - SLACK_S:
            raise self._missed(log)
        notices = list(log.notices)
        advice = f"if the bearings are true ones already, give {option('true_bearings', True)}"
        if self._blind == self._pulses:
            cause = log.reader.why_no_heading or "there is no heading at the time of the pulses"
            raise SkerryError(f"{self.path}: {cause}; {advice}")
        if self._blind:
            notices.append(f"{self._blind:,} of {self._pulses:,} pulses have no heading, and are left out; {advice}")
        if self._unplaced:
            notices.append(
                f"the receiver's position is not known for {self._unplaced:,} pulses; give {option('position')}"
            )
        if self._last_s > log.end_s + SLACK_S:
            notices.append(f"it ends {self._last_s - log.end_s:,.0f} s before the pulses do")
        for notice in notices:
            self._notice(f"{self.path}: {notice}.")

    def _missed(self, log: NmeaLog) -> SkerryError:
        def show(time_s: float) -> str:
            return utc_text(time_s, "seconds") if log.dated else f"{time_s - log.start_s:.0f} s"

        return SkerryError(
            f"the pulses start at {show(self._first_s)}, but {self.path} runs from {show(log.start_s)} to "
            f"{show(log.end_s)}; give the right log, or {option('nmea_offset')}"
        )

    def _open(self, first_pulse_s: float) -> None:
        lead_s = self._offset_s + (0 if self.start_utc_s is None else first_pulse_s - self.start_utc_s)
        first_s, moored = first_pulse_s - lead_s, self._surroundings.moored
        by_clock = first_s >= EARLIEST_S
        during = (first_s, self.last_pulse_s - lead_s) if by_clock else ALWAYS
        log = self._log = NmeaLog(self.path, moored, during, self._use_heading)
        if log.is_table and not (moored and by_clock):
            lack = f"pulses in Unix time, or their {option('start')}" if moored else option("position")
            raise SkerryError(f"{self.path} is an AIS table, and needs {lack}")
        self._lead_s = lead_s if by_clock and log.dated else first_pulse_s + self._offset_s - log.start_s
        self._first_s = first_pulse_s - self._lead_s
        if self._first_s > log.end_s + SLACK_S:
            raise self._missed(log)
        self._surroundings.has_compass = log.has_compass
        self._untold = log.between(self._first_s - MARGIN_S, math.inf)
        self._next = next(self._untold, None)


def locate(
    blocks: Iterable[Pulses],
    sorter: PulseSorter,
    surroundings: Surroundings,
    log: Replay | None = None,
    start_utc_s: float | None = None,
) -> Iterator[Finding]:
    """The blocks are in time order.

    Findings are dated by `start_utc_s`, which is the first pulse's time, or by a dated log, or by pulses in Unix time.
    """
    pieces = _pieces(blocks)
    first = list(islice(pieces, 1))
    first_s = int(first[0]["toa_ns"][0]) / 1e9 if first else 0
    if log:
        log.start_utc_s = start_utc_s

    def utc_of(time_s: float) -> float | None:
        if start_utc_s is not None:
            return start_utc_s + time_s - first_s
        return (log.utc_s(time_s) if log else None) or (time_s if first_s >= EARLIEST_S else None)

    for findings in _looks(chain(first, pieces), sorter, surroundings, log):
        yield from (dated(finding, utc_of) for finding in findings)


def with_ships(findings: Iterable[Finding], ais: Surroundings | Replay) -> Iterator[Finding | Vessel]:
    """With what AIS says among them: once a minute, and at the time of the last."""
    latest, told_s = None, -math.inf

    def ships(at: Finding) -> list[Vessel]:
        return [replace(ship, utc=at.utc) for ship in ais.ships(at.time_s)]

    for finding in findings:
        latest = latest if latest and latest.time_s > finding.time_s else finding  # A lost contact has its last time.
        if latest.time_s >= told_s + SHIPS_REPEAT_S:
            told_s = latest.time_s
            yield from ships(latest)
        yield finding
    yield from ships(latest) if latest and latest.time_s > told_s else ()


def _looks(
    pieces: Iterable[Pulses], sorter: PulseSorter, surroundings: Surroundings, log: Replay | None
) -> Iterator[list[Finding]]:
    locator, last_ns = Locator(log.at if log else surroundings.at), math.inf
    for pulses in pieces:
        if pulses["toa_ns"][0] - last_ns > PIECE_S * 1e9:
            yield locator.wait(0)  # Draw what came before the gap, before the log moves on.
        last_ns = pulses["toa_ns"][-1]
        if len(pulses := log.steered(pulses) if log else pulses):
            yield locator.process(pulses, sorter.process(pulses))
    yield locator.finish()
    if log:
        log.finish()


def locate_table(
    table: Path,
    columns: Sequence[str],
    progress: Progress,
    sorter: PulseSorter,
    surroundings: Surroundings,
    log: Replay | None,
    start_utc_s: float | None = None,
) -> Iterator[Finding]:
    if log and log.path.stat().st_size > LARGE_BYTES and table.is_file():
        ends_ns = (block["toa_ns"][-1] for block in stream_pulses(table, columns, progress) if len(block))
        log.last_pulse_s = int(max(ends_ns, default=0)) / 1e9
    return locate(stream_pulses(table, columns, progress), sorter, surroundings, log, start_utc_s)


def ships_in(log: NmeaLog, position: tuple[float, float] | None, lead_s: float = 0) -> Iterator[Vessel]:
    """As a box would have told of them: each when it is first heard, and all once a minute.

    `lead_s` is that of UTC over the log's clock.
    """
    surroundings, told_s, last_s, is_placed = Surroundings(position=position), -math.inf, -math.inf, False

    def told(time_s: float) -> Iterator[Vessel]:
        return (replace(ship, utc=utc_text(time_s + lead_s)) for ship in surroundings.ships(time_s))

    for time_s, message in log:
        if time_s >= told_s + SHIPS_REPEAT_S and time_s > last_s > told_s:
            yield from told(told_s := last_s)
        mmsi = message.mmsi if isinstance(message, AisPosition) else 0
        new = mmsi if mmsi and not surroundings.traffic.position(mmsi, time_s) else 0
        surroundings.tell(message, last_s := time_s)
        is_placed = is_placed or surroundings.own(time_s) is not None
        if new and (ship := surroundings.ship(new, time_s)):
            yield replace(ship, utc=utc_text(time_s + lead_s))
    if last_s > told_s and not is_placed:
        raise SkerryError(f"{log.name} does not say where the receiver was; give {option('position')}")
    yield from told(last_s) if last_s > told_s else ()


def _pieces(blocks: Iterable[Pulses]) -> Iterator[Pulses]:
    for pulses in blocks:
        while len(pulses):
            end = max(int(np.searchsorted(pulses["toa_ns"], pulses["toa_ns"][0] + PIECE_S * 10**9)), 1)
            yield pulses[:end]
            pulses = pulses[end:]

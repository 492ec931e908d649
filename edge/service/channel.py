"""One input of the service, with no I/O: bytes from a port go in, and reports come out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from typing import Final, Generic

from msgspec.structs import replace
from numpy import ndarray

from skerry.edge.bundle.contents import Bundle
from skerry.edge.reports import Report
from skerry.edge.service.clocks import BoxClock, SensorClock
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.sources.source import SILENT_S, Event, Item, Source
from skerry.firmware_bridge.wire.encoding import AudioBlock

GARBLED = "bytes arrive, but nothing valid; check the baud rate and the format"
GARBLED_TICKS = 5  # Longer than a boot banner, or than the largest frame on a slow line.
_RESTART: Final = Event.RESTART  # An enum is slow to look into.


class Channel(ABC, Generic[Item]):
    """Dates every report on its way out, so a subclass only appends to `_reports`, in its sensor's time."""

    def __init__(self, source: Source[Item], clock: SensorClock | None = None) -> None:
        self.link, self.ends = source.link, source.ends
        self._clock = clock or SensorClock(BoxClock())
        self._arrived_at = 0.0  # Of the latest bytes, on the steady clock.
        self._dated: list[Report] = []
        self._source = source
        self._reports: list[Report] = []
        self._told = copy(self.link)
        self._quiet_ticks = self._senseless_ticks = self._understood = 0
        self._bytes_came = False  # Since the last tick.
        self._standing_problem: str | None = None  # One that lasts although good input arrives.

    @property
    def heard_s(self) -> float:
        """The sensor's time at the end of its latest data."""
        return self._clock.last_s

    def feed(self, data: bytes, arrived_at: float | None = None) -> list[Report]:
        self._arrived_at = self._clock.box.steady() if arrived_at is None else arrived_at
        self._quiet_ticks, self.link.silent = -1, False
        self._bytes_came = self._bytes_came or bool(data.strip(self._source.filler))
        self._take_all(self._source.feed(data))
        return self._collected()

    def interrupt(self, dropped_bytes: int = 0) -> None:
        """The port was unplugged or overran, or else these bytes were dropped for lack of time."""
        self.link.overloads += dropped_bytes > 0
        self.link.dropped_bytes += dropped_bytes
        self._source.interrupt(overloaded=dropped_bytes > 0)
        if not self._source.has_clock:
            self._clock.interrupt()

    def tick(self) -> list[Report]:
        """Called once a second. Reports the link if there is more to say than that data came."""
        link, told = self.link, self._told
        self._quiet_ticks += 1
        if self._quiet_ticks == 1:
            self._take_all(self._source.pause())
            self._pause()
            if not self._source.has_clock:
                self._clock.interrupt()
        if self._quiet_ticks >= self._source.silent_s and link.connected and not link.silent:
            link.silent = True
            link.silences += 1
        turned_to_garbage = self._turned_to_garbage()
        if link.frames > told.frames and link.refused_frames == told.refused_frames and link.connected:
            link.problem = self._standing_problem
        elif (
            link.connected
            and link.refused_frames == told.refused_frames
            and (self._source.garbled or turned_to_garbage)
        ):
            link.problem = GARBLED
        link.degraded = link.problem is not None and link.problem == self._standing_problem
        self._told = copy(link)
        if replace(told, frames=link.frames, records=link.records) != link:
            self._reports.append(self._told)
        return self._collected()

    def finish(self) -> list[Report]:
        """Whatever was held back, and the link's final counts."""
        self._take_all(self._source.pause())
        self._end_stream()
        self._reports.append(self.link)
        return self._collected()

    def check(self, bundle: Bundle) -> None:
        """Raise SkerryError if the bundle could not use what this sensor sends."""

    def adopt(self, bundle: Bundle) -> list[Report]:
        """Go on with another bundle, and lose no input."""
        try:
            self._use(bundle)
        except SkerryError as error:
            self.link.refuse(error)
        return self._collected()

    def _take_all(self, items: Iterable[Item | Event]) -> None:
        for item in items:
            try:
                if item is _RESTART:
                    self._sensor_restarted()
                    self._date_reports()
                    self._clock.restart()
                    continue
                self._time(item)
                self._take(item)
                if self._reports:
                    self._date_reports()
            except SkerryError as error:
                self.link.refuse(error)

    def _turned_to_garbage(self) -> bool:
        """Whether bytes have kept coming for GARBLED_TICKS, and none of them made sense."""
        understood = self.link.frames + self.link.refused_frames + self._source.idle_lines
        came, self._bytes_came = self._bytes_came, False
        if understood > self._understood or self._quiet_ticks >= SILENT_S:
            self._understood, self._senseless_ticks = understood, 0
        elif came or self._senseless_ticks:
            self._senseless_ticks += 1
        return came and self._senseless_ticks >= GARBLED_TICKS

    def _time(self, item: object) -> None:
        """Tell the clock the sensor's time at the item's start and end, if it has one."""
        if isinstance(item, ndarray):
            if len(item):
                toa_ns = item["toa_ns"]
                self._clock.hear(toa_ns.item(0) / 1e9, toa_ns.item(-1) / 1e9, self._arrived_at)
        elif isinstance(item, AudioBlock) and item.sample_rate:
            samples, rate, first = item
            self._clock.hear(first / rate, (first + len(samples)) / rate, self._arrived_at)

    def _date_reports(self) -> None:
        self._dated += map(self._clock.reckoning.date, self._reports)
        self._reports = []

    def _collected(self) -> list[Report]:
        if self._reports:
            self._date_reports()
        reports, self._dated = self._dated, []
        return reports

    def _use(self, bundle: Bundle) -> None:
        """Take up the bundle's model, if this input has one."""

    @abstractmethod
    def _take(self, item: Item) -> None:
        """Classify, or raise SkerryError."""

    def _pause(self) -> None:
        """A second has passed with no input."""

    def _sensor_restarted(self) -> None:
        """The sensor has started again."""
        self._end_stream()

    def _end_stream(self) -> None:
        """Report what is held back, and forget the stream."""

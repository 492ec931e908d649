"""Runs tracking beside the live inputs, on a thread of its own, so that no pulse waits for it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from skerry.edge.reports import Report
from skerry.edge.service.channel import Channel
from skerry.edge.service.clocks import Reckoning, SensorClock
from skerry.edge.tracking.locator import Finding, Locator
from skerry.edge.tracking.memory import SiteMemory
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.nmea.reader import GpsTime, Navigation, NmeaSource
from skerry.kernels.arrays import Array, Pulses
from skerry.kernels.radar.lots import LOT_PULSES

MAX_WAITING = 2 * LOT_PULSES  # Beyond it, pulses are sorted but not plotted. Contacts need only a sample of them.
WAKE_PULSES = LOT_PULSES // 2  # The thread wakes when the locator has work to do, or when so many wait,
WAKE_S = 1.2  # or after this long.
SILENT_S = 2
KEEP_S = 3600  # The memory of the site is written this often, to spare the card.
FIRST_HEADING_S = 2  # A compass, if there is one, has spoken within this time of the start.


class LiveTracker:
    def __init__(
        self,
        surroundings: Surroundings,
        emit: Callable[[Sequence[Finding]], None],
        use_heading: bool,
        memory: SiteMemory | None = None,
        keep: Callable[[SiteMemory], None] = lambda _: None,
    ) -> None:
        """`use_heading` says that there may be a compass. `keep` is given the memory now and then, and at the end."""
        self.memory, self._keep = memory or SiteMemory(), keep
        self._surroundings, self._output = surroundings, emit
        self._reckoning: Reckoning | None = None  # Of the pulses that the locator has had.
        self._compass_due_at = time.monotonic() + FIRST_HEADING_S * use_heading
        self._locator = Locator(lambda _: surroundings.at(time.monotonic()), self.memory)
        self._waiting: deque[tuple[Pulses, Array, Reckoning] | None] = deque()  # None marks a restart.
        self._added = self._added_at_restart = self._taken = 0  # Each is written by one thread only.
        self._wake = threading.Event()
        self._closing = self._steering = self._blind = False
        self.advanced_at = time.monotonic()

    def steer(self, pulses: Pulses, waited_s: float) -> bool:
        """Make the bearings true ones, if there is a compass. Return whether they may be shown.

        The last pulse came `waited_s` ago, and a buoy may have swung far since.
        """
        now = time.monotonic()
        if not (self._surroundings.has_compass and len(pulses)):
            return now >= self._compass_due_at
        if not self._steering:
            self._steering = True
            self.restart()
        # A damaged time must not reach far into the past.
        ages_s = np.clip((pulses["toa_ns"][-1] - pulses["toa_ns"]) / 1e9, 0, SILENT_S)
        self._blind = not self._surroundings.steer(pulses, now - waited_s - ages_s).all()
        return not self._blind

    def add(self, pulses: Pulses, results: Array, reckoning: Reckoning) -> None:
        if len(pulses) and not self._blind and self._added - self._taken < MAX_WAITING:
            self._waiting.append((pulses, results, reckoning))
            self._added += len(pulses) + 8  # A frame of one pulse takes room too.
            if self._added - self._taken > WAKE_PULSES or pulses["toa_ns"].item(-1) >= self._locator.due_ns:
                self._wake.set()

    def restart(self) -> None:
        if self._added != self._added_at_restart:
            self._waiting.append(None)
            self._added_at_restart = self._added

    def run(self) -> None:
        heard_at = kept_at = time.monotonic()
        while not self._closing:
            self._wake.wait(WAKE_S)
            self._wake.clear()
            self.advanced_at = time.monotonic()
            if self._waiting:
                heard_at = self.advanced_at
                self._work()
            elif self.advanced_at - heard_at > SILENT_S:
                self._emit(self._locator.wait(self.advanced_at - heard_at))
                heard_at = self.advanced_at
            if self.advanced_at - kept_at > KEEP_S:
                kept_at = self.advanced_at
                self._remember()
        self._work()
        self._emit(self._locator.finish())
        self._remember()

    def close(self) -> None:
        self._closing = True
        self._wake.set()

    def _remember(self) -> None:
        if self.memory != SiteMemory():
            self._keep(self.memory)

    def _work(self) -> None:
        for _ in range(len(self._waiting)):
            if block := self._waiting.popleft():
                pulses, results, self._reckoning = block
                self._taken += len(pulses) + 8
                self._emit(self._locator.process(pulses, results))
            else:
                self._emit(self._locator.restart())

    def _emit(self, findings: Sequence[Finding]) -> None:
        if findings and self._reckoning:
            self._output([self._reckoning.date(finding) for finding in findings])


class NmeaChannel(Channel[Navigation]):
    """Tells the surroundings and the box's clock what it hears."""

    def __init__(self, source: NmeaSource, surroundings: Surroundings, clock: SensorClock | None = None) -> None:
        super().__init__(source, clock)
        self._nmea, self._surroundings = source, surroundings

    def _take(self, item: Navigation) -> None:
        if isinstance(item, GpsTime):
            self._clock.box.hear_gps(item.utc_s, self._arrived_at)
        self._surroundings.tell(item, time.monotonic())
        self.link.records += 1

    def tick(self) -> list[Report]:
        self._standing_problem = "; ".join(self._nmea.problems(time.monotonic())) or None
        self.link.problem = self.link.problem or self._standing_problem  # Also when the whole input has stopped.
        return super().tick()

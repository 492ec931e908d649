"""Where the service's reports go: JSON lines, a chart plotter, the log, and whoever else asks."""

import logging
import os
import select
import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

import msgspec

from skerry.edge.outlet import Outlet
from skerry.edge.radar.exports import TllWriter
from skerry.edge.reports import Contact, Report
from skerry.firmware_bridge.link import Link

Write: TypeAlias = Callable[[bytes], bool]
Watcher: TypeAlias = Callable[[Sequence[Report]], None]

TLL_ROOM = 16_000  # Bytes. More would be stale by the time that a slow line had carried them.
log = logging.getLogger("skerry")
_ENCODER = msgspec.json.Encoder()


class Outputs:
    """`emit` never waits, and may be called from any thread."""

    def __init__(self, lines: Outlet, write_tll: Write | None) -> None:
        self.lines = lines
        self.watchers: list[Watcher] = []
        self.outlets = [self.lines]
        self._problems: dict[str, str | None] = {}
        if write_tll:
            self._tll, self._targets = Outlet(write_tll, TLL_ROOM), TllWriter()
            self.outlets.append(self._tll)
            self.watchers.append(self._plot)

    def emit(self, reports: Sequence[Report]) -> None:
        if not reports:
            return
        self.lines.put(_ENCODER.encode_lines(reports))
        for watcher in self.watchers:
            watcher(reports)
        for link in reports:
            if isinstance(link, Link) and link.problem != self._problems.get(link.input):
                self._problems[link.input] = link.problem
                log.warning("%s: %s", link.input, link.problem or "well again")

    def emit_pulses(self, lines: bytes) -> None:
        """Reports of single pulses, already spelt. They are too many for the watchers."""
        self.lines.put(lines, bulk=True)

    def drain(self, patience_s: float) -> None:
        for outlet in self.outlets:
            outlet.drain(patience_s)
        if self.lines.dropped_lines:
            log.warning("%d lines of output were dropped: their reader did not keep up", self.lines.dropped_lines)

    def _plot(self, reports: Sequence[Report]) -> None:
        for sentence in self._targets.sentences((r for r in reports if isinstance(r, Contact)), time.time()):
            self._tll.put(sentence)


def write_some(descriptor: int, data: bytes) -> int:
    """As much as goes without waiting. That is nothing where the system cannot promise not to wait."""
    try:
        return os.pwritev(descriptor, [data], -1, os.RWF_NOWAIT)
    except (OSError, AttributeError, NotImplementedError):
        return 0


def write_all(descriptor: int, data: bytes) -> None:
    """Even if another program has made the descriptor non-blocking."""
    unsent = memoryview(data)
    while unsent:
        try:
            unsent = unsent[os.write(descriptor, unsent) :]
        except BlockingIOError:
            select.select([], [descriptor], [])

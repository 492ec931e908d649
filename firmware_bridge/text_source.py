"""A radar receiver that prints each pulse as a line of text."""

from collections.abc import Iterator

import numpy as np

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.link import Link
from skerry.firmware_bridge.pulse_table import OPTIONAL, REQUIRED, read_lines
from skerry.firmware_bridge.sources import Counter, Event, Source
from skerry.firmware_bridge.tables import Table, find_header
from skerry.kernels.arrays import Pulses

MAX_LINE = 1024
LATE_US = 50_000
WRAP_REACH_US = 60_000_000  # With no sequence numbers, a longer step across a wrap looks like a restart.


class TextPulses(Source[Pulses]):
    """The lines are rows of a pulse table. Until a header comes, the columns have their usual order."""

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._counter = Counter(link)
        self._header: Table | None = None
        self._last_layout: Table | None = None
        self._partial = b""
        self._mid_line = False

    def feed(self, data: bytes) -> Iterator[Pulses | Event]:
        *lines, partial = (self._partial + data).replace(b"\r", b"\n").split(b"\n")
        self._partial = partial[: MAX_LINE + 1]
        if lines and self._mid_line:
            self.link.dropped_bytes += len(lines.pop(0))
            self._mid_line = False
        text = [line.decode("ascii", "replace") if len(line) <= MAX_LINE else "?" for line in lines if line.strip()]
        for pulses in self._parse(text):
            self.link.frames += len(pulses)
            if len(pulses):
                yield from self._follow_clock(pulses)

    def interrupt(self, overloaded: bool) -> None:
        self._partial, self._mid_line = b"", overloaded

    @property
    def garbled(self) -> bool:
        return super().garbled or len(self._partial) > MAX_LINE

    def _parse(self, lines: list[str]) -> Iterator[Pulses]:
        """Halve the lines until each bad one stands alone, so that it costs only itself."""
        if not lines:
            return
        try:
            table = self._header or _usual_columns(lines[0])
            yield read_lines(table, lines)
            # Two lines that agree fix the layout. After that, a line that has lost a cell cannot pass for a pulse.
            self._header = table if len(lines) > 1 or table == self._last_layout else self._header
            self._last_layout = table
        except ValueError:
            if len(lines) > 1:
                yield from self._parse(lines[: len(lines) // 2])
                yield from self._parse(lines[len(lines) // 2 :])
                return
            try:
                self._header = find_header(lines, "the pulse port", REQUIRED, OPTIONAL)
            except SkerryError:
                self.link.corrupt_frames += 1

    def _follow_clock(self, pulses: Pulses) -> Iterator[Pulses | Event]:
        toa_us = pulses["toa_ns"] // 1000
        steps_back = np.flatnonzero(np.diff(toa_us) < -LATE_US) + 1
        for part, times in zip(np.split(pulses, steps_back), np.split(toa_us, steps_back), strict=True):
            if not self._counter.follow(int(times[0]), LATE_US, WRAP_REACH_US):
                self.link.restarts += 1
                yield Event.RESTART
            self._counter.follow(int(times[-1]), 1 << 64, 0)
            part["toa_ns"] += 1000 * self._counter.carried
            yield part


def _usual_columns(line: str) -> Table:
    separator = next((mark for mark in ";\t," if mark in line), " ")
    cells = line.split() if separator == " " else line.split(separator)
    names = (*REQUIRED, "emitter", "pri_us")[: max(len(cells), len(REQUIRED))]
    return Table("the pulse port", {name: i for i, name in enumerate(names)}, len(names), separator, 0)

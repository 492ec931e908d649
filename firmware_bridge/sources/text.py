"""A radar receiver that prints each pulse as a line of text."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.sources.following import Counter
from skerry.firmware_bridge.sources.source import Event, LinkHealth, Source
from skerry.firmware_bridge.tables.pulse_columns import REQUIRED, columns_option, read_choices
from skerry.firmware_bridge.tables.pulse_layout import find_layout, is_by_number
from skerry.firmware_bridge.tables.pulse_table import RowParser
from skerry.kernels.arrays import PULSE, Pulses, joined

NAME = "the pulse port"
MAX_LINE = 1024
LATE_US = 50_000
WRAP_REACH_US = 60_000_000  # With no sequence numbers, a longer step across a wrap looks like a restart.
HARMLESS_US = 2_000_000  # A time that is ahead by less ends no track.
WITNESSES = 2  # Lines that must agree with one whose time steps back.
# What a radar's pulse can be, in any unit of level. Outside these, a number was meant for another column or unit.
POSSIBLE = {"rf_mhz": (100, 300_000), "pw_us": (0, 10_000), "pa_dbm": (-250, 200), "doa_deg": (-360, 720)}


class _Impossible(SkerryError):
    """The numbers are sound, but not in the layout that was assumed."""


class TextPulses(Source[Pulses]):
    """The lines are rows of a pulse table, laid out as `columns` and the last header say, or else as the plain table.

    `header` is one that was heard before a restart, and `keep_header` is told of each new one.
    """

    ends = b"\r\n"

    def __init__(
        self,
        link: LinkHealth,
        columns: Sequence[str] = (),
        header: str | None = None,
        keep_header: Callable[[str], object] = lambda _: None,
    ) -> None:
        super().__init__(link)
        self._clock = _Clock(link)
        self._choices = read_choices(columns)
        self._by_number = is_by_number(self._choices)
        self._header, self._keep_header = None if self._by_number else header, keep_header
        self._assuming = not self._by_number  # Until a header is heard.
        self._rows_under = lru_cache(16)(self._make_rows)
        self._rows: RowParser | None = None
        self._last_rows: RowParser | None = None
        self._partial = b""
        self._mid_line = False

    def feed(self, data: bytes) -> Iterator[Pulses | Event]:
        *lines, partial = (self._partial + data).replace(b"\r", b"\n").split(b"\n")
        self._partial = partial[: MAX_LINE + 1]
        if lines and self._mid_line:
            self.link.dropped_bytes += len(lines.pop(0))
            self._mid_line = False
        text = [b"?" if len(line) > MAX_LINE or line.count(b'"') % 2 else line for line in lines if line.strip()]
        for pulses in self._parse(text):
            yield from self._clock.follow(pulses)

    def interrupt(self, overloaded: bool) -> None:
        self._partial, self._mid_line = b"", overloaded

    def pause(self) -> Sequence[Pulses]:
        return self._clock.release()

    @property
    def garbled(self) -> bool:
        return super().garbled or len(self._partial) > MAX_LINE

    def _parse(self, lines: list[bytes]) -> Iterator[Pulses]:
        """Halve the lines until each bad one stands alone, so that it costs only itself."""
        if not lines:
            return
        try:
            rows = self._rows or self._rows_under(self._header or self._header_for(lines[0]))
            pulses, _ = rows.read(b"\n".join([*lines, b""]), _check_possible if self._assuming else None)
            if len(pulses) < len(lines):
                raise SkerryError("a line holds no pulse")
            yield pulses
            # Two lines that agree fix the layout. After that, a line that has lost a cell cannot pass for a pulse.
            self._rows = rows if len(lines) > 1 or rows is self._last_rows else self._rows
            self._last_rows = rows
        except SkerryError as error:
            if len(lines) > 1:
                yield from self._parse(lines[: len(lines) // 2])
                yield from self._parse(lines[len(lines) // 2 :])
            elif isinstance(error, _Impossible) and not self._rows:
                self.link.refuse(error)
            elif not self._take_header(lines[0]):
                self.link.corrupt_frames += 1

    def _take_header(self, line: bytes) -> bool:
        try:
            header = line.decode()
            if self._by_number:  # The user's word stands, but a header is no damage.
                find_layout([header], NAME, {}, plain_units=True)
            else:
                self._rows, self._assuming = self._rows_under(header), False
        except (SkerryError, UnicodeDecodeError):
            return False
        self.idle_lines += 1
        if header != self._header and not self._by_number:
            self._header = header
            self._keep_header(header)
        return True

    def _header_for(self, line: bytes) -> str:
        """The plain table's, as wide as this line. Columns that are all given by number need only a row."""
        separator = next((mark for mark in (b";", b"\t", b",") if mark in line), b" ")
        count = len(line.split() if separator == b" " else line.split(separator))
        names = ["0"] * count if self._by_number else [*REQUIRED, "emitter", "pri"][: max(count, len(REQUIRED))]
        return separator.decode().join(names)

    def _make_rows(self, header: str) -> RowParser:
        return RowParser(find_layout([header], NAME, self._choices, plain_units=True), NAME, full_rows=True)


def _check_possible(pulses: Pulses) -> None:
    swapped = (pulses["pa_dbm"] > 0) & (pulses["doa_deg"] < 0)
    if swapped.any() or any(
        ((pulses[key] < low) | (pulses[key] > high)).any() for key, (low, high) in POSSIBLE.items()
    ):
        advice = f"have the sensor send its header, or give {columns_option()}"
        raise _Impossible(f"the lines cannot be pulses in the columns that were assumed; {advice}")


class _Clock:
    """Text has no checksum, so a line whose time jumps is held until the next lines show whether the clock did."""

    def __init__(self, link: LinkHealth) -> None:
        self._link, self._counter = link, Counter(link)
        self._last_us: int | None = None  # Of the last line that was believed.
        self._held: Pulses = np.zeros(0, PULSE)

    def follow(self, pulses: Pulses) -> Iterator[Pulses | Event]:
        self._held = joined([self._held, pulses]) if len(self._held) else pulses
        while len(self._held):
            toa_us = self._held["toa_ns"] // 1000
            believed = self._believe(*toa_us[: 1 + WITNESSES].tolist())
            if believed is None:
                return
            if not believed:
                self._held = self._held[1:]
                self._link.corrupt_frames += 1
                continue
            if not self._counter.follow(int(toa_us[0]), LATE_US, WRAP_REACH_US):
                self._link.restarts += 1
                yield Event.RESTART
            jumps = np.flatnonzero(np.abs(np.diff(toa_us)) > LATE_US)
            count = int(jumps[0]) + 1 if len(jumps) else len(toa_us)
            self._last_us = int(toa_us[count - 1])
            self._counter.follow(self._last_us, 1 << 64, 0)
            yield self._take(count)

    def release(self) -> list[Pulses]:
        """No line has come to judge by. One that can do no harm goes on, but the clock is not set by it."""
        if len(self._held) != 1:
            return []
        harmless = self._last_us is None or 0 < int(self._held["toa_ns"][0]) // 1000 - self._last_us <= HARMLESS_US
        return [self._take(1)] if harmless else []

    def _believe(self, toa_us: int, *next_us: int) -> bool | None:
        """None if it takes more lines to tell."""
        last_us = self._last_us
        if last_us is not None and abs(toa_us - last_us) <= LATE_US:
            return True
        forward = last_us is None or toa_us > last_us
        follows = [later_us >= toa_us - LATE_US for later_us in next_us]
        if forward and follows and follows[0]:
            return True
        if len(next_us) < WITNESSES:
            return None
        if last_us is None:
            return any(follows)
        resumes = [later_us >= last_us - LATE_US for later_us in next_us]  # From where the clock was.
        if not forward:
            agreed = any(follow and not resume for follow, resume in zip(follows, resumes, strict=True))
            return agreed and not any(-LATE_US <= later_us - last_us <= WRAP_REACH_US for later_us in next_us)
        if any(resumes):
            return abs(next_us[1] - toa_us) <= LATE_US or (follows[1] and not resumes[0])
        return toa_us - last_us <= WRAP_REACH_US  # The last line before a restart or a wrap, or a damaged one.

    def _take(self, count: int) -> Pulses:
        taken, self._held = self._held[:count], self._held[count:]
        taken["toa_ns"] += 1000 * self._counter.carried
        self._link.frames += count
        return taken

"""Drains one sensor's port into its channel, and sheds what the box has no time for.

Waking costs more than the work on a frame, so a loop leaves bytes to gather for as long as no result waits for them.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skerry.edge.bundle.contents import Bundle
from skerry.edge.reports import Report
from skerry.edge.service.channel import Channel
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.transport.pipe import Pipe
from skerry.firmware_bridge.transport.port import NO_PATIENCE, READ_SIZE, Patience, ReopeningPort
from skerry.firmware_bridge.transport.streams import Overrun

TICK_S = 1.0
MAX_LAG_S = 2.0  # Input that has waited this long is dropped, so that results stay current.
MAX_BACKLOG = 600_000  # Bytes: MAX_LAG_S at 3 Mbaud. A faster sender, such as a replay, is made to wait.
GAP = b""  # In the backlog, marks where the port went or overran.
CATCH_UP_S = 0.01
# Summaries and contacts come once a second, so their pulses can wait to be sorted together.
PULSE_PATIENCE = Patience(hold_s=0.25, quiet_s=0.05, enough_bytes=24_000)
WINDOW_S = 1
AUDIO_QUIET_S = 0.1  # Twice the time between frames.
EARLY = 0.9  # So much of a window's remainder is waited for, since frames vary in their size and their delay.


class InputHealth(NamedTuple):
    link: LinkHealth
    latencies_s: Sequence[float]  # Lately, from when bytes were due to being done with them.


class InputLoop:
    max_lag_s = MAX_LAG_S

    def __init__(
        self,
        line: ReopeningPort | Pipe,
        channel: Channel[Any],
        emit: Callable[[Sequence[Report]], None],
        patience: Patience = NO_PATIENCE,
    ) -> None:
        self.line, self.channel, self._emit, self._patience = line, channel, emit, patience
        self.advanced_at = time.monotonic()
        self.offered: Bundle | None = None  # Set from another thread. It is taken up between two reads.
        self.adopted: Bundle | None = None
        self._backlog: deque[tuple[bytes, float, float]] = deque()  # Bytes, when they were due, and when they came.
        self._backlog_bytes = 0
        self._latencies_s: deque[float] = deque(maxlen=512)

    @property
    def health(self) -> InputHealth:
        return InputHealth(self.channel.link, list(self._latencies_s))

    def run(self, stopping: Callable[[], bool]) -> None:
        """An idle loop looks at `stopping` and `offered` only once a tick, unless its line is woken."""
        self._gather(0)
        self.advanced_at = time.monotonic()
        next_tick = self.advanced_at + TICK_S
        while not stopping():
            if (offered := self.offered) and offered is not self.adopted:
                self._emit(self.channel.adopt(offered))
                self.adopted = offered
            self._gather(0 if self._backlog else next_tick - self.advanced_at)
            if self._backlog:
                self._work()
            self.advanced_at = time.monotonic()
            if self.advanced_at >= next_tick:
                next_tick = self.advanced_at + TICK_S
                self._emit(self.channel.tick())
        for _ in range(2):  # The first may only answer the waking.
            self._gather(0)
        while self._backlog:
            self._work()
        self._emit(self.channel.finish())

    def _gather(self, wait_s: float) -> None:
        """Reading comes before working, because the system's buffer is small and overflows without a word."""
        line, link = self.line, self.channel.link
        try:
            while self._backlog_bytes < MAX_BACKLOG:
                data, age_s = line.gather(wait_s, self._patience, self.channel.ends)
                if not data:
                    break
                self._queue(data, age_s)
                wait_s = 0
        except Overrun:
            link.gaps += 1
            self._queue(GAP)
        if link.connected != line.connected:
            link.connected, link.problem = line.connected, line.problem
            link.reconnects += link.connected
            if not link.connected:
                self._queue(GAP)

    def _queue(self, data: bytes, age_s: float = 0) -> None:
        now = time.monotonic()
        self._backlog.append((data, now, now - age_s))
        self._backlog_bytes += len(data)

    def _work(self) -> None:
        data, due_at, arrived_at = self._backlog.popleft()
        if time.monotonic() - due_at > self.max_lag_s:
            self.channel.interrupt(self._backlog_bytes)
            self._backlog.clear()
            self._backlog_bytes = 0
        elif data == GAP:
            self.channel.interrupt()
        else:
            while self._backlog and self._backlog[0][0] != GAP and len(data) < READ_SIZE:
                more, _, arrived_at = self._backlog.popleft()
                data += more
            self._backlog_bytes -= len(data)
            self._emit(self._feed(data, arrived_at))
            self._latencies_s.append(time.monotonic() - due_at)

    def _feed(self, data: bytes, arrived_at: float) -> list[Report]:
        return self.channel.feed(data, arrived_at)


class AudioLoop(InputLoop):
    """After one window's results there are none until the next is whole. Only its last frames are taken singly."""

    _due_s = -math.inf  # By the sensor's clock. No window ends sooner.

    def _feed(self, data: bytes, arrived_at: float) -> list[Report]:
        before_s = self.channel.heard_s
        reports = super()._feed(data, arrived_at)
        heard_s = self.channel.heard_s
        if heard_s < before_s:  # The sensor has started again.
            self._due_s = -math.inf
        elif reports:
            self._due_s = before_s + WINDOW_S
        if before_s < heard_s < self._due_s:
            hold_s = EARLY * (self._due_s - heard_s)
            self._patience = Patience(hold_s, AUDIO_QUIET_S, int(hold_s * len(data) / (heard_s - before_s)))
        else:
            self._patience = NO_PATIENCE
        return reports


class PipeLoop(InputLoop):
    """Sheds nothing: while the box or its outputs are behind, the pipe's writer waits. The pipe's end is the run's."""

    max_lag_s = math.inf

    def __init__(
        self,
        pipe: Pipe,
        channel: Channel[Any],
        emit: Callable[[Sequence[Report]], None],
        is_behind: Callable[[], bool],
        stop: Callable[[], None],
    ) -> None:
        super().__init__(pipe, channel, emit)
        self._pipe, self._is_behind, self._stop = pipe, is_behind, stop

    def run(self, stopping: Callable[[], bool]) -> None:
        super().run(lambda: stopping() or (self._pipe.ended and not self._backlog))
        if self._pipe.ended and not self.channel.link.records:
            raise SkerryError(self.channel.link.problem or "the pipe ended, and had brought no audio")
        self._stop()

    def _gather(self, wait_s: float) -> None:
        if self._is_behind():
            self._emit(self.channel.feed(b""))  # It is not the sensor that has paused.
            time.sleep(CATCH_UP_S)
        elif not self._pipe.ended and (data := self._pipe.gather(wait_s)[0]):
            self._queue(data)

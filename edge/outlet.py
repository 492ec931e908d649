"""Writes on a thread of its own, so that a slow reader never holds up the inputs."""

import threading
from collections import deque
from collections.abc import Callable

MAX_BULK = 3 << 20  # Bytes that may wait. Lines for single pulses stop first, which leaves room for the rest.
MAX_WAITING = MAX_BULK + (512 << 10)


class Outlet:
    def __init__(
        self, write: Callable[[bytes], bool], room: int = MAX_WAITING, at_once: Callable[[bytes], int] = lambda _: 0
    ) -> None:
        """`write` may block, and returns whether all went. `at_once` never blocks, and returns how much went."""
        self.dropped_lines = 0
        self._write, self._room, self._at_once = write, room, at_once
        self._lines: deque[bytes] = deque()
        self._replies: deque[bytes] = deque(maxlen=1024)  # The host asks again for any that is lost.
        self._waiting = 0
        self._changed = threading.Condition()

    def put(self, lines: bytes, bulk: bool = False) -> None:
        with self._changed:
            if self._waiting + len(lines) > (MAX_BULK if bulk else self._room):
                self.dropped_lines += lines.count(b"\n")
                return
            if rest := lines if self._waiting else lines[self._at_once(lines) :]:  # Waking the thread takes longer.
                self._lines.append(rest)
                self._waiting += len(rest)
                self._changed.notify_all()

    def reply(self, frame: bytes) -> None:
        """Ahead of any results that wait. The line break keeps the next result whole for a reader of lines."""
        with self._changed:
            self._replies.append(frame + b"\n")
            self._changed.notify_all()

    def run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._replies or self._lines)
                is_reply = bool(self._replies)
                data = (self._replies or self._lines).popleft()
            written = self._write(data)
            if not is_reply:
                with self._changed:
                    self._waiting -= len(data)
                    self.dropped_lines += 0 if written else data.count(b"\n")
                    self._changed.notify_all()

    def drain(self, patience_s: float) -> None:
        """Wait until all is written, or the reader has taken nothing for this long."""
        with self._changed:
            while self._waiting and self._changed.wait(patience_s):
                pass

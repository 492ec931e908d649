"""A serial port, named by its device or by a pyserial URL, and one that opens again by itself after it has gone."""

import errno
import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple, Self, TypeAlias

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.threads import start_thread
from skerry.firmware_bridge.transport import streams
from skerry.firmware_bridge.transport.streams import STUCK_S, TERMINAL_ERRORS, ByteStream, open_stream

if sys.platform != "win32":
    from skerry.firmware_bridge.transport.gathering import Gatherer

DEFAULT_BAUD = 921600
READ_SIZE, WAIT_S = streams.READ_SIZE, streams.WAIT_S
START_S = 1.0  # A port that takes longer to open is left to it, so that the others are heard meanwhile.
NO_ANSWER = "it does not answer"
Opener: TypeAlias = Callable[[str], ByteStream]  # For a name that is no serial port and no TCP address.

_OPENING_ERRORS: tuple[type[Exception], ...] = (OSError, ValueError, OverflowError, *TERMINAL_ERRORS)
_CAUSES = {
    errno.ENOENT: "there is no such device",
    errno.EACCES: "permission denied; is this user in the dialout group?",
    errno.EAGAIN: "another program has it open",
    errno.EBUSY: "another program has it open",
    errno.EADDRINUSE: "another program listens there",
    errno.EADDRNOTAVAIL: "this machine has no such address; 0.0.0.0 stands for all that it has",
}


class PortError(SkerryError):
    """The port would not open, or has gone."""


class Patience(NamedTuple):
    """How long bytes may wait for more to join them. Whichever comes first ends the wait."""

    hold_s: float = math.inf  # Since the first of them.
    quiet_s: float = math.inf  # Since the last.
    enough_bytes: int = 0  # Once the frame or line in hand has ended.


NO_PATIENCE = Patience()


class Port:
    def __init__(self, name: str, baud: int = DEFAULT_BAUD, dtr: bool = True, opener: Opener | None = None) -> None:
        self.name = name
        try:
            self._stream = opener(name) if opener else open_stream(name, baud, dtr)
        except _OPENING_ERRORS as error:
            reason = error if opener else error.__context__ or error  # pyserial wraps the error, and repeats the name.
            cause = _CAUSES.get(getattr(reason, "errno", 0), reason)
            if isinstance(reason, TERMINAL_ERRORS):
                cause = "it is not a serial device"
            elif isinstance(reason, TimeoutError):
                cause = NO_ANSWER
            raise PortError(f"cannot open port {name}: {cause}") from error
        self.fileno: Callable[[], int] | None = getattr(self._stream, "fileno", None)  # If it can be read directly.
        logging.getLogger("skerry").debug("opened port %s at %d baud", name, baud)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, wait_s: float = WAIT_S) -> bytes:
        """Whatever has arrived. If nothing has, wait up to `wait_s`: or WAIT_S, for a port with no descriptor."""
        try:
            data = self._stream.read(wait_s)
        except BlockingIOError:
            return b""
        except (OSError, ValueError) as error:  # The second, if another thread has closed a socket.
            raise self.lost(error) from error
        if data == b"":
            raise self.lost("the other end closed")
        return data or b""

    def write(self, data: bytes) -> None:
        """Waits for as long as the line keeps taking bytes."""
        unsent = memoryview(data)
        while unsent:
            try:
                sent = self._stream.write_some(unsent)
            except BlockingIOError:
                continue
            except (OSError, ValueError) as error:
                raise self.lost(error) from error
            if sent is None:
                raise self.lost(f"it has taken no byte for {STUCK_S} s")
            unsent = unsent[sent:]

    def close(self) -> None:
        """The system sends what is still queued."""
        self._stream.close()

    def lost(self, cause: object) -> PortError:
        return PortError(f"lost port {self.name}: {getattr(cause, 'strerror', None) or cause}")


class ReopeningPort:
    """One thread may read while another writes.

    Opening may take seconds, for a host that does not answer or a name that does not resolve. A writer waits for that.
    A reader never does: it leaves each try to a thread of its own.
    """

    def __init__(self, name: str, baud: int, dtr: bool = True, opener: Opener | None = None) -> None:
        self.name, self.baud, self._dtr, self._opener = name, baud, dtr, opener
        self.problem: str | None = None
        self._port: Port | None = None
        self._opening, self._losing = threading.Lock(), threading.Lock()
        self._attempt: threading.Thread | None = None
        self._wanted = True
        self._gatherer = None if sys.platform == "win32" else Gatherer()

    @property
    def connected(self) -> bool:
        return self._port is not None

    def open(self) -> Port:
        self._wanted = True
        return self._open()

    def start_opening(self) -> threading.Thread:
        """Once the thread has ended, the port is connected or has a problem."""
        if not (self._attempt and self._attempt.is_alive()):
            self._wanted = True
            self._attempt = start_thread("opener", self._try_to_open)
        return self._attempt

    def read(self, wait_s: float = WAIT_S) -> bytes:
        """As `Port.read`. A port that is away counts as silent."""
        if (port := self._port) is None:
            if wait_s:
                time.sleep(wait_s)
                self.start_opening().join(wait_s)
            return b""
        try:
            return port.read(wait_s)
        except PortError as error:
            self._lose(port, error)
            return b""

    def gather(self, wait_s: float, patience: Patience = NO_PATIENCE, ends: bytes = b"") -> tuple[bytes, float]:
        """What arrives within `wait_s`, and how long ago the last of it came.

        `ends` are the bytes that end a frame or line, if any do. A port with no descriptor of its own to wait on has
        no patience, and waits no longer than WAIT_S, since it cannot be woken.
        """
        port = self._port
        if not (port and port.fileno and self._gatherer):
            return self.read(min(wait_s, WAIT_S)), 0
        try:
            return self._gatherer.gather(port.fileno(), wait_s, patience, ends)
        except (OSError, ValueError) as error:
            self._lose(port, port.lost(error))
            return b"", 0

    def wake(self) -> None:
        """From any thread: make `gather` return what it has."""
        if self._gatherer:
            self._gatherer.wake()

    def write(self, data: bytes) -> bool:
        """Return whether it all went."""
        port = None
        try:
            port = self.open()
            port.write(data)
        except PortError as error:
            self._lose(port, error)
            return False
        return True

    def close(self) -> None:
        self._wanted = False
        self._lose(self._port, None)

    def _open(self) -> Port:
        with self._opening:
            if (port := self._port) is None:
                try:
                    port = Port(self.name, self.baud, self._dtr, self._opener)
                except PortError as error:
                    self._lose(None, error)
                    raise
                self.problem, self._port = None, port
            return port

    def _try_to_open(self) -> None:
        with suppress(PortError):
            port = self._open()
            if not self._wanted:  # It was closed meanwhile.
                self._lose(port, None)

    def _lose(self, port: Port | None, error: PortError | None) -> None:
        with self._losing:
            if port is self._port:
                # The first cause is the one to keep. After it, every try finds the device missing.
                self.problem = self.problem or (str(error) if error else None)
                if port:
                    self._port = None
                    self.wake()
                    port.close()


def open_together(lines: Collection[ReopeningPort]) -> list[ReopeningPort]:
    """Return those that failed. One that is still trying after START_S has not failed, but it has a problem too."""
    attempts, deadline = [line.start_opening() for line in lines], time.monotonic() + START_S
    failed = []
    for line, attempt in zip(lines, attempts, strict=True):
        attempt.join(max(deadline - time.monotonic(), 0) if "://" in line.name else None)
        if attempt.is_alive():
            line.problem = line.problem or f"cannot open port {line.name}: {NO_ANSWER}"
        elif not line.connected:
            failed.append(line)
    return failed

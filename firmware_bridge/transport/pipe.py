"""Standard input as a line. Unlike a port it can make its sender wait, and it ends for good."""

import os
import queue
from contextlib import suppress

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.threads import start_thread
from skerry.firmware_bridge.transport.streams import READ_SIZE, WAIT_S

NAME = "-"
READS_AHEAD = 4


class Pipe:
    """A thread reads it, since Windows cannot wait on a pipe with a time limit."""

    connected, problem = True, None

    def __init__(self, descriptor: int = 0) -> None:
        if os.isatty(descriptor):
            raise SkerryError("nothing is piped in; try: arecord -f S16_LE -r 48000 | skerry run --audio -")
        self.ended = False
        self._reads: queue.Queue[bytes | OSError] = queue.Queue(READS_AHEAD)
        start_thread("pipe", lambda: self._pump(descriptor))

    def gather(self, wait_s: float, *_: object) -> tuple[bytes, float]:
        """As `ReopeningPort.gather`, with no patience."""
        with suppress(queue.Empty):
            data = self._reads.get(timeout=min(wait_s, WAIT_S))
            if isinstance(data, OSError):
                raise SkerryError(f"cannot read standard input: {data.strerror}")
            self.ended = not data
            return data, 0
        return b"", 0

    def wake(self) -> None:
        """No wait is long."""

    def _pump(self, descriptor: int) -> None:
        try:
            while data := os.read(descriptor, READ_SIZE):
                self._reads.put(data)
            self._reads.put(b"")
        except OSError as error:
            self._reads.put(error)

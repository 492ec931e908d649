"""The service's threads. If one fails or stalls, the whole service ends, so that it can be started afresh.

Each thing that changes has one owner. Others hand it work through a bounded queue, or read a value that the owner
replaces whole. No input ever waits for a disk, a reader or a modem.

Thread               Owns                                        Is fed by
main                 The watchdog, starting and stopping         Signals, and each loop's time of last advance
pulses, audio, nmea  An input's port, source, pipeline, clock    Its port, and `InputLoop.offered` for a new bundle
                     and health. nmea tells `Surroundings`
tracking             The locator and its memory of the site      The pulses thread. It only reads `Surroundings`
visits               The visits, and their file. audio asks it   Any thread, through `LiveVisits.add`. It reads
                     whose sound a capture is, under a lock      `Surroundings`, to tell of the ships in AIS
writer               One output: JSON lines, TLL or replies      Any thread, through `QueuedWriter`
store                The one connection that writes to SQLite    Any thread, through `Recorder`
uplink               The queue, the savings and the modem        Any thread, through `Uplink.add`
control              The control port, the login and the upload  Its port. It reads the store by its own connection
update               `BoxState`, during one flash or rollback    The control thread. The trial is a process apart
opener               One try at opening a port that is away      `ReopeningPort`
pipe                 Standard input, if that is an input         Whatever is piped in

A thread that reads a port sleeps for up to a second. Whoever needs it sooner calls `ReopeningPort.wake`.
Results go out on the thread that made them, so a subscriber to `Outputs` may be called from any, and must not wait.
The last three hand their failures to whoever started them. `Supervisor` starts the rest.
"""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue

from skerry.edge.service.heap import give_back_holes
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.threads import start_thread

LOOK_S = 1
STALL_S = 60  # Without systemd. Under it, the unit's shorter watchdog acts first.
LIVELY_S = 3  # An idle loop advances once a second.
TIDY_LOOKS = 5


class Supervisor:
    def __init__(self) -> None:
        self.stopping = False
        self._stops: SimpleQueue[None] = SimpleQueue()  # Unlike an Event, it is safe in a signal handler.
        self._error: BaseException | None = None

    def stop(self, error: BaseException | None = None) -> None:
        self._error, self.stopping = self._error or error, True
        self._stops.put(None)

    def start(self, name: str, work: Callable[[], None], urgent: bool = True) -> threading.Thread:
        def guarded() -> None:
            if not urgent:
                _give_way()
            try:
                work()
            except BaseException as error:
                self.stop(error)

        return start_thread(name, guarded)

    def supervise(self, advances: Callable[[], Iterable[float]]) -> None:
        """Feed the watchdog while every loop advances, until told to stop."""
        notify("READY=1")
        stalled_looks = looks = 0
        while not self.stopping:
            # Counted in looks and not by the clock, so that a machine that was suspended has not stalled.
            lively = all(time.monotonic() - moment < LIVELY_S for moment in advances())
            stalled_looks, looks = 0 if lively else stalled_looks + 1, looks + 1
            if stalled_looks * LOOK_S > STALL_S:
                self.stop(SkerryError(f"the service stalled for {STALL_S} s"))
            if lively:
                notify("WATCHDOG=1")
            if looks % TIDY_LOOKS == 0:
                give_back_holes()
            with suppress(Empty):
                self._stops.get(timeout=LOOK_S)
        notify("STOPPING=1")

    def raise_any_error(self) -> None:
        if self._error:
            raise self._error


def _give_way() -> None:
    """Let urgent threads take the core from this one. Only Linux can do that for a single thread."""
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        os.nice(10)


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.setblocking(False)
            systemd.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)

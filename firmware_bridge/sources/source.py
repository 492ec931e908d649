"""What every source shares: it turns a sensor's bytes into items, and counts the health of its link. No I/O."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Generic, TypeVar

from skerry.firmware_bridge.utc import Dated

SILENT_S = 5

Item = TypeVar("Item")


class LinkHealth(Dated, tag="link"):
    """Counted from the start of the service. For text a frame is a line, and for raw audio 20 ms."""

    input: str
    connected: bool = True
    silent: bool = False
    frames: int = 0  # Arrived whole.
    records: int = 0  # Pulses or samples that were classified.
    corrupt_frames: int = 0  # Arrived damaged.
    missing_frames: int = 0  # Sequence numbers that the line lost or damaged.
    refused_frames: int = 0  # Arrived whole, and were of no use.
    dropped_frames: int = 0  # Sequence numbers that this box had no time for.
    dropped_bytes: int = 0
    overloads: int = 0
    gaps: int = 0  # Overruns of a sound card.
    wraps: int = 0
    restarts: int = 0
    silences: int = 0
    reconnects: int = 0
    problem: str | None = None
    degraded: bool = False  # The problem leaves a part of the input in use, as one failed channel of two does.

    @property
    def kind(self) -> str:
        """The input's name, less the number that a second of its kind has: `nmea2` is `nmea`."""
        return self.input.rstrip("0123456789")

    def refuse(self, error: Exception) -> None:
        self.refused_frames += 1
        self.problem = str(error)


class Event(Enum):
    RESTART = "the sensor's stream has started again"


class Source(ABC, Generic[Item]):
    filler = b" \t\r\n"  # What a sensor may send when it has nothing to say.
    ends = b""  # Each frame or line ends in one of these bytes. With none, any byte may complete an item.
    silent_s = SILENT_S  # With no byte for this long, it is silent.
    has_clock = True  # Without one, an item's time counts only what has arrived, and not what was lost.

    def __init__(self, link: LinkHealth) -> None:
        self.link = link
        self.idle_lines = 0  # Understood, but no frames: a repeated header.

    @abstractmethod
    def feed(self, data: bytes) -> Iterator[Item | Event]:
        """What these bytes complete."""

    @abstractmethod
    def interrupt(self, overloaded: bool) -> None:
        """Bytes have been lost since the last ones: to an unplug, or because the box was too slow."""

    def pause(self) -> Sequence[Item]:
        """No byte has come for a second or more, or the input ends. Return what need not be held back any longer."""
        return ()

    @property
    def garbled(self) -> bool:
        """Whether nothing but damage has ever arrived."""
        return self.link.corrupt_frames > 0 and self.link.frames == 0

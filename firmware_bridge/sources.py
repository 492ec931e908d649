"""Turns a sensor's bytes into pulses or audio, and tells its wraps, restarts and losses apart. No I/O."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum
from typing import Generic, TypeVar

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.framing import MAX_BODY, MAX_STUFFED, Frame, FrameDecoder
from skerry.firmware_bridge.link import Link
from skerry.firmware_bridge.records import decode_audio, decode_pulses
from skerry.firmware_bridge.wire import CLOCK, AudioBlock
from skerry.kernels.arrays import Pulses

WRAP = 1 << 32
MAX_MISSING = 1 << 28  # Frames. A longer jump in the sequence is a restart.

Item = TypeVar("Item")


class Event(Enum):
    RESTART = "the sensor's stream has started again"


class Source(ABC, Generic[Item]):
    def __init__(self, link: Link) -> None:
        self.link = link

    @abstractmethod
    def feed(self, data: bytes) -> Iterator[Item | Event]:
        """What these bytes complete."""

    @abstractmethod
    def interrupt(self, overloaded: bool) -> None:
        """Bytes have been lost since the last ones: to an unplug, or because the box was too slow."""

    def pause(self) -> None:
        """No byte has come for a second or more."""

    @property
    def garbled(self) -> bool:
        """Whether nothing but damage has ever arrived."""
        return self.link.corrupt_frames > 0 and self.link.frames == 0


class Counter:
    """Extends a sensor's count, which may be a 32-bit one that wraps."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.reset()

    def reset(self) -> None:
        self._last: int | None = None
        self.carried = 0  # What the wraps so far add to a count.

    def follow(self, count: int, late: int, reach: int) -> bool:
        """Return False if the count has started again.

        It may step back by `late`, for a record that was reported late, and forward by `reach` across a wrap.
        """
        last, self._last = self._last, count
        if last is None or count >= last - late:
            return True
        if last < WRAP and count + WRAP - last <= reach:
            self.carried += WRAP
            self._link.wraps += 1
            return True
        self.carried = 0
        return False


class FramedSource(Source[Item]):
    """A sensor that speaks docs/wire-protocol.md."""

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._decoder = FrameDecoder()
        self._counter = Counter(link)
        self._next_sequence: int | None = None
        self._unframed_bytes = 0
        self._overloaded = False

    def feed(self, data: bytes) -> Iterator[Item | Event]:
        frames = self._decoder.feed(data)
        self.link.corrupt_frames = self._decoder.corrupt
        self._unframed_bytes = 0 if frames else self._unframed_bytes + len(data)
        # Frames that arrive together go on as one array, up to the size of one frame: most costs are for a call.
        run: list[Frame] = []
        size = carried = 0
        for frame in frames:
            restarted = not self._follow(frame)
            if run and (restarted or carried != self._counter.carried or size + len(frame.body) > MAX_BODY):
                yield from self._items(run, carried)
                run, size = [], 0
            if restarted:
                yield Event.RESTART
            run.append(frame)
            size, carried = size + len(frame.body), self._counter.carried
        if run:
            yield from self._items(run, carried)

    def interrupt(self, overloaded: bool) -> None:
        self._decoder.resynchronise()
        self._overloaded |= overloaded

    @property
    def garbled(self) -> bool:
        return super().garbled or self._unframed_bytes > 2 * MAX_STUFFED

    def _items(self, run: list[Frame], carried: int) -> Iterator[Item]:
        try:
            item = self._decode(run, carried)
        except SkerryError as error:
            if len(run) == 1:
                self.link.refuse(error)
                return
            for frame in run:  # So that a gap or a bad frame costs only itself.
                yield from self._items([frame], carried)
            return
        refused = self.link.refused_frames
        yield item
        if self.link.refused_frames > refused:  # Whoever took the item counted it as one frame.
            self.link.refused_frames = refused + len(run)

    def _follow(self, frame: Frame) -> bool:
        """Return False if the sensor has started again."""
        self.link.frames += 1
        rate, first = CLOCK.unpack_from(frame.body.ljust(CLOCK.size, b"\0"))
        if self._follow_sequence(frame.sequence) and self._counter.follow(first, rate // 20, WRAP // 2):
            return True
        self.link.restarts += 1
        self._counter.reset()
        self._counter.follow(first, 0, 0)
        return False

    def _follow_sequence(self, sequence: int) -> bool:
        skipped = 0 if self._next_sequence is None else (sequence - self._next_sequence) % WRAP
        self._next_sequence, overloaded, self._overloaded = sequence + 1, self._overloaded, False
        if skipped > MAX_MISSING:
            return False
        if overloaded:
            self.link.dropped_frames += skipped
        else:
            self.link.missing_frames += skipped
        return True

    @abstractmethod
    def _decode(self, run: list[Frame], carried: int) -> Item: ...


class FramedPulses(FramedSource[Pulses]):
    def _decode(self, run: list[Frame], carried: int) -> Pulses:
        return decode_pulses(*run, carried=carried)


class FramedAudio(FramedSource[AudioBlock]):
    def _decode(self, run: list[Frame], carried: int) -> AudioBlock:
        return decode_audio(*run, carried=carried)

"""A sensor that speaks the wire protocol."""

from collections.abc import Callable, Iterator

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.sources.following import FrameRuns
from skerry.firmware_bridge.sources.source import Event, Item, LinkHealth, Source
from skerry.firmware_bridge.wire.encoding import AudioBlock
from skerry.firmware_bridge.wire.framing import Frame
from skerry.firmware_bridge.wire.records import decode_audio, decode_pulses
from skerry.kernels.arrays import Pulses


class FramedSource(Source[Item]):
    """docs/wire-protocol.md says what it makes of a stream."""

    filler = ends = b"\0"

    def __init__(self, link: LinkHealth, decode: Callable[..., Item]) -> None:
        super().__init__(link)
        self._runs, self._decode = FrameRuns(link), decode

    def feed(self, data: bytes) -> Iterator[Item | Event]:
        return self._items(self._runs.feed(data))

    def interrupt(self, overloaded: bool) -> None:
        self._runs.interrupt(overloaded)

    @property
    def garbled(self) -> bool:
        return super().garbled or self._runs.is_lost

    def _items(self, runs: list[tuple[bool, list[Frame], int]]) -> Iterator[Item | Event]:
        link = self.link
        for restarted, frames, carried in runs:
            if restarted:
                yield Event.RESTART
            try:
                item = self._decode(*frames, carried=carried)
            except SkerryError as error:
                if len(frames) == 1:
                    link.refuse(error)
                else:  # So that a gap or a bad frame costs only itself.
                    yield from self._items([(False, [frame], carried) for frame in frames])
                continue
            refused = link.refused_frames
            yield item
            if link.refused_frames > refused:  # Whoever took the item counted it as one frame.
                link.refused_frames = refused + len(frames)


class FramedPulses(FramedSource[Pulses]):
    def __init__(self, link: LinkHealth) -> None:
        super().__init__(link, decode_pulses)


class FramedAudio(FramedSource[AudioBlock]):
    def __init__(self, link: LinkHealth) -> None:
        super().__init__(link, decode_audio)

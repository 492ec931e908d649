from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.wire.framing import Frame

class Counter:
    """Extends a sensor's count, which may be a 32-bit one that wraps."""

    def __init__(self, link: LinkHealth) -> None: ...
    @property
    def carried(self) -> int:
        """What the wraps so far add to a count."""

    def reset(self) -> None: ...
    def follow(self, count: int, late: int, reach: int) -> bool:
        """Return False if the count has started again.

        It may step back by `late`, for a record that was reported late, and forward by `reach` across a wrap.
        """

class FrameRuns:
    """Gathers frames that arrive together, up to twice the size of one frame, since most costs are for a call.

    It keeps the link's counts of frames.
    """

    def __init__(self, link: LinkHealth) -> None: ...
    def feed(self, data: bytes, /) -> list[tuple[bool, list[Frame], int]]:
        """For each run: whether the sensor started again before it, its frames, and what wraps add to their clock."""

    def interrupt(self, overloaded: bool) -> None:
        """Bytes have been lost. If the box was `overloaded`, the frames in them count as dropped and not missing."""

    @property
    def is_lost(self) -> bool:
        """Whether far more bytes than any frame has have come since the last sound one."""

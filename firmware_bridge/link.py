"""The health of one input."""

from msgspec import Struct


class Link(Struct, tag="link"):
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
    wraps: int = 0
    restarts: int = 0
    silences: int = 0
    reconnects: int = 0
    problem: str | None = None

    def refuse(self, error: Exception) -> None:
        self.refused_frames += 1
        self.problem = str(error)

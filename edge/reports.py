"""What the service says. Each record is one JSON line, with its `type`. See docs/running.md."""

from typing import TypeAlias

from msgspec import Struct


class Ready(Struct, tag="ready"):
    """The ports are open, so nothing sent from now on is missed."""

    bundle: str
    engine: str
    vector_path: str


class Pulse(Struct, tag="pulse", gc=False):
    toa_ns: int
    emitter: int
    doa_deg: float
    direct: int
    p_direct: float


class PulseSummary(Struct, tag="pulses"):
    """One emitter's pulses since its last summary."""

    emitter: int
    start_s: float
    end_s: float
    pulses: int
    direct: int
    scattered: int
    bearing_deg: float | None  # The circular mean of the direct pulses.


class Ship(Struct, tag="ship"):
    start_s: float
    label: str
    confidence: float


class Link(Struct, tag="link"):
    """One input's health, counted from the start."""

    input: str
    connected: bool = True
    frames: int = 0
    corrupt_frames: int = 0  # Failed their CRC.
    missing_frames: int = 0  # Sequence numbers that never arrived whole.
    refused_frames: int = 0  # Arrived whole, and were of no use.
    restarts: int = 0
    reconnects: int = 0
    problem: str | None = None


Report: TypeAlias = Ready | Pulse | PulseSummary | Ship | Link

"""What the service says. Each record is one JSON line, with its `type`. See docs/running.md."""

from typing import TypeAlias

from msgspec import Struct

from skerry.firmware_bridge.link import Link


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
    bundle: str


class Ship(Struct, tag="ship"):
    start_s: float
    label: str
    confidence: float
    bundle: str


Report: TypeAlias = Ready | Pulse | PulseSummary | Ship | Link

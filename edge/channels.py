"""One input of the service, with no I/O: bytes from a port go in, and reports come out."""

from abc import ABC, abstractmethod
from copy import copy

import numpy as np
from msgspec.structs import replace

from skerry.edge.pulse_sorter import PulseSorter
from skerry.edge.pulse_tally import PulseTally
from skerry.edge.reports import Link, Pulse, Report, Ship
from skerry.edge.ship_identifier import ShipIdentifier
from skerry.firmware_bridge import Frame, FrameDecoder, SkerryError, decode_audio, decode_pulses
from skerry.firmware_bridge.framing import MAX_STUFFED
from skerry.kernels.arrays import Array

GARBLED = "bytes arrive, but no valid frame; check the baud rate"


class Channel(ABC):
    def __init__(self, name: str) -> None:
        self.link = Link(name)
        self._told = copy(self.link)
        self._decoder = FrameDecoder()
        self._next_sequence: int | None = None
        self._unframed_bytes = 0
        self._corrupt_at_last_frame = 0

    def feed(self, data: bytes) -> list[Report]:
        reports: list[Report] = []
        frames = self._decoder.feed(data)
        self.link.corrupt_frames = self._decoder.corrupt
        self._unframed_bytes = 0 if frames else self._unframed_bytes + len(data)
        for frame in frames:
            self.link.frames += 1
            self._corrupt_at_last_frame = self._decoder.corrupt
            reports += self._follow_sequence(frame.sequence)
            try:
                reports += self._take(frame)
                self.link.problem = None if self.link.problem == self._told.problem else self.link.problem
            except SkerryError as error:
                self.link.refused_frames += 1
                self.link.problem = str(error)
        return reports

    def tick(self) -> list[Report]:
        """Called once a second. Reports the link if anything but its count of good frames has changed."""
        damaged = self._decoder.corrupt > self._corrupt_at_last_frame and self.link.frames == self._told.frames
        if self._unframed_bytes > 2 * MAX_STUFFED or (damaged and self._unframed_bytes and not self.link.frames):
            self.link.problem = GARBLED
        changed = replace(self._told, frames=self.link.frames) != self.link
        self._told = copy(self.link)
        return [self._told] if changed else []

    def finish(self) -> list[Report]:
        """Whatever was held back, and the link's final counts."""
        return [*self._restart(), copy(self.link)]

    def _follow_sequence(self, sequence: int) -> list[Report]:
        skipped = 0 if self._next_sequence is None else (sequence - self._next_sequence) % 2**32
        self._next_sequence = sequence + 1
        if skipped < 2**31:
            self.link.missing_frames += skipped
            return []
        self.link.restarts += 1
        return self._restart()

    @abstractmethod
    def _take(self, frame: Frame) -> list[Report]:
        """Classify a frame, or raise SkerryError."""

    @abstractmethod
    def _restart(self) -> list[Report]:
        """End the stream, and return what it was holding back."""


class PulseChannel(Channel):
    def __init__(self, sorter: PulseSorter, each_pulse: bool = False) -> None:
        super().__init__("pulses")
        self._sorter = sorter
        self._each_pulse = each_pulse
        self._tally = PulseTally()

    def tick(self) -> list[Report]:
        return [*self._tally.summarise(), *super().tick()]

    def _take(self, frame: Frame) -> list[Report]:
        pulses = decode_pulses(frame)
        found = self._sorter.process(pulses)
        reports: list[Report] = []
        if self._each_pulse:
            columns = [pulses["toa_ns"], found["emitter"], pulses["doa_deg"], found["direct"].view(np.uint8)]
            reports += map(Pulse, *(column.tolist() for column in columns), _rounded(found["p_direct"]))
        return [*reports, *self._tally.add(pulses, found["direct"])]

    def _restart(self) -> list[Report]:
        self._sorter.reset()
        return [*self._tally.summarise()]


class AudioChannel(Channel):
    def __init__(self, identifier: ShipIdentifier) -> None:
        super().__init__("audio")
        self._identifier = identifier
        self._expected: tuple[int, int, int] | None = None  # The next frame's sequence, rate and first sample.
        self._ended: list[Report] = []

    def _take(self, frame: Frame) -> list[Report]:
        samples, rate, first = decode_audio(frame)
        if (frame.sequence, rate, first) != self._expected:  # A gap: no window may span it.
            self._ended += _ships(self._identifier.finish(first / rate))
        self._expected = None
        ships = _ships(self._identifier.process(samples, rate))
        self._expected = ((frame.sequence + 1) % 2**32, rate, first + len(samples))
        reports, self._ended = self._ended + ships, []
        return reports

    def _restart(self) -> list[Report]:
        reports, self._ended, self._expected = self._ended + _ships(self._identifier.finish()), [], None
        return reports


def _ships(found: Array) -> list[Report]:
    return [Ship(round(start_s, 6), label, round(confidence, 6)) for start_s, label, confidence in found.tolist()]


def _rounded(probabilities: Array) -> list[float]:
    return probabilities.astype(float).round(6).tolist()  # type: ignore[no-any-return]

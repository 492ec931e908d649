"""What a box keeps of its raw input, and the gathering of pulses into runs. `clips.py` chooses the audio."""

import io
from collections.abc import Callable
from functools import partial
from typing import Literal, Protocol, TypeAlias

import numpy as np

from skerry.edge.service.clocks import SensorClock
from skerry.edge.tracking.sound_matching import Match
from skerry.firmware_bridge.utc import Dated
from skerry.kernels.arrays import Array, Pulses, joined

RUN_PULSES = 2048
FEWEST_PULSES = 64
MOST_RUNS = 4  # That wait to be compared, which costs less for several at once.
_Parts: TypeAlias = list[tuple[Pulses, Array]]  # Of a run, with their results.


class Capture(Dated):
    kind: Literal["audio", "pulses"]
    uncertainty: float  # From 0 to 1.
    bundle: str
    data: bytes  # A .npy of pulses whose `direct` is the model's answer, or FLAC. In format 1, audio is .npy too.
    sample_rate: int = 0
    recording: str = ""
    start_s: float = 0
    heard_as: str = ""
    match: Match | None = None  # What AIS says of a clip.
    worth: float | None = None  # From 0 to 1, if it is not the uncertainty.

    @property
    def rank(self) -> float:
        """When room is short, the lowest goes first."""
        return self.uncertainty if self.worth is None else self.worth


class Keeper(Protocol):
    def offer(self, kind: str, rank: float, make: Callable[[], Capture]) -> None:
        """Call `make` if a capture of this rank would get room."""


class PulseRuns:
    """Of the runs that end between two offers only the most uncertain is offered, since neighbours are much alike."""

    def __init__(self, keeper: Keeper, bundle_id: str, clock: SensorClock) -> None:
        self._keeper, self._bundle_id, self._clock = keeper, bundle_id, clock
        self._parts: _Parts = []
        self._count = 0
        self._runs: list[_Parts] = []

    def add(self, pulses: Pulses, results: Array) -> None:
        """The results are from `PulseSorter`."""
        while len(pulses) > (room := RUN_PULSES - self._count):
            self.add(pulses[:room], results[:room])
            pulses, results = pulses[room:], results[room:]
        if len(pulses):
            self._parts.append((pulses, results))
            self._count += len(pulses)
            if self._count == RUN_PULSES:
                self._end_run()

    def pause(self) -> None:
        if self._count >= FEWEST_PULSES:
            self.end()

    def end(self) -> None:
        self._end_run()
        self.offer()

    def offer(self) -> None:
        if runs := self._runs:
            self._runs = []
            uncertainty, parts = _most_uncertain(runs)
            self._keeper.offer("pulses", uncertainty, partial(self._capture, uncertainty, parts))

    def _end_run(self) -> None:
        if self._count >= FEWEST_PULSES:
            self._runs.append(self._parts)
        self._parts, self._count = [], 0
        if len(self._runs) > MOST_RUNS:
            self._runs = [_most_uncertain(self._runs)[1]]

    def _capture(self, uncertainty: float, parts: _Parts) -> Capture:
        pulses, results = map(joined, zip(*parts, strict=True))
        pulses["emitter"], pulses["direct"] = results["emitter"], results["direct"]
        start_s = pulses["toa_ns"].item(0) / 1e9
        return self._clock.reckoning.date(
            Capture("pulses", uncertainty, self._bundle_id, _npy(pulses), start_s=start_s)
        )


def _most_uncertain(runs: list[_Parts]) -> tuple[float, _Parts]:
    def uncertainty(parts: _Parts) -> float:
        p_direct = np.concatenate([results["p_direct"] for _, results in parts])
        return 1 - 2 * float(np.abs(p_direct - 0.5).sum()) / len(p_direct)

    return max(((uncertainty(parts), parts) for parts in runs), key=lambda run: run[0])


def _npy(values: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, values, allow_pickle=False)
    return content.getvalue()

"""What a box keeps of its raw input, and the gathering of pulses into runs. `clips.py` chooses the audio."""

import io
from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter
from typing import Literal, Protocol

import numpy as np

from skerry.edge.service.clocks import SensorClock
from skerry.edge.tracking.sound_matching import Match
from skerry.firmware_bridge.utc import Dated
from skerry.kernels.arrays import Array, Pulses, joined

RUN_PULSES = 2048
FEWEST_PULSES = 64
SPARE_RUNS = 4  # They wait for another chance, so that a short burst is captured whole.
_UNCERTAINTY = attrgetter("uncertainty")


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


class _Run:
    def __init__(self) -> None:
        self.parts: list[tuple[Pulses, Array]] = []  # With their results.
        self.count = 0

    @cached_property
    def uncertainty(self) -> float:
        p_direct = np.concatenate([results["p_direct"] for _, results in self.parts])
        return 1 - 2 * float(np.abs(p_direct - 0.5).sum()) / self.count


class PulseRuns:
    """While pulses keep coming, only the most uncertain runs are offered, since neighbours are much alike."""

    def __init__(self, keeper: Keeper, bundle_id: str, clock: SensorClock) -> None:
        self._keeper, self._bundle_id, self._clock = keeper, bundle_id, clock
        self._run = _Run()
        self._waiting: list[_Run] = []  # In the order that they came.

    def add(self, pulses: Pulses, results: Array) -> None:
        """The results are from `PulseSorter`."""
        while len(pulses) > (room := RUN_PULSES - self._run.count):
            self.add(pulses[:room], results[:room])
            pulses, results = pulses[room:], results[room:]
        if len(pulses):
            self._run.parts.append((pulses, results))
            self._run.count += len(pulses)
            if self._run.count == RUN_PULSES:
                self._end_run()

    def offer_one(self) -> None:
        if self._waiting:
            self._offer(max(self._waiting, key=_UNCERTAINTY))
            self._thin()

    def pause(self) -> None:
        """Offer all that waits. A run that is still too short is left to grow."""
        if self._run.count >= FEWEST_PULSES:
            self._end_run()
        while self._waiting:
            self._offer(self._waiting[0])

    def end(self) -> None:
        self.pause()
        self._run = _Run()

    def _end_run(self) -> None:
        self._waiting.append(self._run)
        self._run = _Run()
        if len(self._waiting) > 2 * SPARE_RUNS:  # No sooner, because ranking several at once costs less.
            self._thin()

    def _thin(self) -> None:
        while len(self._waiting) > SPARE_RUNS:
            self._waiting.remove(min(self._waiting, key=_UNCERTAINTY))

    def _offer(self, run: _Run) -> None:
        self._waiting.remove(run)
        self._keeper.offer("pulses", run.uncertainty, partial(self._capture, run))

    def _capture(self, run: _Run) -> Capture:
        pulses, results = map(joined, zip(*run.parts, strict=True))
        pulses["emitter"], pulses["direct"] = results["emitter"], results["direct"]
        start_s = pulses["toa_ns"].item(0) / 1e9
        capture = Capture("pulses", run.uncertainty, self._bundle_id, _npy(pulses), start_s=start_s)
        return self._clock.reckoning.date(capture)


def _npy(values: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, values, allow_pickle=False)
    return content.getvalue()

"""Remembers the parts of a stream of audio that a closest approach may turn out to lie in, in bounded memory.

A passage is made up to two hours after its closest approach. So the past is kept as excerpts of `CLIP_S`, compressed,
and when they outgrow their room the one goes that leaves the shortest gap for its loudness. What stays is dense around
each peak, and thin elsewhere.
"""

import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr

from skerry.kernels.arrays import Floats
from skerry.kernels.sonar import rice
from skerry.kernels.sonar.decimator import FILTER_DELAY, MAX_FACTOR, Decimator
from skerry.kernels.sonar.powers import Bands
from skerry.kernels.sonar.spectra import Frames

CLIP_S = 30
ROOM_BYTES = 1_500_000  # Three and a half minutes of a real sea at 8 kHz.
FEWEST_EXCERPTS = 3
SHIP_BANDS_HZ = (22, 44, 88, 177, 354, 707)  # Octaves in which a ship is far louder than rain.
UNHEARD_DB = -10  # A second in which no vessel is heard counts for so much less.
KEENNESS = 2  # An excerpt with twice the power of another is worth four times its gap.
FLOOR_BANDS = 32
STEPS_IN_FLOOR = 8  # Rounding then adds 0.01 dB at most to the quietest band, and what is finer is only noise.
LEAST_POWER = 1e-37  # So that digital silence has a floor.
FULL_SCALE = 1 << 23  # Of FLAC's widest samples that every reader takes.


class Second(NamedTuple):
    start_s: float
    packed: bytes  # Whole numbers of `step`.
    step: float  # A power of two.
    peak: float
    level_db: float


class _Resampler:
    """For one stream. The decimator takes it as far as twice the rate, for a fraction of what soxr would spend."""

    def __init__(self, from_hz: int, to_hz: int) -> None:
        factors = range(2, min(from_hz // (2 * to_hz), MAX_FACTOR) + 1)
        self._factor = max((factor for factor in factors if from_hz % factor == 0), default=1)
        self._decimator = Decimator(self._factor) if self._factor > 1 else None
        self._soxr, self._early = soxr.ResampleStream(from_hz // self._factor, to_hz, 1), FILTER_DELAY

    def process(self, samples: Floats, last: bool = False) -> Floats:
        if self._decimator:
            samples, self._early = self._decimator.process(samples)[self._early :], 0
        return np.asarray(self._soxr.resample_chunk(samples, last))

    def finish(self) -> Floats:
        return self.process(np.zeros(FILTER_DELAY * self._factor if self._decimator else 0, np.float32), last=True)


class _Packer:
    """Rounds a second as coarsely as its quietest band allows."""

    def __init__(self, rate_hz: int) -> None:
        top_hz = int(0.4 * rate_hz)
        self._frames, self._width_hz = Frames(rate_hz), top_hz / FLOOR_BANDS
        self._floors = Bands(self._width_hz * np.arange(FLOOR_BANDS + 1), LEAST_POWER)
        self._octaves = Bands(np.array([edge for edge in SHIP_BANDS_HZ if edge < top_hz]), LEAST_POWER)

    def pack(self, samples: Floats, start_s: float, vessel: bool) -> Second:
        self._frames.reset()
        self._frames.add(samples, 0)
        power, peak = self._frames.power, float(np.abs(samples).max())
        quietest = min(self._floors.powers(power).tolist()[:-1])
        floor = math.sqrt(quietest * len(power) / self._width_hz)  # The RMS of white noise that is as loud.
        step = 2.0 ** (math.frexp(max(floor / STEPS_IN_FLOOR, 4 * peak / FULL_SCALE))[1] - 1)
        octaves = self._octaves.powers(power).tolist()[:-1]
        level_db = 10 * sum(map(math.log10, octaves)) / len(octaves) + UNHEARD_DB * (not vessel)
        return Second(start_s, rice.pack(samples, step), step, peak, level_db)


class Excerpts:
    """For one hydrophone. Audio is brought down to `rate_hz`."""

    def __init__(self, rate_hz: int) -> None:
        self.rate_hz = rate_hz
        self._kept: list[list[Second]] = []
        self._packer = _Packer(rate_hz)
        self._resampler: _Resampler | None = None
        self._waiting = np.zeros(0, np.float32)  # The resampler's output is not in whole seconds.
        self._due: list[tuple[float, bool]] = []  # The seconds that are in it.
        self._next: tuple[float, int] | None = None

    def add(self, second: Floats, start_s: float, vessel: bool) -> None:
        if self._next != (round(start_s, 3), len(second)):
            self._flush()
        self._next = round(start_s + 1, 3), len(second)
        self._due.append((start_s, vessel))
        if len(second) != self.rate_hz:
            self._resampler = self._resampler or _Resampler(len(second), self.rate_hz)
        self._take(self._resampler.process(second) if self._resampler else second)

    def around(self, time_s: float, start_s: float, end_s: float) -> list[Second]:
        """The longest unbroken run of up to `CLIP_S` between two times, as near as may be to a third."""
        if self._due and self._due[0][0] < min(time_s + CLIP_S, end_s):
            self._flush()
        seconds = [
            second for excerpt in self._kept for second in excerpt if start_s - 0.5 < second.start_s < end_s - 0.5
        ]
        runs, first = [], 0
        for last, second in enumerate(seconds):
            first = max(first, last + 1 - CLIP_S) if _follows(seconds[last - 1], second) else last
            runs.append(seconds[first : last + 1])
        # A gap in the stream must not drive the clip far from its time.
        return min(runs, key=lambda run: abs(run[0].start_s + len(run) / 2 - time_s) - 4 * len(run), default=[])

    def forget(self, before_s: float) -> None:
        self._kept = [excerpt for excerpt in self._kept if excerpt[-1].start_s >= before_s]

    def _flush(self) -> None:
        if resampler := self._resampler:
            self._resampler = None
            self._take(resampler.finish())
        self._waiting, self._due = self._waiting[:0], []

    def _take(self, samples: Floats) -> None:
        self._waiting = np.concatenate([self._waiting, samples])
        while len(self._waiting) >= self.rate_hz:
            samples, self._waiting = self._waiting[: self.rate_hz], self._waiting[self.rate_hz :]
            second = self._packer.pack(samples, *self._due.pop(0))
            if self._kept and len(self._kept[-1]) < CLIP_S and _follows(self._kept[-1][-1], second):
                self._kept[-1].append(second)
            else:
                self._make_room()
                self._kept.append([second])

    def _make_room(self) -> None:
        kept = self._kept
        while len(kept) >= FEWEST_EXCERPTS and sum(len(s.packed) for excerpt in kept for s in excerpt) > ROOM_BYTES:
            starts_s = np.array([excerpt[0].start_s for excerpt in kept])
            gaps_s = np.abs(starts_s[1:] - np.append(2 * starts_s[0] - starts_s[1], starts_s[:-2]))
            levels_db = np.array([sum(second.level_db for second in excerpt) / len(excerpt) for excerpt in kept[:-1]])
            del kept[int(np.argmin(KEENNESS * levels_db + 10 * np.log10(gaps_s + 1)))]


def joined(seconds: Sequence[Second], rate_hz: int) -> bytes:
    """One FLAC file. It has the true amplitude, unless that is over full scale or too faint for 24 bits."""
    import soundfile  # It takes over 1 MiB, which a box need not spend before it has a clip.

    peak, finest = max(second.peak for second in seconds), min(second.step for second in seconds)
    fits = peak < 1 and finest * FULL_SCALE >= 1 / STEPS_IN_FLOOR
    scale = FULL_SCALE / (1 if fits else 2.0 ** math.frexp(peak)[1])
    content = io.BytesIO()
    with soundfile.SoundFile(content, "w", rate_hz, 1, "PCM_24", format="FLAC") as file:
        for second in seconds:
            values = np.rint(rice.unpack(second.packed, rate_hz) * (second.step * scale))
            file.write(np.clip(values, -FULL_SCALE, FULL_SCALE - 1).astype(np.int32) << 8)
    return content.getvalue()


def _follows(earlier: Second, later: Second) -> bool:
    return abs(later.start_s - earlier.start_s - 1) < 1e-3

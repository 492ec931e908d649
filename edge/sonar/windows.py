"""Brings a stream of audio to a model's rate, and cuts it into windows."""

import numpy as np
from numpy.typing import ArrayLike

from skerry.edge.sonar.lofar import LofarSettings
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels.arrays import Floats
from skerry.kernels.decimator import MAX_FACTOR, Decimator

MAX_RATE_HZ = 1_000_000
MAX_SAMPLE = 1e12
NO_SAMPLES = np.zeros(0, np.float32)


def check_rate(settings: LofarSettings, sample_rate: int) -> None:
    if sample_rate > MAX_RATE_HZ:
        raise SkerryError(f"audio at {sample_rate} Hz is beyond the limit of {MAX_RATE_HZ} Hz")
    if sample_rate < 2 * settings.top_hz:
        raise SkerryError(f"audio at {sample_rate} Hz lacks the model's band, which reaches {settings.top_hz:g} Hz")


class AudioWindows:
    """One unbroken stretch of audio. A window starts every `hop` samples at the model's rate."""

    def __init__(self, settings: LofarSettings, sample_rate: int, hop: int | None = None) -> None:
        check_rate(settings, sample_rate)
        self.sample_rate = sample_rate
        self._size = settings.window_size
        self._hop = hop or settings.window_size
        self._pending = NO_SAMPLES
        self._offset: np.float32 | None = None
        self._decimator = self._resampler = None
        factor, rest = divmod(sample_rate, settings.rate_hz)
        if rest or factor > MAX_FACTOR:
            import soxr

            self._resampler = soxr.ResampleStream(sample_rate, settings.rate_hz, 1, "float32", "HQ")
        elif factor > 1:
            self._decimator = Decimator(int(factor))

    def process(self, samples: ArrayLike) -> list[Floats]:
        """The windows that these samples complete. Columns are channels, and are mixed."""
        mono = np.asarray(samples, np.float32)
        if mono.ndim == 2:
            mono = mono.mean(axis=1)
        if mono.ndim != 1:
            raise SkerryError(f"audio must be shaped (samples,) or (samples, channels), not {mono.shape}")
        if not len(mono):
            return []
        if not np.abs(mono).max() < MAX_SAMPLE:
            raise SkerryError("the audio holds NaN, infinity or a sample beyond 1e12")
        # The filters start from zero, so a hydrophone's standing offset would strike them as a click.
        if self._offset is None:
            self._offset = mono[0]
        mono = mono - self._offset
        if self._resampler:
            mono = self._resampler.resample_chunk(mono)
        return self._cut(self._decimator.process(mono) if self._decimator else mono)

    def finish(self) -> list[Floats]:
        """End the stretch, and return any window that the resampler was holding back."""
        return self._cut(self._resampler.resample_chunk(NO_SAMPLES, last=True)) if self._resampler else []

    def _cut(self, samples: Floats) -> list[Floats]:
        audio = np.concatenate([self._pending, samples])
        starts = range(0, len(audio) - self._size + 1, self._hop)
        self._pending = audio[len(starts) * self._hop :]
        return [audio[start : start + self._size] for start in starts]

"""Cuts a stream of audio into seconds, checks the sensor in each, and brings it to a model's rate.

Channels are never mixed: hydrophones that are wired in opposition or lie apart would cancel, and a failed one would
spoil the rest. Each is checked alone, and a window is the audio of one that is sound, at its true amplitude.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skerry.edge.sonar.faults import SWINGS, SensorFault, find_fault
from skerry.edge.sonar.lofar import Lofar, LofarSettings
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import tpsw
from skerry.kernels.arrays import Floats
from skerry.kernels.sonar.cutter import Gauge, WindowCutter
from skerry.kernels.sonar.decimator import MAX_FACTOR, Decimator

MAX_RATE_HZ = 1_000_000
MAX_CHANNELS = 256
NO_SAMPLES = np.zeros(0, np.float32)
NOISE_WORTH = 1e-3  # Beside tonal power. Enough to prefer a hydrophone in the sea to an input that only hisses.
BETTER = 2  # In power. At the start, the first channel is preferred to one that is only its equal.
CLEARLY_BETTER = 10  # In power. Tonals fade by less between hydrophones, and a change of one may move the level.


class AudioWindow(NamedTuple):
    samples: Floats  # Less their first, which takes off any standing offset.
    fault: SensorFault | None  # Only if no channel is sound.
    channel: int = 1  # Whose samples these are, counted from 1.
    failed_channels: tuple[tuple[int, SensorFault], ...] = ()  # Those that were passed over for a sound one.
    raw: Floats = NO_SAMPLES  # If it is kept: at the stream's own rate, less `offset`.
    offset: float = 0


def check_rate(settings: LofarSettings, sample_rate: int) -> None:
    if sample_rate > MAX_RATE_HZ:
        raise SkerryError(f"audio at {sample_rate} Hz is beyond the limit of {MAX_RATE_HZ} Hz")
    if sample_rate < 2 * settings.top_hz:
        raise SkerryError(f"audio at {sample_rate} Hz lacks the model's band, which reaches {settings.top_hz} Hz")


def as_columns(samples: ArrayLike) -> Floats:
    """With a column for each channel."""
    columns = np.asarray(samples, np.float32)
    if columns.ndim == 1:
        return columns[:, None]
    if columns.ndim != 2 or not 1 <= columns.shape[1] <= MAX_CHANNELS:
        shapes = f"(samples,) or (samples, channels), with up to {MAX_CHANNELS} channels"
        raise SkerryError(f"audio must be shaped {shapes}, not {columns.shape}")
    return columns


def hold_nothing(_samples: ArrayLike, _sample_rate: float) -> bool:
    return False


class AudioWindows:
    """One unbroken stretch of audio. Each window is filtered alone, so it is ready with its last sample."""

    def __init__(self, settings: LofarSettings, sample_rate: float, keep_raw: bool = False) -> None:
        if not float(sample_rate).is_integer():
            raise SkerryError(f"the sample rate must be a whole number of hertz, not {sample_rate}")
        self.sample_rate = int(sample_rate)
        check_rate(settings, self.sample_rate)
        self._settings, self._rate_hz, self._keep_raw = settings, settings.rate_hz, keep_raw
        self._cutters: list[WindowCutter] = []  # For each channel.
        # It takes most blocks for less than `process` would, and says whether it did. Those complete no window.
        self.hold: Callable[[ArrayLike, float], bool] = hold_nothing
        self._chosen, self._margin = 0, BETTER
        factor, rest = divmod(self.sample_rate, settings.rate_hz)
        self._decimator = Decimator(factor) if not rest and 1 < factor <= MAX_FACTOR else None

    def process(self, samples: ArrayLike) -> list[AudioWindow]:
        """The windows that these samples complete. Columns are channels; a new number of them drops a part window."""
        samples = np.asarray(samples)
        if samples.ndim == len(self._cutters) == 1:
            return self._cutters[0].cut(samples, self._window)
        columns = as_columns(samples)
        if not len(columns):
            return []
        if columns.shape[1] != len(self._cutters):
            self._cutters, self._chosen = [WindowCutter(self.sample_rate) for _ in range(columns.shape[1])], 0
            self.hold = self._cutters[0].hold if len(self._cutters) == 1 else hold_nothing
        if len(self._cutters) == 1:
            return self._cutters[0].cut(columns[:, 0], self._window)
        if not np.abs(columns).max() <= SWINGS[1] / 2:  # Before any is cut, so that they stay in step.
            raise SkerryError(f"the audio holds NaN or infinity, or swings by more than {SWINGS[1]:g}")
        channels = [cutter.cut(own, self._window) for cutter, own in zip(self._cutters, columns.T, strict=True)]
        return [self._choose(windows) for windows in zip(*channels, strict=True)]

    def _choose(self, windows: tuple[AudioWindow, ...]) -> AudioWindow:
        """Stay with a channel until it fails, or another hears clearly more."""
        worth = [-1.0 if window.fault else self._worth(window.samples) for window in windows]
        if max(worth) < 0:
            return windows[self._chosen]._replace(channel=self._chosen + 1)
        if worth[self._chosen] * self._margin < max(worth):
            self._chosen = worth.index(max(worth))
        self._margin = CLEARLY_BETTER
        failed = tuple((channel, window.fault) for channel, window in enumerate(windows, 1) if window.fault)
        return windows[self._chosen]._replace(channel=self._chosen + 1, failed_channels=failed)

    def _worth(self, samples: Floats) -> float:
        """The power of the tonals, so that neither loud noise nor a faint hum is preferred to a ship."""
        settings, cells = self._settings, self._lofar.pool(self._lofar.line(samples))
        tonal = tpsw(cells, settings.half_width, settings.gap, settings.threshold) > settings.threshold
        return float(np.sum(np.square(cells, dtype=float) * (tonal + NOISE_WORTH)))

    @cached_property
    def _lofar(self) -> Lofar:
        return Lofar(self._settings)

    def _window(self, raw: Floats, offset: float, gauge: Gauge) -> AudioWindow:
        fault = find_fault(raw, offset, gauge)
        return AudioWindow(self._resampled(raw), fault, 1, (), raw if self._keep_raw else NO_SAMPLES, offset)

    def _resampled(self, raw: Floats) -> Floats:
        if self._decimator:
            return self._decimator.process_window(raw)
        if self.sample_rate == self._rate_hz:
            return raw
        import soxr

        return np.asarray(soxr.resample(raw, self.sample_rate, self._rate_hz))


def one_hydrophone(seconds: Iterable[Floats], sample_rate: int) -> Iterator[Floats]:
    """Blocks of a second each, cut down to the channel that a window would be taken from."""
    windows, channel = None, 1
    for block in seconds:
        if block.ndim == 2:
            windows = windows or AudioWindows(LofarSettings.for_rate(min(sample_rate, 8000)), sample_rate)
            channel = next((window.channel for window in windows.process(block)), channel)
        yield as_columns(block)[:, channel - 1]

"""Turns one window of audio into the forest's features."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct
from numpy.lib.stride_tricks import as_strided

from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import tpsw, tpsw_defaults
from skerry.kernels.arrays import Floats

USABLE_BAND = 0.4  # Of the sample rate. Below it the decimator is flat and free of aliases.
LOWEST_BIN = 2  # The bins under this one hold the hydrophone's offset and the swell.

Count = Annotated[int, Meta(ge=1, le=1 << 20)]


class LofarSettings(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """Audio at `rate_hz` is cut into windows, each the mean of `frames` overlapping spectra."""

    rate_hz: Annotated[int, Meta(ge=1000, le=96000)]
    window_size: Count
    fft_size: Count
    frames: Annotated[int, Meta(ge=2, le=64)]
    half_width: Count
    gap: Count
    threshold: Annotated[float, Meta(gt=0)]
    bands: Annotated[int, Meta(ge=1, le=256)]

    def __post_init__(self) -> None:
        fits = 2 * max(self.gap, self.bands) <= self.bins and self.fft_size + self.frames <= self.window_size
        if not fits or not 0.1 <= self.window_s <= 10 or self.gap > self.half_width:
            raise SkerryError(f"the spectrum settings do not fit together: {self}")

    @classmethod
    def for_rate(cls, rate_hz: int) -> Self:
        """Windows of one second, with bins about 4 Hz wide."""
        fft_size = 1 << round(np.log2(rate_hz / 4))
        return cls(rate_hz, rate_hz, fft_size, 7, *tpsw_defaults(int(USABLE_BAND * fft_size)), bands=40)

    @property
    def bins(self) -> int:
        return int(USABLE_BAND * self.fft_size) - LOWEST_BIN

    @property
    def features(self) -> int:
        return self.bins + self.bands

    @property
    def top_hz(self) -> float:
        return USABLE_BAND * self.rate_hz

    @property
    def window_s(self) -> float:
        return self.window_size / self.rate_hz

    @cached_property
    def taper(self) -> Floats:
        return np.hamming(self.fft_size).astype(np.float32)

    @cached_property
    def band_starts(self) -> np.ndarray:
        """Bands widen with frequency, and each has at least one bin."""
        spare = np.geomspace(8, self.bins - self.bands + 8, self.bands + 1)[:-1] - 8
        return np.rint(spare).astype(np.intp) + np.arange(self.bands)


def spectrum(window: Floats, settings: LofarSettings) -> Floats:
    """The window's LOFAR line: RMS magnitudes over its Hamming frames, at unit peak amplitude.

    A window that holds one value throughout gives zeros.
    """
    low, high = float(window.min()), float(window.max())
    swing = high - low
    if swing <= 1e-5 * abs(high) + 1e-30:  # Resampling leaves that much ripple on a constant.
        return np.zeros(settings.bins, np.float32)
    centred = (window - window.mean()) * np.float32(1 / swing)
    hop = (settings.window_size - settings.fft_size) // (settings.frames - 1)
    frames = as_strided(centred, (settings.frames, settings.fft_size), (4 * hop, 4))
    lines = np.fft.rfft(frames * settings.taper)[:, LOWEST_BIN : LOWEST_BIN + settings.bins]
    return np.asarray(np.sqrt((lines.real**2 + lines.imag**2).sum(axis=0) / settings.frames))


def describe(line: Floats, settings: LofarSettings) -> Floats:
    """The tonals, as TPSW leaves them, then the broadband shape that TPSW removes, in dB about its mean."""
    tonals = tpsw(line, settings.half_width, settings.gap, settings.threshold)
    levels = 10 * np.log10(np.add.reduceat(line**2, settings.band_starts) + np.float32(1e-20))
    return np.concatenate([tonals, levels - levels.mean()])

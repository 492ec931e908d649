"""Turns one window of audio into a classifier's features."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import tpsw_defaults
from skerry.kernels.arrays import Array
from skerry.kernels.sonar.resemblance import Signatures
from skerry.kernels.sonar.spectra import Features, Pools, Spectra

RATES_HZ = range(1000, 96001)
USABLE_BAND = 0.4  # Of the sample rate. Below it the decimator is flat and free of aliases.
LOWEST_BIN = 2  # The bins under this one hold the hydrophone's offset and the swell.

Count = Annotated[int, Meta(ge=1, le=RATES_HZ[-1])]


class LofarSettings(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A window is one second at `rate_hz`. Its line is the mean of `frames` spectra, whose bins are pooled in cells."""

    rate_hz: Annotated[int, Meta(ge=RATES_HZ[0], le=RATES_HZ[-1])]
    fft_size: Count
    frames: Annotated[int, Meta(ge=2, le=64)]
    bins: Count
    cell_share: Annotated[float, Meta(ge=0, le=0.1)]  # A cell's width over its frequency. It has at least one bin.
    half_width: Count  # TPSW's, in cells.
    gap: Count
    threshold: Annotated[float, Meta(gt=0)]
    bands: Annotated[int, Meta(ge=0, le=256)]

    def __post_init__(self) -> None:
        fits = LOWEST_BIN + self.bins <= USABLE_BAND * self.fft_size and self.fft_size <= self.rate_hz
        if not fits or self.gap > self.half_width or max(2 * self.gap, self.bands) > self.cells:
            raise SkerryError(f"the spectrum settings do not fit together: {self}")

    @classmethod
    def for_rate(cls, rate_hz: int) -> Self:
        """Bins about 2 Hz wide, in cells that widen so that Doppler seldom moves a tonal out of its own."""
        fft_size = 1 << round(np.log2(rate_hz / 2))
        return cls(rate_hz, fft_size, 4, int(USABLE_BAND * fft_size) - LOWEST_BIN, 0.008, 16, 2, 2.0, bands=38)

    @classmethod
    def as_in_paper(cls, rate_hz: int) -> Self:
        """The first 400 bins of a 2,048-point FFT, or fewer where the rate is too low to give them."""
        fft_size = min(2048, 1 << int(np.log2(rate_hz / 2)))
        bins = min(400, int(USABLE_BAND * fft_size) - LOWEST_BIN)
        return cls(rate_hz, fft_size, min(2 * rate_hz // fft_size - 1, 64), bins, 0.0, *tpsw_defaults(bins), bands=0)

    @property
    def window_s(self) -> float:
        return 1.0

    @cached_property
    def cell_edges(self) -> Array:
        edges = [0]
        while (edge := edges[-1] + max(1, round(self.cell_share * (LOWEST_BIN + edges[-1])))) <= self.bins:
            edges.append(edge)
        return np.array(edges)

    @property
    def band_edges(self) -> Array:
        return np.linspace(0, self.cells, self.bands + 1).astype(int)

    @property
    def cells(self) -> int:
        return len(self.cell_edges) - 1

    @property
    def features(self) -> int:
        return self.cells + self.bands

    def hz(self, bins: Array) -> Array:
        """The frequencies of places along a line."""
        return np.asarray((LOWEST_BIN + bins) * (self.rate_hz / self.fft_size))

    @property
    def cell_hz(self) -> Array:
        return self.hz((self.cell_edges[:-1] + self.cell_edges[1:] - 1) / 2)

    @property
    def top_hz(self) -> int:
        return round((LOWEST_BIN + self.bins) * self.rate_hz / self.fft_size)

    def signatures(self) -> Signatures:
        """Wide cells are steadier, so they weigh more. Low ones are capped hard, since swell and flow fill them."""
        return Signatures(np.diff(self.cell_edges) ** 0.4, np.clip(self.cell_hz / 50, 0.5, 5))


class Lofar:
    """No feature depends on the audio's gain."""

    def __init__(self, settings: LofarSettings) -> None:
        self.line = Spectra(settings.rate_hz, settings.fft_size, settings.frames, LOWEST_BIN, settings.bins).line
        cells, bands = Pools(settings.cell_edges), Pools(settings.band_edges)
        self.pool = cells.rms
        self.describe = Features(cells, bands, settings.half_width, settings.gap, settings.threshold).of

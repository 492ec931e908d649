from collections.abc import Sequence

from numpy.typing import ArrayLike

from skerry.kernels.arrays import Array, Floats

class Frames:
    power: Floats
    count: int
    def __init__(self, sample_rate: int) -> None: ...
    def add(self, second: ArrayLike, offset: float) -> None: ...
    def reset(self) -> None: ...
    def magnitudes(self, bins: int) -> Floats: ...

class FineSpectra:
    def __init__(self, rate_hz: int, frame_s: int, bins: int) -> None: ...
    def add(self, frames: Frames) -> Floats | None: ...

class Envelopes:
    def __init__(
        self,
        edges_hz: Sequence[int],
        top_hz: int,
        rate_hz: int,
        points: int,
        fft_size: int,
        settle_s: int,
        split_window: tuple[int, int, float],
    ) -> None: ...
    def __len__(self) -> int: ...
    def add(self, frames: Frames) -> None: ...
    def powers(self, ceiling: float, bins: int) -> Floats: ...

def beat_sigmas(spectra: Sequence[Array]) -> Floats: ...

class Spectra:
    def __init__(self, size: int, fft_size: int, frames: int, first: int, bins: int) -> None: ...
    def line(self, window: ArrayLike) -> Floats: ...

class Pools:
    def __init__(self, edges: ArrayLike) -> None: ...
    def rms(self, magnitudes: ArrayLike) -> Floats: ...

class Features:
    def __init__(self, cells: Pools, bands: Pools, half_width: int, gap: int, threshold: float) -> None: ...
    def of(self, line: ArrayLike) -> Floats: ...

def tpsw(spectra: ArrayLike, half_width: int, gap: int, threshold: float) -> Floats:
    """Magnitudes divided by their background, along the last axis, by the two-pass split window.

    A bin's neighbours lie from `gap` to `half_width` bins away on both sides. A bin above `threshold` times their mean
    is replaced by that mean, and the mean of what is left is the background. Silence gives zeros.
    """

def tpsw_defaults(bins: int) -> tuple[int, int, float]:
    """The Brazilian Navy's (half_width, gap, threshold) for spectra of this many bins."""

def tpsw_threshold(half_width: int, gap: int, c: float) -> float:
    """The threshold that lies `c` standard errors above the mean of one window of Rayleigh noise."""

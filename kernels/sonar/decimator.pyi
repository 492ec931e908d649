from numpy.typing import ArrayLike

from skerry.kernels.arrays import Array, Floats

MAX_FACTOR: int
FILTER_DELAY: int

def lowpass(factor: int) -> Array: ...

class Decimator:
    """Low-pass filters a stream, and keeps one sample in `factor`, which is at most MAX_FACTOR.

    The filter delays the output by 13 of its samples.
    """

    @property
    def factor(self) -> int:
        """How many samples go in for each that comes out."""

    def __init__(self, factor: int) -> None: ...
    def reset(self) -> None:
        """Forget the stream so far."""

    def process(self, samples: ArrayLike) -> Floats:
        """The outputs that these mono samples complete. The stream may be cut anywhere."""

    def process_window(self, samples: ArrayLike) -> Floats:
        """The same, as a new stream, for samples that are already known to be finite."""

import numpy as np
from numpy.typing import NDArray

from skerry.kernels.arrays import Floats, Pulses

FEATURES: tuple[str, ...]
FRAME_FEATURES: tuple[str, ...]
PAPER_FEATURES: tuple[str, ...]
MAX_EMITTERS: int

def check_pulses(pulses: Pulses) -> bool: ...
def label_pulses(
    pulses: Pulses, doubtful: NDArray[np.int64], p_direct: Floats, direct_from: float
) -> NDArray[np.void]: ...

class PulseFeatures:
    """Turns pulses that have emitter numbers into rows of FEATURES.

    It follows up to MAX_EMITTERS emitters. One more takes the place of the one heard longest ago.
    """

    def reset(self) -> None:
        """Forget every emitter."""

    def process(self, pulses: Pulses) -> tuple[Floats, NDArray[np.int32], NDArray[np.uint8]]:
        """For each pulse: its features, the index of its emitter's track, and whether that track starts with it.

        These are the three arguments of `Lstm.process`. A track starts again if its time jumps back by over 50 ms.
        """

class FrameFeatures:
    def reset(self) -> None: ...
    def process(self, pulses: Pulses) -> tuple[Floats, NDArray[np.int32], NDArray[np.uint8], NDArray[np.int64]]: ...

class PulseWindows:
    """The radar paper's input: for each pulse, PAPER_FEATURES of its emitter's last `length` pulses.

    Time counts from an emitter's first pulse, and wraps at `toa_span_ns`.
    """

    def __init__(self, length: int = 32, toa_span_ns: int = ...) -> None: ...
    def reset(self) -> None:
        """Forget every emitter."""

    def process(self, pulses: Pulses) -> Floats:
        """Windows of shape (pulses, length, 7), oldest pulse first."""

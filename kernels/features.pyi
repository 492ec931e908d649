import numpy as np
from numpy.typing import NDArray

from skerry.kernels.arrays import Floats, Pulses

FEATURES: tuple[str, ...]
PAPER_FEATURES: tuple[str, ...]
MAX_EMITTERS: int

def check_pulses(pulses: Pulses) -> bool: ...

class PulseFeatures:
    def reset(self) -> None: ...
    def process(self, pulses: Pulses) -> tuple[Floats, NDArray[np.int32], NDArray[np.uint8]]: ...

class PulseWindows:
    def __init__(self, length: int = 32) -> None: ...
    def process(self, pulses: Pulses) -> Floats: ...

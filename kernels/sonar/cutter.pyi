from collections.abc import Callable
from typing import NamedTuple, TypeVar

from numpy.typing import ArrayLike

from skerry.kernels.arrays import Floats

_Result = TypeVar("_Result")

class Gauge(NamedTuple):
    low: float
    high: float
    at_low: int
    at_high: int
    flat: int
    flat_level: float

class WindowCutter:
    def __init__(self, size: int) -> None: ...
    def hold(self, samples: ArrayLike, sample_rate: float) -> bool: ...
    def cut(self, samples: ArrayLike, use: Callable[[Floats, float, Gauge], _Result]) -> list[_Result]: ...

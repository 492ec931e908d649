from typing import Literal

import numpy as np

from skerry.kernels.arrays import Array, Pulses

LABELLED: np.dtype[np.void]
LOT_NS: int
LOT_PULSES: int
BEAM_DB: int

class Lot:
    count: int
    first_ns: int
    last_ns: int
    def take(self, pulses: Pulses, emitter: Array, p_direct: Array) -> int: ...
    def share_out(self) -> dict[int, Array]: ...

class Totals:
    def add(self, pulses: Pulses, results: Array, /) -> int: ...
    def take(self) -> list[tuple[int, int, int, int, int, complex]]: ...

def survey(pulses: Array, direct_from: float) -> tuple[int, float, float]: ...
def find_passes(
    unfinished: Array, pulses: Array, direct_from: float, peak_dbm: float, now_s: float
) -> tuple[list[tuple[float, float]], Array]: ...
def measure_signature(
    pulses: Array,
) -> tuple[float, float, float, float, Literal["fixed", "staggered", "jittered"]] | None: ...

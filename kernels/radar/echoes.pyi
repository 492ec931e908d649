import numpy as np

from skerry.kernels.arrays import Array, Floats

BEARING: int
DELAY: int
LAG: int
UNKNOWN: int
CLUSTER: np.dtype[np.void]
PLOT: np.dtype[np.void]

def find_plots(
    pulses: Array, earlier: tuple[float, float] | None, turn: tuple[float, float] | None
) -> tuple[Array, tuple[float, float], float, float] | None: ...
def clusters_of(
    bearing_deg: Floats,
    delay_us: Floats,
    pa_dbm: Floats,
    burst: Array,
    burst_time_s: Array,
    flash_s: float,
    sigma_deg: float,
    sigma_us: float,
) -> Array: ...

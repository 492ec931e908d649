"""Where an echo puts its scatterer. The receiver is at the origin, and positions are complex: north + 1j * east."""

import numpy as np

from skerry.kernels.arrays import Array

LIGHT_M_PER_US = 299.792458


def position(range_m: Array | float, bearing_deg: Array | float) -> Array:
    return np.asarray(range_m * np.exp(1j * np.radians(bearing_deg)))


def solve(bearing_deg: Array, delay_us: Array, emitter_bearing_deg: float, emitter_range_m: Array | float) -> Array:
    """The radar paper's equation 15, solved for the scatterer's position."""
    detour_m, off_baseline = LIGHT_M_PER_US * delay_us, 1 - np.cos(np.radians(bearing_deg - emitter_bearing_deg))
    range_m = detour_m * (detour_m / 2 + emitter_range_m) / (detour_m + emitter_range_m * off_baseline)
    return position(range_m, bearing_deg)

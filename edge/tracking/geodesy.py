"""Between latitude and longitude on WGS 84, and metres from a receiver: north + 1j * east.

Each function takes one place, or arrays of them.
"""

import cmath
import math
from typing import Any

import numpy as np

from skerry.kernels.angles import turn_deg

EQUATOR_M = 6_378_137.0
ECCENTRICITY_SQUARED = 6.69437999014e-3
KNOT_MPS = 1852 / 3600


def to_local(origin: tuple[float, float], latitude: Any, longitude: Any) -> Any:
    """The true bearing, and the length of the chord: within a metre of the way over the sea, out to 100 km."""
    up, turned = _up(origin[0]), np.exp(1j * np.radians(longitude - origin[1]))
    there = _from_centre(np.exp(1j * np.radians(latitude)))
    chord = (there.real * turned.real + 1j * there.imag - _from_centre(up)) / up  # Upward + 1j * northward.
    flat = chord.imag + 1j * there.real * turned.imag
    return flat * np.hypot(1, chord.real / (abs(flat) + 1e-6))


def to_global(origin: tuple[float, float], position: Any) -> tuple[Any, Any]:
    up, dip = _up(origin[0]), abs(position) / (2 * EQUATOR_M)
    flat = np.sqrt(1 - dip**2) * position
    there = _from_centre(up) + up * (1j * flat.real - dip * abs(position))
    latitude = np.arctan2(there.imag, (1 - ECCENTRICITY_SQUARED) * np.hypot(there.real, flat.imag))
    return np.degrees(latitude), turn_deg(origin[1] + np.degrees(np.arctan2(flat.imag, there.real)))


def _up(latitude: float) -> complex:
    """In the plane of a meridian, a vector is complex: away from the axis + 1j * towards the north pole."""
    return cmath.rect(1, math.radians(latitude))


def _from_centre(up: Any) -> Any:
    return EQUATOR_M * (up - 1j * ECCENTRICITY_SQUARED * up.imag) / (1 - ECCENTRICITY_SQUARED * up.imag**2) ** 0.5

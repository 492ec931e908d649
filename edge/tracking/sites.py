"""Places where a radar may be."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from skerry.firmware_bridge import SkerryError
from skerry.kernels.angles import bearing_of

NEAREST_M, FURTHEST_M = 50, 200_000
HORIZON_M = 100_000  # The radio horizon between a radar on a cliff of 400 m and a mast of 20 m.
SHIP_HORIZON_M = 60_000  # And between two ships with masts of 50 m.
HULL_M = 60  # One sigma of the way from a ship's AIS antenna to what reflects.


@dataclass(frozen=True)
class Site:
    """Something whose position is known. Position and velocity are from the receiver: north + 1j * east."""

    name: str
    position: complex
    velocity: complex = 0
    sigma_m: float = 0
    mmsi: int | None = None
    is_listed: bool = False  # It is from a table of radars, which says nothing of whether this one is heard.

    @classmethod
    def at(cls, range_m: float, bearing_deg: float) -> Self:
        if not NEAREST_M <= range_m <= FURTHEST_M or not abs(bearing_deg) <= 360:
            raise SkerryError(
                f"an emitter cannot be at {range_m:g} m on a bearing of {bearing_deg:g} degrees: the range must be "
                f"from {NEAREST_M} to {FURTHEST_M} m, and the bearing within 360 degrees of north"
            )
        return cls(f"{range_m:g},{bearing_deg:g}", cmath.rect(range_m, math.radians(bearing_deg)))

    @cached_property
    def bearing_deg(self) -> float:
        return bearing_of(self.position)

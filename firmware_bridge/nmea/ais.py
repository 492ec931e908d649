"""What AIS says, in one form for sentences and for downloaded tables. No I/O."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Station: TypeAlias = Literal["class A", "class B", "aircraft", "aid", "base"]

STATUSES = (
    "under way using engine",
    "at anchor",
    "not under command",
    "restricted maneuverability",
    "constrained by her draught",
    "moored",
    "aground",
    "engaged in fishing",
    "under way sailing",
)
SHIP_TYPES = {
    code: name
    for name, codes in {
        "fishing": [30],
        "towing": [31, 32],
        "dredging": [33],
        "diving": [34],
        "military": [35],
        "sailing": [36],
        "pleasure": [37],
        "high-speed craft": range(40, 50),
        "pilot": [50],
        "search and rescue": [51],
        "tug": [52],
        "port tender": [53],
        "law enforcement": [55],
        "passenger": range(60, 70),
        "cargo": range(70, 80),
        "tanker": range(80, 90),
        "other": [*range(20, 30), 54, 58, 59, *range(90, 100)],
    }.items()
    for code in codes
}
FINE_M, COARSE_M = 20, 100
NEAR_M = 60_000  # A ship further off is neither heard nor lit.


class AisPosition(NamedTuple):
    """Of something with a body. A virtual mark has none."""

    mmsi: int
    latitude: float
    longitude: float
    course_deg: float | None = None
    speed_kn: float | None = None
    station: Station = "class A"
    status: str | None = None  # One of STATUSES.
    sigma_m: float = FINE_M


class AisStatic(NamedTuple):
    """A message may give only some of these."""

    mmsi: int
    name: str | None = None
    ship_type: str | None = None  # One of SHIP_TYPES.
    length_m: float | None = None
    beam_m: float | None = None


@dataclass(frozen=True)
class AisHeard:
    """AIS is being received, though this message places nothing."""


def status_of(code: int | None) -> str | None:
    return STATUSES[code] if code is not None and 0 <= code < len(STATUSES) else None

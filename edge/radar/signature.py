"""What a radar sends: its frequency, width and timing."""

from typing import Literal, NamedTuple, TypeAlias

from skerry.kernels.arrays import Array
from skerry.kernels.radar.lots import measure_signature

Pattern: TypeAlias = Literal["fixed", "staggered", "jittered"]

SISTER_MHZ, SISTER_WIDTH, SISTER_PRI = 5, 0.3, 0.05  # The last two are shares.


class Signature(NamedTuple):
    rf_mhz: float  # The middle of what it uses.
    rf_spread_mhz: float
    pw_us: float  # Of the longest pulse of a frame.
    pri_us: float  # The mean, from frame to frame.
    pri_pattern: Pattern

    def is_like(self, other: "Signature") -> bool:
        """Whether they may be of one model, on one range scale."""
        return (
            abs(self.rf_mhz - other.rf_mhz) < SISTER_MHZ
            and abs(self.pw_us - other.pw_us) < SISTER_WIDTH * self.pw_us
            and abs(self.pri_us - other.pri_us) < SISTER_PRI * self.pri_us
        )


def signature_of(pulses: Array) -> Signature | None:
    """From one radar's LABELLED pulses."""
    fields = measure_signature(pulses)
    return Signature(*fields) if fields else None

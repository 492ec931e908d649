from skerry.kernels.arrays import Array

MAX_PACKED_PULSES: int

def pack_pulses(fields: Array) -> bytes:
    """From a row of int64 for each pulse, with the time first. A column's step is its greatest divisor."""

def pack_samples(samples: Array) -> bytes:
    """From int16. The guess is zero, the last sample, or a line through the last two, whichever suits a block."""

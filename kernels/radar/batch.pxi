# Takes an array of pulses from Python.

from skerry.kernels.arrays import PULSE
from skerry.kernels.errors import SkerryError

include "../buffers.pxi"

cdef object ARRAY = np.ndarray, last_dtype = PULSE


cdef object as_batch(pulses):
    """The pulses, side by side in memory. Records take long to compare, and a stream keeps to one dtype."""
    global last_dtype
    if not isinstance(pulses, ARRAY) or pulses.ndim != 1 or (pulses.dtype is not last_dtype and pulses.dtype != PULSE):
        raise SkerryError("pulses must be a flat array of PULSE records, as read_pulses and make_pulses give")
    last_dtype = pulses.dtype
    return as_contiguous(pulses)

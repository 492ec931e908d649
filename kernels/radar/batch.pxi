# Takes an array of pulses from Python.

from skerry.kernels.arrays import PULSE
from skerry.kernels.errors import SkerryError

include "../buffers.pxi"

cdef object own_dtype = PULSE, last_dtype = PULSE


cdef object as_batch(pulses):
    """The pulses, side by side in memory. Dtypes take long to compare, so the last that was equal is remembered."""
    global last_dtype
    cdef const ArrayHead* head = head_of(pulses)
    if head and head.ndim == 1 and (head.dtype == <PyObject*>last_dtype or head.dtype == <PyObject*>own_dtype):
        return pulses
    if not isinstance(pulses, np.ndarray) or pulses.ndim != 1 or pulses.dtype != PULSE:
        raise SkerryError("pulses must be a flat array of PULSE records, as read_pulses and make_pulses give")
    last_dtype = pulses.dtype
    return as_contiguous(pulses)

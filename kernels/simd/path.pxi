# The body of every vector path: the loops, and the table through which the kernels call them.
from cpython.pycapsule cimport PyCapsule_New
from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport sqrtf
from libc.stdint cimport int8_t, uint8_t
from libc.string cimport memcpy, memset

from loops cimport *
from primitives cimport *

cdef extern from *:
    const int HALVINGS "((LANES > 1) + (LANES > 2) + (LANES > 4) + (LANES > 8))"   # of a vector, down to one lane

include "scans.pxi"
include "fir.pxi"
include "fft.pxi"
include "tpsw.pxi"
include "trees.pxi"
include "dense.pxi"
include "lstm.pxi"


cdef inline void store_block(float* out, const vf* block) noexcept nogil:
    """Store WIDEST floats. With its stores last, a block's vectors can be interleaved for an in-order core."""
    cdef int j
    for j in range(WIDEST // LANES):
        vf_store(out + j * LANES, block[j])


cdef Loops table = Loops(
    LANES, WEIGHT_RUN, ZERO_POINT,
    all_finite, total, subtract, count_equal, fir,
    taper, taper_pairs, fft_stage, untangle, add_powers,
    tpsw, sweep, lstm,
)
LOOPS = PyCapsule_New(&table, b"skerry.loops", NULL)

# The body of every vector path: the loops, and the table through which the kernels call them.
from cpython.pycapsule cimport PyCapsule_New
from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport sqrtf
from libc.stdint cimport int8_t, uint8_t
from libc.string cimport memcpy, memset

from loops cimport *
from primitives cimport *

include "fir.pxi"
include "tpsw.pxi"
include "dense.pxi"
include "lstm.pxi"


cdef inline void store_block(float* out, const vf* block) noexcept nogil:
    """Store WIDEST floats. With its stores last, a block's vectors can be interleaved for an in-order core."""
    cdef int j
    for j in range(WIDEST // LANES):
        vf_store(out + j * LANES, block[j])


cdef bint all_finite(const float* values, Py_ssize_t count) noexcept nogil:
    # Zero times x, or x - x, is zero for a finite x and NaN otherwise.
    cdef Py_ssize_t i = 0, j
    cdef vf total = vf_splat(0), tile
    cdef float lanes[WIDEST]
    while i + 4 * LANES <= count:
        tile = vf_splat(0)
        for j in range(4):
            tile = vf_fma(vf_load(values + i + j * LANES), vf_splat(0), tile)
        total = total + tile
        i += 4 * LANES
    vf_store(lanes, vf_sum(total))
    for j in range(i, count):
        if values[j] - values[j] != 0:
            return False
    return lanes[0] == 0


cdef Loops table = Loops(LANES, WEIGHT_RUN, ZERO_POINT, all_finite, deal, fir, tpsw, lstm)
LOOPS = PyCapsule_New(&table, b"skerry.loops", NULL)

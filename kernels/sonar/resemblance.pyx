# cython: binding=False, always_allow_keywords=False
"""How much a window's tonals resemble those that a label was taught. docs/sonar-model.md gives the reasons.

shifts.pxi does the like for the lines of a whole passage.
"""

import numpy as np

from skerry.kernels.arrays import checked
from skerry.kernels.errors import SkerryError

from libc.float cimport FLT_MIN
from libc.math cimport INFINITY, sqrtf

include "../buffers.pxi"
include "../ranks.pxi"
include "sums.pxi"
include "shifts.pxi"

cdef float MEMORY = 0.8      # what is left of the recent signature after one more window
cdef float DISCOUNT = 0.9    # on the recent signature's correlation, which has less noise to hold it down
cdef float MOST_HELP = 2     # times the window's own correlation, so that a ship that has gone is soon forgotten


cdef class Signatures:
    """A signature is the tonals' height above their background, weighted, capped, centred and of unit length."""

    cdef readonly Py_ssize_t cells
    cdef const float[::1] weights, ceilings

    def __init__(self, weights, ceilings):
        self.weights, self.ceilings = np.array(weights, np.float32), np.array(ceilings, np.float32)
        self.cells = len(weights)
        if not 0 < self.cells == len(ceilings):
            raise SkerryError("each cell needs a weight and a ceiling")

    def of(self, rows):
        """One for each row. A row starts with its tonals."""
        cdef const float[:, ::1] source = as_contiguous(rows, FLOAT32)
        self.check(source.shape[1])
        signatures = empty((source.shape[0], self.cells), FLOAT32)
        cdef float[:, ::1] out = signatures
        cdef Py_ssize_t row
        with nogil:
            for row in range(source.shape[0]):
                self.make(&source[row, 0], &out[row, 0])
        return signatures

    cdef int check(self, Py_ssize_t width) except -1:
        if width < self.cells:
            raise SkerryError(f"a row needs {self.cells} tonals, not {width}")
        return 0

    cdef void make(self, const float* tonals, float* out) noexcept nogil:
        cdef Py_ssize_t i
        cdef const float* weights = &self.weights[0]
        cdef const float* ceilings = &self.ceilings[0]
        for i in range(self.cells):
            out[i] = min((tonals[i] - <float>1) * weights[i], ceilings[i])
        cdef float centre = mean(out, self.cells)
        for i in range(self.cells):
            out[i] -= centre
        cdef float scale = reciprocal_length(out, self.cells)
        for i in range(self.cells):
            out[i] *= scale


cdef inline float reciprocal_length(const float* values, Py_ssize_t count) noexcept nogil:
    return 1 / sqrtf(dot(values, values, count) + FLT_MIN)


cdef class Resemblance:
    """Follows one stream. docs/sonar-model.md lists the arrays."""

    cdef Signatures signatures
    cdef const float[:, ::1] exemplars
    cdef const Py_ssize_t[::1] firsts   # of each label's exemplars, and then their count
    cdef float[::1] now, recent
    cdef float recent_scale

    def __init__(self, Signatures signatures not None, arrays, labels):
        count = np.size(arrays.get("exemplar_label", ()))
        owners = checked(arrays, "exemplar_label", np.int32, (count,))
        if count and not (0 <= owners[0] and owners[count - 1] < labels and (owners[1:] >= owners[:count - 1]).all()):
            raise SkerryError(f"the model's exemplar_label must rise, within its {labels} labels")
        exemplars = checked(arrays, "exemplar", np.int8, (count, signatures.cells)).astype(np.float32)
        self.exemplars = exemplars / np.sqrt(np.maximum((exemplars**2).sum(axis=1, keepdims=True), 1))
        self.firsts = np.searchsorted(owners, np.arange(labels + 1))
        self.signatures = signatures
        self.now, self.recent = np.zeros((2, signatures.cells), np.float32)

    def reset(self):
        """Forget the windows so far."""
        self.now[:] = 0
        self.recent[:] = 0

    def hear(self, row):
        """Move on to the next window."""
        row = as_contiguous(row, FLOAT32)
        cdef Buffer source = buffer_of(row)
        self.signatures.check(source.size)
        cdef float* now = &self.now[0]
        cdef float* recent = &self.recent[0]
        cdef Py_ssize_t i
        with nogil:
            self.signatures.make(<const float*>source.data, now)
            for i in range(self.signatures.cells):
                recent[i] = MEMORY * recent[i] + now[i]
            self.recent_scale = reciprocal_length(recent, self.signatures.cells)

    def to(self, Py_ssize_t label):
        """The window's resemblance to the nearest of a label's exemplars, from 0 to 1."""
        if not 0 <= label < self.firsts.shape[0] - 1:
            raise IndexError(f"there is no label {label}")
        cdef Py_ssize_t i, cells = self.signatures.cells
        cdef float best = 0, alone, lately
        with nogil:
            for i in range(self.firsts[label], self.firsts[label + 1]):
                alone = dot(&self.now[0], &self.exemplars[i, 0], cells)
                lately = dot(&self.recent[0], &self.exemplars[i, 0], cells) * self.recent_scale
                best = max(best, alone, min(DISCOUNT * lately, MOST_HELP * alone))
        return best

# cython: binding=False, always_allow_keywords=False
"""Gathers blocks of audio into windows, and measures what a failed hydrophone would show in them."""

from collections import namedtuple

import numpy as np

from skerry.kernels.errors import SkerryError
from skerry.kernels.paths import active_path

cimport cython
from libc.math cimport INFINITY

from loops cimport Extremes, Loops, loops_of

include "../buffers.pxi"

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject* thing)

cdef enum:
    PARTS = 64   # of a window, each of which may be flat

# A window's extremes, and how many samples lie at each. `flat` counts the samples in the parts that hold one value
# throughout, and `flat_level` is the last such value.
Gauge = namedtuple("Gauge", "low high at_low at_high flat flat_level")
cdef object new_tuple = tuple.__new__   # Quicker than a named tuple's constructor.


@cython.final
cdef class WindowCutter:
    """A window is a second long."""

    cdef const Loops* loops
    cdef object window, spare, rate
    cdef float* held
    cdef Extremes[::1] extremes   # of each part
    cdef Py_ssize_t size, part_size, filled
    cdef float offset

    def __init__(self, Py_ssize_t size):
        if size < 1:
            raise SkerryError(f"a window needs at least one sample, not {size}")
        self.size, self.rate, self.part_size = size, size, max(size // PARTS, 1)
        self.extremes = np.zeros((size + self.part_size - 1) // self.part_size, "f4,f4")
        self.loops = loops_of(active_path())

    def hold(self, samples, sample_rate):
        """Whether it has taken these samples, which it does only if they are plainly the middle of a window.

        That is the usual call, and anything more would cost more than a small block's own work.
        """
        cdef const ArrayHead* head = head_of(samples, FLOAT32)
        if head == NULL or head.ndim != 1 or not 0 < self.filled < self.size - head.shape[0]:
            return False
        cdef Py_ssize_t filled = self.filled
        cdef Extremes part = self.extremes[filled // self.part_size]
        if sample_rate == self.rate and self.append(<const float*>head.data, head.shape[0]):
            return True
        self.filled, self.extremes[filled // self.part_size] = filled, part
        return False

    def cut(self, samples, use):
        """Return `use(window, offset, gauge)` for each window that these samples complete.

        `offset` is the window's first sample, and has been taken off them all: a filter that starts from zero
        would hear a standing offset as a click.
        """
        samples = as_contiguous(samples, FLOAT32)
        cdef Buffer source = buffer_of(samples)
        if source.ndim != 1:
            raise SkerryError(f"samples must be one channel, but their shape is {samples.shape}")
        cdef const float* given = <const float*>source.data
        cdef Py_ssize_t left = source.size, count
        if not self.loops.all_finite(given, left):
            raise SkerryError("the audio holds NaN or infinity")
        results = []
        while left:
            if not self.filled:
                self.begin(given[0])
            count = min(left, self.size - self.filled)
            self.append(given, count)  # Too brief to give up the GIL.
            given += count
            left -= count
            if self.filled == self.size:
                self.filled = 0
                results.append(use(self.window, self.offset, self.gauge()))
        return results

    cdef begin(self, float offset):
        """An earlier window's memory is used again if nothing else holds it, since fresh pages are dear."""
        if Py_REFCNT(<PyObject*>self.window) > 1:
            self.window, self.spare = self.spare, self.window
        if self.window is None or Py_REFCNT(<PyObject*>self.window) > 1:
            self.window = empty(self.size, FLOAT32)
        self.held, self.offset = <float*>buffer_of(self.window).data, offset

    cdef bint append(self, const float* samples, Py_ssize_t count) noexcept:
        """Says whether they were plainly finite. If not, they are taken to swing without bound."""
        cdef bint finite = True
        cdef Extremes* part = &self.extremes[self.filled // self.part_size]
        cdef Py_ssize_t begun = self.filled % self.part_size, more
        cdef Extremes found
        while count:
            more = min(count, self.part_size - begun)
            found = self.loops.subtract(samples, self.offset, more, self.held + self.filled)
            if found.low != found.low:
                found, finite = Extremes(-INFINITY, INFINITY), False
            part[0] = both(part[0], found) if begun else found
            self.filled += more
            samples, count, part, begun = samples + more, count - more, part + 1, 0
        return finite

    cdef gauge(self):
        cdef Extremes whole = self.extremes[0], part
        cdef Py_ssize_t at_low = 0, at_high = 0, flat = 0, count, i
        cdef float flat_level = 0
        for i in range(self.extremes.shape[0]):
            whole = both(whole, self.extremes[i])
        for i in range(self.extremes.shape[0]):  # In sound audio, only two parts are read again.
            part, count = self.extremes[i], min(self.part_size, self.size - i * self.part_size)
            if part.low == whole.low:
                at_low += self.loops.count_equal(self.held + i * self.part_size, count, whole.low)
            if part.high == whole.high:
                at_high += self.loops.count_equal(self.held + i * self.part_size, count, whole.high)
            if part.low == part.high and count == self.part_size:
                flat, flat_level = flat + count, part.low
        return new_tuple(Gauge, (whole.low, whole.high, at_low, at_high, flat, flat_level))


cdef inline Extremes both(Extremes one, Extremes other) noexcept:
    return Extremes(min(one.low, other.low), max(one.high, other.high))

"""Streaming decimation by a whole factor."""

import operator

import numpy as np

from skerry.kernels.arrays import cache_aligned
from skerry.kernels.errors import SkerryError
from skerry.kernels.guard import Guard
from skerry.kernels.paths import active_path

cimport cython
from libc.string cimport memcpy, memset

from loops cimport FIR_COLUMNS, FIR_DELAY, FIR_EACH, WIDEST, Fir, Loops, loops_of

include "../buffers.pxi"

MAX_FACTOR = 16
FILTER_DELAY = FIR_DELAY


def lowpass(factor):
    """A Kaiser-windowed sinc that is flat to 0.8 of the new Nyquist frequency and 81 dB down from 1.2.

    Its cutoff is that frequency exactly, which makes every `factor`-th tap zero.
    """
    lag = np.arange(-FIR_DELAY * factor, FIR_DELAY * factor + 1)
    taps = np.sinc(lag / factor) * np.kaiser(len(lag), 8.1)
    taps[(lag % factor == 0) & (lag != 0)] = 0
    return taps / taps.sum()


cdef class Decimator:
    """Low-pass filters a stream and keeps samples 0, factor, 2 * factor and so on, 13 outputs late."""

    cdef readonly Py_ssize_t factor
    cdef object guard
    cdef const Loops* loops
    cdef Fir fir
    cdef float[::1] taps, room
    cdef float[::1] past      # the latest samples, as many as the filter is long
    cdef float[::1] staged    # for the input of a call that starts in the past, or runs off the end of the samples
    cdef Py_ssize_t due       # samples that will come before the next one that completes an output

    def __init__(self, factor):
        self.factor = operator.index(factor)
        if not 2 <= self.factor <= MAX_FACTOR:
            raise SkerryError(f"the decimation factor must be from 2 to {MAX_FACTOR}, not {factor}")
        self.loops = loops_of(active_path())
        outer_half = lowpass(self.factor)[FIR_DELAY * self.factor : 2 * FIR_DELAY * self.factor]
        self.taps = outer_half.reshape(FIR_DELAY, self.factor).T.astype(np.float32).ravel()
        self.room = cache_aligned(np.zeros(self.factor * FIR_COLUMNS * self.loops.lanes, np.float32))
        self.staged = np.zeros(len(self.room), np.float32)
        self.past = np.zeros(2 * FIR_DELAY * self.factor, np.float32)
        self.fir = Fir(self.factor, &self.taps[0], &self.room[0])
        self.guard = Guard(self)
        self.reset()

    def reset(self):
        """Forget the stream so far."""
        with self.guard:
            self.clear()

    cdef void clear(self) noexcept:
        memset(&self.past[0], 0, self.past.shape[0] * sizeof(float))
        self.due = 0

    def process(self, samples):
        """Return the float32 outputs that these mono samples complete."""
        return self.filter(samples, False)

    @cython.binding(False)
    @cython.always_allow_keywords(False)
    def process_window(self, samples):
        """The same, as a new stream, for samples that are already known to be finite."""
        return self.filter(samples, True)

    cdef filter(self, samples, bint is_window):
        samples = as_contiguous(samples, FLOAT32)
        cdef Buffer source = buffer_of(samples)
        if source.ndim != 1:
            raise SkerryError(f"samples must be one channel, but their shape is {samples.shape}")
        cdef float* out
        cdef bint finite
        with self.guard:
            if is_window:
                self.clear()
            decimated = empty((source.size - self.due + self.factor - 1) // self.factor, FLOAT32)
            out = <float*>buffer_of(decimated).data
            with nogil:
                finite = is_window or self.loops.all_finite(<const float*>source.data, source.size)
                if finite:
                    self.run(<const float*>source.data, source.size, out)
        if not finite:
            raise SkerryError("the samples hold NaN or infinity")
        return decimated

    cdef void run(self, const float* samples, Py_ssize_t count, float* out) noexcept nogil:
        cdef float outputs[(FIR_EACH + 1) * WIDEST]
        cdef Py_ssize_t factor = self.factor, lanes = self.loops.lanes, length = self.past.shape[0], made, each, needed
        cdef const float* given
        while self.due < count:
            made = min((count - self.due + factor - 1) // factor, FIR_EACH * lanes)
            each = (made + lanes - 1) // lanes
            given, needed = samples + self.due - length, each * lanes * factor + length + lanes
            if self.due < length or self.due - length + needed > count:
                given = self.stage(samples, self.due - length, min(self.due - length + needed, count))
            self.loops.fir(&self.fir, given, each, outputs)
            memcpy(out, outputs, made * sizeof(float))
            out += made
            self.due += made * factor
        self.due -= count
        memcpy(&self.past[0], self.stage(samples, count - length, count), length * sizeof(float))

    cdef const float* stage(self, const float* samples, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Those before sample 0 come from the past."""
        cdef Py_ssize_t old = max(-first, 0)
        cdef float* staged = &self.staged[0]
        memcpy(staged, &self.past[0] + self.past.shape[0] - old, old * sizeof(float))
        memcpy(staged + old, samples + first + old, (end - first - old) * sizeof(float))
        return staged

"""Gathers blocks of audio into windows, and measures what a failed hydrophone would show in them."""

from collections import namedtuple

import numpy as np

from skerry.kernels.paths import active_path

from loops cimport Loops, loops_of

include "buffers.pxi"

cdef enum:
    ABREAST = 16   # running extremes kept side by side, which the compiler turns into vectors
    PARTS = 64     # of a window, each with its own extremes

# `flat` counts the samples in the parts that hold one value throughout, and `flat_level` is the last such value.
Gauge = namedtuple("Gauge", "low high at_low at_high flat flat_level")


cdef class WindowCutter:
    cdef const Loops* loops
    cdef object window
    cdef float* held
    cdef Py_ssize_t size, filled
    cdef float offset

    def __init__(self, Py_ssize_t size):
        if size < 1:
            raise ValueError(f"a window needs at least one sample, not {size}")
        self.window = empty(size, FLOAT32)
        self.held = <float*>buffer_of(self.window).data
        self.size = size
        self.loops = loops_of(active_path())

    def cut(self, samples, use):
        """Return `use(window, offset)` for each window that these samples complete. Columns are mixed.

        `offset` is the window's first sample, and has been taken off them all: a filter that starts from zero
        would hear a standing offset as a click. The window's memory is used again after the call.
        """
        samples = as_contiguous(samples, FLOAT32)
        cdef Buffer source = buffer_of(samples)
        if source.ndim == 2 and source.width:
            return self.cut(samples.mean(axis=1), use)
        if source.ndim != 1:
            raise ValueError(f"audio must be shaped (samples,) or (samples, channels), not {samples.shape}")
        cdef const float* given = <const float*>source.data
        cdef Py_ssize_t left = source.size, count
        if not self.loops.all_finite(given, left):
            raise ValueError("the audio holds NaN or infinity")
        results = []
        while left:
            if not self.filled:
                self.offset = given[0]
            count = min(left, self.size - self.filled)
            with nogil:
                subtract(given, self.offset, count, self.held + self.filled)
            given += count
            left -= count
            self.filled = (self.filled + count) % self.size
            if not self.filled:
                results.append(use(self.window, self.offset))
        return results


cdef inline void subtract(const float* samples, float offset, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = samples[i] - offset


def gauge(window):
    """A window's extremes, how many samples lie at each, and how much of it is flat."""
    window = as_contiguous(window, FLOAT32)
    cdef Buffer source = buffer_of(window)
    if not source.size:
        raise ValueError("an empty window has no extremes")
    cdef const float* samples = <const float*>source.data
    cdef Py_ssize_t step = (source.size + PARTS - 1) // PARTS, parts = (source.size + step - 1) // step
    cdef Py_ssize_t part, count, at_low = 0, at_high = 0, flat = 0
    cdef float lows[PARTS]
    cdef float highs[PARTS]
    cdef float low = samples[0], high = low, flat_level = 0
    with nogil:
        for part in range(parts):
            extremes(samples + part * step, min(step, source.size - part * step), &lows[part], &highs[part])
            low, high = min(low, lows[part]), max(high, highs[part])
        for part in range(parts):  # In sound audio, only two parts are read again.
            count = min(step, source.size - part * step)
            if lows[part] == low:
                at_low += occurrences(samples + part * step, count, low)
            if highs[part] == high:
                at_high += occurrences(samples + part * step, count, high)
            if lows[part] == highs[part]:
                flat, flat_level = flat + count, lows[part]
    return Gauge(low, high, at_low, at_high, flat, flat_level)


cdef inline void extremes(const float* samples, Py_ssize_t count, float* low, float* high) noexcept nogil:
    cdef float lows[ABREAST]
    cdef float highs[ABREAST]
    cdef Py_ssize_t i, j, whole = count // ABREAST
    cdef float x, least = samples[0], most = least
    for j in range(ABREAST):
        lows[j] = highs[j] = least
    for i in range(whole):
        for j in range(ABREAST):
            x = samples[i * ABREAST + j]
            lows[j] = lows[j] if lows[j] < x else x
            highs[j] = highs[j] if highs[j] > x else x
    for j in range(ABREAST):
        least, most = min(least, lows[j]), max(most, highs[j])
    for i in range(whole * ABREAST, count):
        least, most = min(least, samples[i]), max(most, samples[i])
    low[0], high[0] = least, most


cdef inline int occurrences(const float* samples, Py_ssize_t count, float level) noexcept nogil:
    cdef Py_ssize_t i
    cdef int found = 0
    for i in range(count):
        found += samples[i] == level
    return found

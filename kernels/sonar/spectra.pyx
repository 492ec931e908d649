# cython: binding=False, always_allow_keywords=False
"""Makes spectra and whitens them. This file takes a window's samples to a model's features.

The detector's spectra are in frames.pxi and beats.pxi. All of them share fourier.pxi and whitening.pxi.
"""

import math
import operator
from functools import lru_cache

import numpy as np

from skerry.kernels.arrays import cache_aligned
from skerry.kernels.errors import SkerryError
from skerry.kernels.paths import active_path

cimport cython
from libc.float cimport FLT_MIN
from libc.math cimport log10f, sqrtf
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove, memset

from loops cimport MOST_RADIX, TILE, WIDEST, Loops, Parts, SplitWindow, Stage, loops_of, padded

include "../buffers.pxi"
include "sums.pxi"
include "fourier.pxi"
include "whitening.pxi"
include "frames.pxi"
include "beats.pxi"


cdef class Spectra:
    """The RMS magnitudes of `frames` Hamming frames, spread evenly over a window, from bin `first` on.

    Two frames at a time are the parts of one complex FFT. Their powers at a bin add up to the mean of its own, there
    and at the bin's mirror image.
    """

    cdef Fourier fourier
    cdef const float[::1] taper
    cdef float[::1] powers
    cdef Py_ssize_t size, frames, hop, first, bins

    def __init__(self, size, fft_size, frames, first, bins):
        if not (frames > 1 and 0 <= first < first + bins <= fft_size // 2 and fft_size <= size):
            raise SkerryError(f"{frames} frames of {fft_size} in {size} samples do not give {bins} bins from {first}")
        self.size, self.frames, self.first, self.bins = size, frames, first, bins
        self.hop = (size - fft_size) // (frames - 1)
        self.taper = cache_aligned((np.hamming(fft_size) / fft_size).astype(np.float32))
        self.fourier, self.powers = Fourier(fft_size), cache_aligned(np.zeros(2 * bins, np.float32))

    def line(self, window):
        window = as_contiguous(window, FLOAT32)
        cdef Buffer source = buffer_of(window)
        if source.size != self.size:
            raise SkerryError(f"a window has {self.size} samples, not {source.size}")
        line = empty(self.bins, FLOAT32)
        cdef float* out = floats_of(line)
        cdef float* powers = &self.powers[0]
        cdef float share = <float>0.5 / self.frames
        cdef Py_ssize_t bins = self.bins, i
        with nogil:
            self.add_frames(<const float*>source.data, powers)
            for i in range(bins):
                out[i] = sqrtf((powers[i] + powers[2 * bins - 1 - i]) * share)
        return line

    cdef int add_frames(self, const float* window, float* powers) except -1 nogil:
        """The powers are those of the bins, and then of their mirror images."""
        cdef const Loops* loops = self.fourier.loops
        cdef Parts* values = &self.fourier.values
        cdef Py_ssize_t size = self.fourier.size, mirrored = size + 1 - self.first - self.bins, pair
        cdef float centre = loops.total(window, self.size) / self.size
        memset(powers, 0, 2 * self.bins * sizeof(float))
        for pair in range((self.frames + 1) // 2):
            loops.taper(window + 2 * pair * self.hop, centre, &self.taper[0], size, values.re)
            if 2 * pair + 1 < self.frames:
                loops.taper(window + (2 * pair + 1) * self.hop, centre, &self.taper[0], size, values.im)
            else:
                memset(values.im, 0, size * sizeof(float))
            self.fourier.transform()
            values.re[size], values.im[size] = values.re[0], values.im[0]
            loops.add_powers(Parts(values.re + self.first, values.im + self.first), self.bins, powers)
            loops.add_powers(Parts(values.re + mirrored, values.im + mirrored), self.bins, powers + self.bins)
        return 0


@cython.final
cdef class Pools:
    """Joins neighbouring magnitudes. Pool i reaches from `edges[i]` up to `edges[i + 1]`."""

    cdef const Py_ssize_t[::1] edges
    cdef const float[::1] sizes
    cdef Py_ssize_t count

    def __init__(self, edges):
        if len(edges) < 1 or edges[0] < 0 or (np.diff(edges) < 1).any():
            raise SkerryError("the edges of pools must rise from zero or more")
        self.edges, self.count = np.array(edges, np.intp), len(edges) - 1
        self.sizes = np.diff(edges, append=0).astype(np.float32)  # The last is spare, so that there is always one.

    def rms(self, magnitudes):
        magnitudes, pooled = as_contiguous(magnitudes, FLOAT32), empty(self.count, FLOAT32)
        self.pool(self.checked(magnitudes), floats_of(pooled))
        return pooled

    cdef const float* checked(self, magnitudes) except NULL:
        cdef Buffer source = buffer_of(magnitudes)
        if source.size < self.edges[self.count]:
            raise SkerryError(f"the pools cover {self.edges[self.count]} magnitudes, not {source.size}")
        return <const float*>source.data

    cdef void pool(self, const float* magnitudes, float* out) noexcept nogil:
        cdef const Py_ssize_t* edges = &self.edges[0]
        cdef const float* sizes = &self.sizes[0]
        cdef Py_ssize_t pool, i
        cdef float total
        for pool in range(self.count):
            total = 0
            for i in range(edges[pool], edges[pool + 1]):
                total += magnitudes[i] * magnitudes[i]
            out[pool] = total
        for pool in range(self.count):
            out[pool] = sqrtf(out[pool] / sizes[pool])


cdef class Features:
    """A line's cells, as TPSW leaves them. Then the broadband shape that it removes: bands, in dB about their mean."""

    cdef const Loops* loops
    cdef Pools cells, bands
    cdef Whitener whitener

    def __init__(self, Pools cells not None, Pools bands not None, half_width, gap, threshold):
        bands.checked(empty(cells.count, FLOAT32))
        self.cells, self.bands, self.whitener = cells, bands, Whitener(cells.count, half_width, gap, threshold)
        self.loops = loops_of(active_path())

    def of(self, line):
        line, row = as_contiguous(line, FLOAT32), empty(self.cells.count + self.bands.count, FLOAT32)
        cdef const float* magnitudes = self.cells.checked(line)
        cdef float* cells = floats_of(row)
        cdef float* levels = cells + self.cells.count
        cdef Py_ssize_t bands = self.bands.count, i
        cdef float centre
        with nogil:
            self.cells.pool(magnitudes, cells)
            self.bands.pool(cells, levels)
            self.whitener.run(self.loops, cells, 1, cells)
            for i in range(bands):
                levels[i] = 20 * log10f(levels[i] + FLT_MIN)
            centre = mean(levels, bands) if bands else 0
            for i in range(bands):
                levels[i] -= centre
        return row

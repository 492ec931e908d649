"""TPSW: divides a spectrum by its own background, which leaves the tonals standing on a flat floor."""

import math
import operator
from functools import lru_cache

import numpy as np

from skerry.kernels.arrays import cache_aligned
from skerry.kernels.paths import active_path

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from loops cimport Loops, SplitWindow, loops_of, padded


def tpsw(spectra, half_width, gap, threshold):
    """Return float32 magnitudes divided by their background, along the last axis.

    A bin's neighbours are the bins that exist from `gap` to `half_width` away on both sides. Bins above
    `threshold` times their neighbours' mean are replaced by it, and the mean of what is left is the background.
    Silence gives zeros.
    """
    spectra = np.ascontiguousarray(spectra, np.float32)
    cdef Whitener whitener = whitener_for(spectra.shape[spectra.ndim - 1], half_width, gap, threshold)
    cdef const Loops* loops = loops_of(active_path())
    whitened = np.empty_like(spectra)
    cdef const float[::1] source = spectra.ravel()
    cdef float[::1] out = whitened.ravel()
    if source.shape[0]:
        with nogil:
            whitener.run(loops, &source[0], source.shape[0], &out[0])
    return whitened


def tpsw_defaults(bins):
    """The Brazilian Navy's (half_width, gap, threshold) for spectra of this many bins."""
    half_width = round(0.02 * bins + 1)
    return half_width, round(half_width / 8 + 1), 2.0


def tpsw_threshold(half_width, gap, c):
    """The threshold that lies `c` standard errors above the mean of one window of Rayleigh noise."""
    return 1 + c * math.sqrt((4 / math.pi - 1) / (half_width - gap + 1))


cdef class Whitener:
    cdef SplitWindow window
    cdef const double[::1] reciprocals

    def __init__(self, bins, half_width, gap, threshold):
        if not 1 <= operator.index(gap) <= operator.index(half_width):
            raise ValueError(f"TPSW needs 1 <= gap <= half_width, not gap {gap} and half_width {half_width}")
        if not threshold > 0:
            raise ValueError(f"the TPSW threshold must be positive, not {threshold}")
        if bins < 2 * gap:
            raise ValueError(f"with gap {gap}, some of the {bins} bins would have no neighbour")
        half_width = min(half_width, bins)
        one_side = np.clip(np.arange(bins), gap - 1, half_width) - (gap - 1)
        self.reciprocals = cache_aligned(np.pad(1 / (one_side + np.flip(one_side)), (0, padded(bins) - bins)))
        self.window = SplitWindow(bins, padded(bins), half_width, gap, threshold, &self.reciprocals[0])

    cdef int run(self, const Loops* loops, const float* spectra, Py_ssize_t size, float* out) except -1 nogil:
        cdef Py_ssize_t bins = self.window.bins, width = self.window.padded, row
        cdef Py_ssize_t sums = 2 * (width + 2 * padded(self.window.half_width + 1))
        cdef void* memory = malloc(sums * sizeof(double) + 2 * width * sizeof(float) + 64)
        if memory == NULL:
            raise MemoryError
        cdef double* scratch = <double*>((<size_t>memory + 63) & ~<size_t>63)
        cdef float* spectrum = <float*>(scratch + sums)
        cdef float* whitened = spectrum + width
        memset(spectrum + bins, 0, (width - bins) * sizeof(float))
        for row in range(size // bins):
            memcpy(spectrum, spectra + row * bins, bins * sizeof(float))
            if not loops.all_finite(spectrum, width):
                free(memory)
                raise ValueError("the spectra hold NaN or infinity")
            loops.tpsw(&self.window, spectrum, scratch, whitened)
            memcpy(out + row * bins, whitened, bins * sizeof(float))
        free(memory)
        return 0


cdef object whitener_for = lru_cache(maxsize=16)(Whitener)

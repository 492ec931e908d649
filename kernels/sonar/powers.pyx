# cython: binding=False, always_allow_keywords=False
"""The power in bands and around lines, from spectra with a bin for each hertz.

tenure.pxi follows those lines for minutes, and curves.pxi follows the levels through a passage.
"""

import numpy as np

from skerry.kernels.errors import SkerryError

cimport cython
from libc.math cimport INFINITY, fabs, log10f, pow, rint, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy

include "../buffers.pxi"
include "../ranks.pxi"
include "sums.pxi"

cdef enum:
    LONGEST = 8   # of the seconds that a median is taken over
    BESIDE = 5    # bins from a line to the sea on either side

include "curves.pxi"
include "tenure.pxi"


cdef inline float median(float* values, Py_ssize_t count) noexcept nogil:
    """The upper of two. It sorts them."""
    cdef Py_ssize_t i, j
    for i in range(1, count):
        for j in range(i, 0, -1):
            values[j - 1], values[j] = min(values[j - 1], values[j]), max(values[j - 1], values[j])
    return values[count // 2]


cdef inline float total(const float* values, Py_ssize_t count) noexcept nogil:
    return count * mean(values, count) if count else 0


cdef const float* spectrum_of(spectrum, Py_ssize_t bins) except NULL:
    cdef Buffer source = buffer_of(spectrum)
    if source.size < bins:
        raise SkerryError(f"the spectrum must have {bins} bins, not {source.size}")
    return <const float*>source.data


cdef class Bands:
    """Band i reaches from `edges_hz[i]` to the next, and the last to the spectrum's end. A bin on an edge is shared."""

    cdef const double[::1] edges
    cdef float least

    def __init__(self, edges_hz, least):
        if len(edges_hz) < 1 or edges_hz[0] < 0 or not (np.diff(edges_hz) >= 1).all():
            raise SkerryError("the edges of bands must rise from zero or more, by a bin at least")
        self.edges, self.least = np.add(edges_hz, 0.5, dtype=float), least

    def powers(self, spectrum):
        spectrum = as_contiguous(spectrum, FLOAT32)
        cdef Py_ssize_t count = self.edges.shape[0], end = spectrum.size, band, first
        cdef const float* values = spectrum_of(spectrum, <Py_ssize_t>self.edges[count - 1] + 1)
        powers = empty(count, FLOAT32)
        cdef float* out = <float*>buffer_of(powers).data
        cdef float above = 0, below
        with nogil:
            for band in range(count - 1, -1, -1):
                first = <Py_ssize_t>self.edges[band]
                below = values[first] * (self.edges[band] - first)
                out[band] = max(total(values + first, end - first) - below + above, self.least)
                end, above = first, below
        return powers


cdef class Octaves:
    """Each octave's level in the latest `seconds`: of all its sound, and of that between its lines."""

    cdef readonly object latest_db   # [second, as a ring][all, between the lines][octave]
    cdef readonly object steps_db    # of all the sound in each octave, from one second to the next, on average
    cdef float[:, :, ::1] ring
    cdef double[::1] steps
    cdef const Py_ssize_t[::1] edges
    cdef readonly Py_ssize_t added
    cdef float line_height, least, most_step_db

    def __init__(self, edges_hz, seconds, line_height, least, most_step_db):
        if len(edges_hz) < 2 or edges_hz[0] < 0 or (np.diff(edges_hz) < 1).any() or not 0 < seconds <= LONGEST:
            raise SkerryError(f"octaves need rising edges, and from 1 to {LONGEST} seconds")
        self.edges, self.line_height, self.least = np.array(edges_hz, np.intp), line_height, least
        self.ring = self.latest_db = np.zeros((seconds, 2, len(edges_hz) - 1), np.float32)
        self.steps = self.steps_db = np.zeros(len(edges_hz) - 1)
        self.most_step_db = most_step_db

    def add(self, power, heights, double memory_s):
        """Takes a second, and how high each bin stands over its background. Gives the median levels.

        The steps are averaged over `memory_s`.
        """
        power, heights = as_contiguous(power, FLOAT32), as_contiguous(heights, FLOAT32)
        cdef Py_ssize_t seconds = self.ring.shape[0], count = self.ring.shape[2], now = self.added % seconds, at, i
        cdef const float* powers = spectrum_of(power, self.edges[count])
        cdef const float* over = spectrum_of(heights, self.edges[count])
        cdef float column[LONGEST]
        cdef double between
        cdef float level_db, step_db
        medians = empty((2, count), FLOAT32)
        cdef float* out = <float*>buffer_of(medians).data
        with nogil:
            for at in range(count):
                between = 0
                for i in range(self.edges[at], self.edges[at + 1]):
                    between += powers[i] / (over[i] * over[i]) if over[i] > self.line_height else powers[i]
                i = self.edges[at]
                level_db = 10 * log10f(total(powers + i, self.edges[at + 1] - i) + self.least)
                if self.added:
                    step_db = min(fabs(level_db - self.ring[(self.added - 1) % seconds, 0, at]), self.most_step_db)
                    self.steps[at] += (step_db - self.steps[at]) / memory_s
                self.ring[now, 0, at], self.ring[now, 1, at] = level_db, 10 * log10f(between + self.least)
            self.added += 1
            seconds = min(seconds, self.added)
            for at in range(2 * count):
                for i in range(seconds):
                    column[i] = self.ring[i, at // count, at % count]
                out[at] = median(column, seconds)
        return medians


cdef class LinePowers:
    """Keeps the latest `seconds` of spectra. A line has three bins, and so has the sea on each side of it."""

    cdef float[:, ::1] ring
    cdef Py_ssize_t added

    def __init__(self, seconds, bins):
        if not (0 < seconds <= LONGEST and bins > 0):
            raise SkerryError(f"lines are measured over 1 to {LONGEST} seconds, of at least one bin")
        self.ring = np.zeros((seconds, bins), np.float32)

    def add(self, power):
        power = as_contiguous(power, FLOAT32)
        cdef Py_ssize_t bins = self.ring.shape[1]
        memcpy(&self.ring[self.added % self.ring.shape[0], 0], spectrum_of(power, bins), bins * sizeof(float))
        self.added += 1

    def medians(self, lines_hz):
        """For each line its power, and that less the sea's on both sides."""
        cdef double hz
        cdef float power
        powers, clear = [], []
        for hz in lines_hz:
            power = self.median_around(hz)
            powers.append(power)
            clear.append(power - self.median_around(hz - BESIDE) - self.median_around(hz + BESIDE))
        return powers, clear

    def over_the_sea(self, power, lines_hz):
        """What these lines together add to one spectrum."""
        power = as_contiguous(power, FLOAT32)
        cdef const float* powers = spectrum_of(power, self.ring.shape[1])
        cdef double added = 0, hz
        for hz in lines_hz:
            added += self.around(powers, hz) - (self.around(powers, hz - BESIDE) + self.around(powers, hz + BESIDE)) / 2
        return added

    cdef float median_around(self, double hz) noexcept:
        cdef Py_ssize_t seconds = max(min(self.added, self.ring.shape[0]), 1), i
        cdef float column[LONGEST]
        for i in range(seconds):
            column[i] = self.around(&self.ring[i, 0], hz)
        return median(column, seconds)

    cdef inline float around(self, const float* powers, double hz) noexcept nogil:
        cdef Py_ssize_t last = self.ring.shape[1] - 1, at = <Py_ssize_t>rint(min(hz, last + 1) if hz > 1 else 1)
        return powers[at - 1] + powers[min(at, last)] + powers[min(at + 1, last)]

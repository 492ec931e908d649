# cython: binding=False, always_allow_keywords=False
"""Finds the lines that hold through a span of frames, and sorts them into families of harmonics.

A machine steadies the bin that it sounds in. Calls that come and go there do the opposite, however often they come, so
a bin counts only if its flicker, the variance of its height over the square of the mean, is low. That of noise is 0.27.
"""

import numpy as np

from skerry.kernels.errors import SkerryError

cimport cython
from libc.math cimport INFINITY, fabs, floor, rint, sqrtf
from libc.string cimport memcpy, memset

include "../buffers.pxi"
include "sums.pxi"

cdef float NOISE_SIGMA = 0.53       # Of a Rayleigh magnitude with a mean of one. Overlap adds a little.
cdef float SUMMED_SIGMA = 0.55      # The same in a whole span, where more of the frames overlap.
cdef float LINE_FLICKER = 0.5
cdef float RIPPLE_FLICKER = 0.4     # Lower, since losing a few of ripple's many bins by chance costs little.
cdef float RIPPLE_FROM = 2          # In sigmas. A bin adds what it has over this, and no more than as much again.
cdef float RIPPLE_MEAN = 0.0146     # What a bin of noise adds, as measured,
cdef float RIPPLE_SIGMA = 0.1       # and its deviation.
cdef double MISSING_HARMONICS = 4   # A family may skip these, and as many again as it has come.
cdef double LOWER_BASE_COST = 0.6   # In lines. A lower fundamental catches more by chance, so it must explain more.
cdef enum:
    NOISE_STEP = 5                  # Noise is measured in one bin of so many.
    SPILL = 2                       # Bins on either side of a line.

cdef struct Column:
    float below, own, above, squares   # Sums through a span: of a bin, of its neighbours, and of its squares.


@cython.final
cdef class Heights:
    """The latest `frames` spectra, each over its background. `least_sigmas` says what makes a line in each bin."""

    cdef float[:, ::1] ring, sums
    cdef const float[::1] least_sigmas
    cdef Py_ssize_t frames, bins, added

    def __init__(self, frames, least_sigmas):
        self.least_sigmas = np.array(least_sigmas, np.float32)
        self.frames, self.bins = frames, len(least_sigmas)
        self.ring, self.sums = np.zeros((frames, self.bins), np.float32), np.zeros((3, self.bins), np.float32)

    def __len__(self):
        return min(self.added, self.frames)

    def extend(self, heights):
        heights = as_contiguous(heights, FLOAT32)
        cdef Buffer rows = buffer_of(heights)
        cdef Py_ssize_t row
        if rows.width != self.bins:
            raise SkerryError(f"a frame has {self.bins} bins, not {rows.width}")
        for row in range(rows.size // self.bins):
            memcpy(self.frame(0), <const float*>rows.data + row * self.bins, self.bins * sizeof(float))
            self.added += 1

    def mean(self, Py_ssize_t span):
        """Of the last `span` frames."""
        span, means = max(min(span, len(self)), 1), empty(self.bins, FLOAT32)
        cdef float* out = <float*>buffer_of(means).data
        cdef float share = <float>1 / span
        cdef Py_ssize_t i
        self.sum_capped(span, 0, INFINITY, out)
        for i in range(self.bins):
            out[i] *= share
        return means

    def lines(self, Py_ssize_t span, float ceiling):
        """The lines of the last `span` frames, to a fraction of a bin.

        A bin counts by the lower of its two halves of the span, and no frame counts for more than `ceiling`.
        """
        span = min(span, len(self))
        if span < 2:
            raise SkerryError("a line is sought in at least two frames")
        found = []
        cdef float* out = &self.sums[2, 0]
        cdef const float* least = &self.least_sigmas[0]
        cdef float middle, rise, fall
        cdef Column sums
        cdef Py_ssize_t i
        with nogil:
            self.measure(span, ceiling, out)
        for i in range(1, self.bins - 1):
            if out[i] > least[i]:
                sums = self.column(span, i)
                middle = sqrtf(sums.own)
                rise, fall = middle - sqrtf(sums.below), middle - sqrtf(sums.above)
                if rise > 0 and fall >= 0 and is_steady(sums, span):
                    found.append(i + <double>(rise - fall) / (2 * (rise + fall)))
        return found

    def steady(self, Py_ssize_t span, lines, double scale):
        """Those of these lines, times `scale`, whose bins flicker no more than a line's may, or are not kept."""
        cdef double line
        cdef Py_ssize_t at
        span, found = min(span, len(self)), []
        for line in lines:
            at = <Py_ssize_t>rint(line * scale)
            if not 0 <= at < self.bins or is_steady(self.column(span, at), span):
                found.append(line * scale)
        return found

    def ripple_sigmas(self, spans, float ceiling, wanted, lines):
        """How far the `wanted` bins together stand over noise, in the best of these rising spans.

        The whole span is summed, which finds weaker lines than its halves do. `wanted` is a mask of the lowest bins,
        which loses those around `lines`. The sigmas are those of all its bins, since a few have too long a tail.
        """
        wanted = np.array(wanted, FLOAT32)
        cdef Buffer mask = buffer_of(wanted)
        cdef Py_ssize_t bins = min(mask.size, self.bins), done = 0, span, i
        cdef float* weights = <float*>mask.data
        cdef double line
        for line in lines:
            for i in range(max(<Py_ssize_t>rint(line) - SPILL, 0), min(<Py_ssize_t>rint(line) + SPILL + 1, bins)):
                weights[i] = 0
        cdef float count = dot(weights, weights, bins), best = 0, noise, scale, score, over
        cdef float* capped = &self.sums[0, 0]
        cdef float* totals = &self.sums[1, 0]
        cdef float* squares = &self.sums[2, 0]
        cdef const float* heights
        if not (bins and self.added):
            return 0.0
        for i in range(3):
            memset(&self.sums[i, 0], 0, bins * sizeof(float))
        for span in spans:
            while done < min(span, self.added, self.frames):
                done += 1
                heights = self.frame(done)
                for i in range(bins):
                    capped[i] += min(ceiling, heights[i])
                    totals[i] += heights[i]
                    squares[i] += heights[i] * heights[i]
            noise, scale, score = mean(capped, bins), 1 / (SUMMED_SIGMA * sqrtf(done)), 0
            for i in range(bins):
                over = (capped[i] - noise) * scale - RIPPLE_FROM
                if over > 0 and done * squares[i] <= (1 + RIPPLE_FLICKER) * totals[i] * totals[i]:
                    score += weights[i] * min(over, RIPPLE_FROM)
            best = max(best, (score - RIPPLE_MEAN * count) / (RIPPLE_SIGMA * sqrtf(bins)))
        return best

    cdef inline float* frame(self, Py_ssize_t back) noexcept nogil:
        return &self.ring[(self.added + self.frames - back) % self.frames, 0]

    cdef void measure(self, Py_ssize_t span, float ceiling, float* sigmas) noexcept nogil:
        cdef Py_ssize_t half = span // 2, bins = self.bins, measured = (bins + NOISE_STEP - 1) // NOISE_STEP, i
        cdef float* early = &self.sums[0, 0]
        cdef float* late = &self.sums[1, 0]
        cdef double total = 0
        self.sum_capped(span, span - half, ceiling, early)
        self.sum_capped(span - half, 0, ceiling, late)
        for i in range(measured):
            total += early[NOISE_STEP * i] + late[NOISE_STEP * i]
        # A little over one, since TPSW leaves the highest values out of its background.
        cdef float noise = total / (span * measured), scale = sqrtf(half) / NOISE_SIGMA
        cdef float early_share = <float>1 / half, late_share = <float>1 / (span - half)
        for i in range(bins):
            sigmas[i] = (min(early[i] * early_share, late[i] * late_share) - noise) * scale

    cdef void sum_capped(self, Py_ssize_t back, Py_ssize_t until, float ceiling, float* sums) noexcept nogil:
        """From so many frames back, until so many are left. Three at a time spare most loads and stores of the sums."""
        cdef const float* one
        cdef const float* two
        cdef const float* three
        cdef Py_ssize_t i
        memset(sums, 0, self.bins * sizeof(float))
        while back - until >= 3:
            one, two, three, back = self.frame(back), self.frame(back - 1), self.frame(back - 2), back - 3
            for i in range(self.bins):
                sums[i] = sums[i] + min(ceiling, one[i]) + min(ceiling, two[i]) + min(ceiling, three[i])
        while back > until:
            one, back = self.frame(back), back - 1
            for i in range(self.bins):
                sums[i] += min(ceiling, one[i])

    cdef Column column(self, Py_ssize_t span, Py_ssize_t at) noexcept nogil:
        cdef Py_ssize_t below = max(at - 1, 0), above = min(at + 1, self.bins - 1), _
        cdef Py_ssize_t row = (self.added - span) % self.frames
        cdef float lower = 0, own = 0, upper = 0, squares = 0
        cdef const float* heights
        for _ in range(span):
            heights = &self.ring[row, 0]
            lower, upper = lower + heights[below], upper + heights[above]
            own, squares = own + heights[at], squares + heights[at] * heights[at]
            row = row + 1 if row + 1 < self.frames else 0
        return Column(lower, own, upper, squares)


cdef inline bint is_steady(Column sums, Py_ssize_t span) noexcept nogil:
    return span * sums.squares <= (1 + LINE_FLICKER) * sums.own * sums.own


def distinct(lines_hz, double lowest_hz, double apart_hz):
    """These lines, rising, without those that lie under `lowest_hz` or too close over another."""
    cdef double hz
    kept = []
    for hz in sorted(lines_hz):
        if hz >= lowest_hz:
            kept.append(hz)
            lowest_hz = hz + apart_hz
    return kept


def without_harmonics(lines_hz, double base_hz, double drift, double least_hz, double most_hz):
    """A harmonic may be `least_hz` off, and its `drift` times its frequency more, up to `most_hz`."""
    cdef double hz
    return [
        hz for hz in lines_hz
        if fabs(hz - base_hz * floor(hz / base_hz + 0.5)) >= min(least_hz + drift * hz, most_hz)
    ]


def families(lines_hz, double lowest_base_hz):
    """For each family of harmonics among these rising lines, its lowest line and its size.

    The fundamental may be too weak to show, so the lowest line is tried as the first, second and third harmonic.
    """
    remaining, found = np.array(lines_hz, float), []
    cdef double* left = <double*>buffer_of(remaining).data
    cdef Py_ssize_t count = len(remaining), order, best, others
    cdef double cost, least, lowest_hz
    while count:
        best, least, lowest_hz = 0, count + 2, left[0]
        for order in range(1, 4):
            if lowest_hz / order >= lowest_base_hz:
                cost = LOWER_BASE_COST * order + outside_family(left, count, order, NULL)
                if cost < least:
                    best, least = order, cost
        others = outside_family(left, count, best, left)
        found.append((lowest_hz, count - others))
        count = others
    return found


cdef Py_ssize_t outside_family(const double* lines_hz, Py_ssize_t count, double order, double* out) noexcept nogil:
    """Those that are no harmonic of the fundamental of which the first is number `order`. With no order, all others."""
    cdef double base_hz = lines_hz[0] / max(order, 1), hz, nearest
    cdef Py_ssize_t others = 0, i
    for i in range(1, count):
        hz = lines_hz[i]
        nearest = rint(hz / base_hz)
        if order and nearest <= 2 * order + MISSING_HARMONICS:
            if fabs(hz - nearest * base_hz) < 1.3 + 0.5 * nearest / order:
                base_hz, order = hz / nearest, nearest  # A higher harmonic tells the fundamental better.
                continue
        if out != NULL:
            out[others] = hz
        others += 1
    return others

# cython: binding=False, always_allow_keywords=False
"""Shrinks audio that is kept in memory, nearly as far as FLAC does, in a fraction of its time. It is never stored.

Each block takes the differences of the order that suits it, and gives them a Rice code: for each number, a zero for
each whole 2 ** width in it, a one, and then its lowest `width` bits.
"""

import numpy as np

from skerry.kernels.errors import SkerryError

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

include "../buffers.pxi"

cdef enum:
    BLOCK = 64
    ORDER_BITS = 2
    ORDERS = 4
    WIDTH_BITS = 5
    MOST = 1 << 22   # of the steps in a sample

cdef float ROUNDER = 3 * MOST   # A float that is so large has no fraction.

cdef struct Writer:
    char* at
    uint64_t word
    uint32_t filled   # bits of the word: under eight between writes


cdef inline void write(Writer* out, uint64_t value, uint32_t bits) noexcept nogil:
    """Up to 56 bits."""
    out.word |= value << out.filled
    out.filled += bits
    memcpy(out.at, &out.word, 8)
    out.at, out.word, out.filled = out.at + out.filled // 8, out.word >> (out.filled & 56), out.filled % 8


def pack(samples, float step):
    """Of the samples in whole steps, of which they may have up to 2 ** 22 either way."""
    samples = as_contiguous(samples, FLOAT32)
    cdef Buffer source = buffer_of(samples)
    room = empty(4 * source.size + 16, np.uint8)
    cdef char* start = <char*>buffer_of(room).data
    cdef Writer out = Writer(start, 0, 0)
    cdef int32_t differences[ORDERS][1 + BLOCK]   # after the last of the block before
    cdef Py_ssize_t block, count, order, i
    cdef const float* given = <const float*>source.data
    cdef float scale = 1 / step, most = MOST, steps
    with nogil:
        for order in range(ORDERS):
            differences[order][BLOCK] = 0
        for block in range((source.size + BLOCK - 1) // BLOCK):
            count = min(source.size - block * BLOCK, <Py_ssize_t>BLOCK)
            for order in range(ORDERS):
                differences[order][0] = differences[order][BLOCK]
            for i in range(count):
                steps = max(-most, min(most, given[block * BLOCK + i] * scale))
                differences[0][1 + i] = <int32_t>((steps + ROUNDER) - ROUNDER)
            for order in range(1, ORDERS):
                for i in range(1, 1 + count):
                    differences[order][i] = differences[order - 1][i] - differences[order - 1][i - 1]
            out = write_block(out, &differences[0][1], count)
    return start[: out.at - start + (out.filled > 0)]


cdef Writer write_block(Writer out, const int32_t* differences, Py_ssize_t count) noexcept nogil:
    cdef uint32_t least = 0, total, width = 0, best = 0, order, folded, zeros
    cdef Py_ssize_t i
    for order in range(ORDERS):
        total = 0
        for i in range(count):
            total += abs(differences[order * (1 + BLOCK) + i])
        if not order or total < least:
            least, best = total, order
    while count << width < least:
        width += 1
    write(&out, best | width << ORDER_BITS, ORDER_BITS + WIDTH_BITS)
    differences += best * (1 + BLOCK)
    for i in range(count):
        folded = (<uint32_t>differences[i] << 1) ^ (differences[i] >> 31)
        zeros = folded >> width
        while zeros > 24:
            write(&out, 0, 24)
            zeros -= 24
        write(&out, <uint64_t>((folded & ((1u << width) - 1)) << 1 | 1) << zeros, zeros + 1 + width)
    return out


def unpack(bytes packed not None, Py_ssize_t count):
    """So many samples, as int32 steps."""
    steps = np.zeros(count, np.int32)
    cdef int32_t[::1] out = steps
    cdef uint32_t latest[ORDERS]   # of the differences of each order
    cdef uint32_t order = 0, width = 0, zeros, folded, difference
    cdef bytes padded = packed + b"\xff" * 16
    cdef const char* data = padded
    cdef size_t at = 0, end = 8 * len(packed)
    cdef Py_ssize_t i, j
    latest[:] = [0] * 4
    for i in range(count):
        if i % BLOCK == 0:
            order, width = read(data, &at, ORDER_BITS), read(data, &at, WIDTH_BITS)
        zeros = 0
        while not read(data, &at, 1):
            zeros += 1
        folded = zeros << width | read(data, &at, width)
        if at > end:
            raise SkerryError(f"{len(packed)} packed bytes do not hold {count} samples")
        difference = (folded >> 1) ^ (0 - (folded & 1))
        for j in range(order):
            difference += latest[j]
        out[i] = difference
        for j in range(ORDERS):
            latest[j], difference = difference, difference - latest[j]
    return steps


cdef inline uint32_t read(const char* data, size_t* at, uint32_t bits) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, data + at[0] // 8, 8)
    word >>= at[0] % 8
    at[0] += bits
    return word & ((1u << bits) - 1)

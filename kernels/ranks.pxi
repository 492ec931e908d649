# Quantiles and sorting. Neither branches on the data, so neither waits on wrong guesses.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef struct Keyed:
    uint32_t key, row


cdef double quantile(const double* values, Py_ssize_t count, double share, double* spare) noexcept nogil:
    """The value that this share of at least one lie below. `spare` has room for all, and may be `values` itself."""
    cdef Py_ssize_t rank = <Py_ssize_t>(share * count), below, above, i
    cdef uint32_t chance = 1u << 31
    cdef double pivot, side, value
    while True:
        pivot, chance = values[<uint64_t>chance * count >> 32], chance * 1664525u + 1013904223u
        below = above = 0
        for i in range(count):
            below += values[i] < pivot
            above += values[i] > pivot
        if below <= rank < count - above:
            return pivot
        side, rank = (1, rank) if rank < below else (-1, rank - (count - above))
        below = 0
        for i in range(count):
            value = values[i]
            spare[below] = value
            below += side * value < side * pivot
        values, count = spare, below


cdef inline uint32_t key_of(float size) noexcept nogil:
    """The bits of floats from 0 up are in the order of their values."""
    cdef uint32_t bits
    memcpy(&bits, &size, 4)
    return bits if size > 0 else 0


cdef Keyed* sort_keyed(Keyed* items, Py_ssize_t count) noexcept nogil:
    """A stable radix sort. `items` has room for twice as many, and the result is in one half or the other."""
    cdef Keyed* spare = items + count
    cdef uint32_t starts[257]
    cdef uint32_t differing = 0, digit
    cdef Py_ssize_t i
    cdef int shift
    for i in range(count):
        differing |= items[i].key ^ items[0].key
    for shift in range(0, 32, 8):
        if differing >> shift & 255:
            memset(starts, 0, sizeof(starts))
            for i in range(count):
                starts[(items[i].key >> shift & 255) + 1] += 1
            for i in range(256):
                starts[i + 1] += starts[i]
            for i in range(count):
                digit = items[i].key >> shift & 255
                spare[starts[digit]] = items[i]
                starts[digit] += 1
            items, spare = spare, items
    return items

# cython: binding=False
"""Writes the bits of packed frames. unpacking.pxi reads them back, and docs/wire-protocol.md has the format.

Each number is sent as its difference from a guess, in a code that is short for small numbers. The C encoder makes
the same choices, so the two give the same bytes.
"""

from skerry.firmware_bridge.errors import SkerryError

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport UINT32_MAX, int16_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

include "packed_layout.pxi"

MAX_PACKED_PULSES = MOST_PULSES

cdef struct Bits:
    char* at
    uint64_t waiting
    unsigned int count   # of the bits that wait

cdef uint8_t[256] BIT_LENGTHS
BIT_LENGTHS[:] = [int.bit_length(byte) for byte in range(256)]


def pack_pulses(const int64_t[:, :] fields):
    cdef Py_ssize_t count = fields.shape[0], i, field
    if count > MOST_PULSES or fields.shape[1] != FIELDS:
        raise SkerryError(f"a packed frame holds up to {MAX_PACKED_PULSES} pulses, not {count}")
    cdef uint32_t counts[REACH + MOST_PULSES][FIELDS]   # of steps, after pulses that are all zeros
    cdef uint32_t numbers[FIELDS][MOST_PULSES]
    cdef uint32_t steps[FIELDS]
    cdef uint8_t widths[FIELDS]
    cdef uint8_t backs[MOST_PULSES]
    memset(counts, 0, REACH * sizeof(counts[0]))
    for field in range(FIELDS):
        steps[field] = 0
        for i in range(count):
            steps[field] = common_divisor(<uint32_t>llabs(fields[i, field]), steps[field])
        for i in range(count):
            counts[REACH + i][field] = <uint32_t>(fields[i, field] // <int64_t>max(steps[field], 1))
    for i in range(count):
        backs[i] = nearest_model(counts[REACH + i])
        for field in range(FIELDS):
            numbers[field][i] = folded(counts[REACH + i][field] - counts[REACH + i - 1 - backs[i] * (field > 0)][field])

    room = room_for((count + 1) * (FIELDS + 1))
    cdef Bits bits = Bits(room, count, 8 * COUNT_BYTES)
    for field in range(FIELDS):
        widths[field] = best_width(numbers[field], count)
        put_number(&bits, steps[field], 0)
        if steps[field]:
            put_plain(&bits, widths[field], WIDTH_BITS)
    for i in range(count):
        put_plain(&bits, backs[i], BACK_BITS)
        for field in range(FIELDS):
            if steps[field]:
                put_number(&bits, numbers[field][i], widths[field])
    return written(&bits, room)


def pack_samples(const int16_t[:] samples):
    cdef Py_ssize_t count = samples.shape[0], block, size, i
    if count > MOST_SAMPLES:
        raise SkerryError(f"a packed frame holds up to {MOST_SAMPLES} samples, not {count}")
    cdef uint32_t numbers[ORDERS][BLOCK_SAMPLES]
    cdef uint32_t totals[ORDERS]
    cdef int sample, last = 0, before = 0, order, best, width
    room = room_for(count + 1)
    cdef Bits bits = Bits(room, count, 8 * COUNT_BYTES)
    for block in range((count + BLOCK_SAMPLES - 1) // BLOCK_SAMPLES):
        size, best = min(count - block * BLOCK_SAMPLES, BLOCK_SAMPLES), 0
        memset(totals, 0, sizeof(totals))
        for i in range(size):
            sample = samples[block * BLOCK_SAMPLES + i]
            for order in range(ORDERS):
                numbers[order][i] = folded(<int16_t>(sample - order * last + (order >> 1) * before))
                totals[order] += numbers[order][i]
            before, last = last, sample
        for order in range(ORDERS):
            best = order if totals[order] < totals[best] else best
        width = best_width(numbers[best], size)
        put_plain(&bits, best, ORDER_BITS)
        put_plain(&bits, width, WIDTH_BITS)
        for i in range(size):
            put_number(&bits, numbers[best][i], width)
    return written(&bits, room)


cdef inline uint32_t common_divisor(uint32_t a, uint32_t b) noexcept nogil:
    while b > 1:
        a, b = b, a % b
    return 1 if b else a


cdef inline uint32_t folded(uint32_t difference) noexcept nogil:
    """0, -1, 1, -2 and so on become 0, 1, 2, 3."""
    return (difference << 1) ^ (0 - (difference >> 31))


cdef inline int nearest_model(const uint32_t* pulse) noexcept nogil:
    """One less than how many pulses back is the one whose fields, other than the time, differ least."""
    cdef uint64_t miss, least = UINT32_MAX   # as far as the C encoder counts
    cdef int back, field, best = 0
    for back in range(REACH):
        miss = 0
        for field in range(1, FIELDS):
            miss += folded(pulse[field] - pulse[field - FIELDS * (back + 1)])
        if miss < least:
            best, least = back, miss
    return best


cdef inline int bit_length(uint32_t number) noexcept nogil:
    cdef int shift = 8 * ((number > 0xFF) + (number > 0xFFFF) + (number > 0xFFFFFFU))
    return shift + BIT_LENGTHS[number >> shift]


cdef int best_width(const uint32_t* numbers, Py_ssize_t count) noexcept nogil:
    """One more bit costs a bit for each number that fitted, and saves one for each that was two or more over."""
    cdef Py_ssize_t of_length[33]
    cdef Py_ssize_t i, fitting = 0
    cdef int width
    memset(of_length, 0, sizeof(of_length))
    for i in range(count):
        of_length[bit_length(numbers[i])] += 1
    for width in range(32):
        fitting += of_length[width]
        if fitting >= count - fitting - of_length[width + 1]:
            break
    return width


cdef inline void put_number(Bits* bits, uint32_t number, int width) noexcept nogil:
    """A zero for each bit that it is over its width and a one, and then its own bits."""
    cdef int length = bit_length(number), over = max(length - width, 0), own = max(length - 1, width)
    put_plain(bits, <uint64_t>1 << over, over + 1)
    put_plain(bits, number & ((<uint64_t>1 << own) - 1), own)


cdef inline void put_plain(Bits* bits, uint64_t value, unsigned int count) noexcept nogil:
    bits.waiting |= value << bits.count
    bits.count += count
    memcpy(bits.at, &bits.waiting, 8)
    bits.at += bits.count >> 3
    bits.waiting >>= bits.count & ~7U
    bits.count &= 7


cdef bytes room_for(Py_ssize_t numbers):
    return PyBytes_FromStringAndSize(NULL, LONGEST_NUMBER_BYTES * (numbers + 2))


cdef bytes written(Bits* bits, bytes room):
    put_plain(bits, 0, 0)
    return room[: bits.at - <char*>room + (bits.count > 0)]

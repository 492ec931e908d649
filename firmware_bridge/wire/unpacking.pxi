# Turns the bits of a packed frame into the records of a plain one. packing.pyx writes them.
# They are read from a copy with zeros after it, so that their end need be looked for only once a pulse or block.

include "packed_layout.pxi"

cdef enum:
    MOST_BYTES = 16384
    SPARE_BYTES = LONGEST_NUMBER_BYTES * (BLOCK_SAMPLES + 8)

cdef struct Bits:
    const char* data
    size_t at, size   # in bits
    size_t next_byte  # the eight bits from `at` on, which are known sooner than they could be loaded

cdef struct Code:   # how to read a number, given its width and the zeros that it starts with
    uint32_t mask, top, skipped, length

cdef struct Width:
    uint8_t lengths[256]   # of a number that starts with each byte, or 0 to leave it to `read_long`
    Code codes[8]

cdef uint8_t[256] LOW_ZEROS
LOW_ZEROS[:] = [8] + [(byte & -byte).bit_length() - 1 for byte in range(1, 256)]
cdef Width WIDTHS[1 << WIDTH_BITS]
fill_widths()
assert (MOST_SAMPLES, MOST_BYTES) == (MAX_SAMPLES, MAX_BODY)


cdef void fill_widths() noexcept nogil:
    cdef unsigned int width, byte, over
    for width in range(1 << WIDTH_BITS):
        for byte in range(1, 256):
            over = LOW_ZEROS[byte]
            if width + over <= 32:
                WIDTHS[width].codes[over] = code_of(width, over)
                WIDTHS[width].lengths[byte] = WIDTHS[width].codes[over].length


cdef inline Code code_of(unsigned int width, unsigned int over) noexcept nogil:
    cdef unsigned int count = width + over - (over != 0)
    return Code((1U << count) - 1, <uint32_t>(over != 0) << count, over + 1, over + 1 + count)


cdef inline Bits padded(const char* data, size_t size, char* copy) noexcept nogil:
    memcpy(copy, data, size)
    memset(copy + size, 0, SPARE_BYTES)
    return Bits(copy, 0, 8 * size, <uint8_t>copy[0])


cdef inline uint64_t ahead(const Bits* bits) noexcept nogil:
    """At least 57 bits, the next one lowest."""
    cdef uint64_t word
    memcpy(&word, bits.data + (bits.at >> 3), 8)
    return word >> (bits.at & 7)


cdef inline uint64_t take(Bits* bits, unsigned int count) noexcept nogil:
    """Move on by up to 49 bits, and return those that were ahead."""
    cdef uint64_t word = ahead(bits)
    bits.at, bits.next_byte = bits.at + count, (word >> count) & 255
    return word


cdef inline uint32_t read_plain(Bits* bits, unsigned int count) noexcept nogil:
    return take(bits, count) & ((1U << count) - 1)


cdef inline uint32_t read_number(Bits* bits, const Width* width) noexcept nogil:
    cdef unsigned int length = width.lengths[bits.next_byte]
    if not length:
        return read_long(bits, width - WIDTHS)
    cdef const Code* code = &width.codes[LOW_ZEROS[bits.next_byte]]
    return <uint32_t>(take(bits, length) >> code.skipped) & code.mask | code.top


cdef inline uint32_t read_long(Bits* bits, unsigned int width) noexcept nogil:
    cdef unsigned int over = 0
    while not (ahead(bits) >> over) & 1:
        over += 1
        if width + over > 32:
            bits.at, bits.size = 1, 0   # past the end, so that the frame is refused
            return 0
    cdef Code code = code_of(width, over)
    take(bits, code.skipped)
    return read_plain(bits, code.length - code.skipped) | code.top


cdef inline uint32_t read_difference(Bits* bits, const Width* width) noexcept nogil:
    cdef uint32_t folded = read_number(bits, width)
    return (folded >> 1) ^ (0 - (folded & 1))


cdef inline bint ended_well(Bits* bits) noexcept nogil:
    """Whether all that was read made sense, and reached into the last byte and no further."""
    return bits.at <= bits.size < bits.at + 8


cdef bint unpack_pulses(const char* data, size_t size, size_t count, WirePulse* out) noexcept nogil:
    cdef char copy[MOST_BYTES + SPARE_BYTES]
    cdef Bits bits = padded(data, size, copy)
    cdef uint32_t steps[FIELDS]
    cdef const Width* widths[FIELDS]
    cdef uint32_t recent[2 * REACH][FIELDS + 1]   # a ring
    cdef uint32_t* now
    cdef const uint32_t* guess
    cdef uint32_t ticks = 0
    cdef size_t i, field, last_sent = 0
    memset(recent, 0, sizeof(recent))
    for field in range(FIELDS):
        steps[field] = read_number(&bits, WIDTHS)
        widths[field] = &WIDTHS[read_plain(&bits, WIDTH_BITS if steps[field] else 0)]
        last_sent = field if steps[field] else last_sent
    for i in range(count):
        if bits.at > bits.size:
            return False
        now, guess = recent[i % (2 * REACH)], recent[(i - 1 - read_plain(&bits, BACK_BITS)) % (2 * REACH)]
        if steps[0]:
            ticks += steps[0] * read_difference(&bits, widths[0])
        for field in range(1, last_sent + 1):
            if steps[field]:
                now[field] = guess[field] + steps[field] * read_difference(&bits, widths[field])
        out[i] = WirePulse(ticks, now[1], now[2], <int16_t>now[3], <uint16_t>now[4], now[5], <int32_t>(now[6] - 1))
    return ended_well(&bits)


cdef bint unpack_samples(const char* data, size_t size, size_t count, int16_t* out) noexcept nogil:
    cdef char copy[MOST_BYTES + SPARE_BYTES]
    cdef Bits bits = padded(data, size, copy)
    cdef uint32_t last = 0, before = 0, order
    cdef const Width* width
    cdef size_t block, i
    for block in range((count + BLOCK_SAMPLES - 1) // BLOCK_SAMPLES):
        order = read_plain(&bits, ORDER_BITS)
        width = &WIDTHS[read_plain(&bits, WIDTH_BITS)]
        if order >= ORDERS or bits.at > bits.size:
            return False
        for i in range(block * BLOCK_SAMPLES, min((block + 1) * BLOCK_SAMPLES, count)):
            before, last = last, order * last - (order >> 1) * before + read_difference(&bits, width)
            out[i] = <int16_t>last
    return ended_well(&bits)

"""Spells the rows of `skerry sort`, of which there are millions."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    LONGEST_NUMBER = 11
    TAIL = 12  # ",1,0.123456" and a line break.


def spell_sorted(const int32_t[:] emitter, const uint8_t[:] direct, const float[:] p_direct, list names not None):
    """Lines of emitter, direct, p_direct. An emitter that has an entry in `names` is spelt as those bytes."""
    cdef Py_ssize_t i, named = len(names), count = min(emitter.shape[0], direct.shape[0], p_direct.shape[0])
    cdef bytes name
    cdef Py_ssize_t longest = LONGEST_NUMBER
    for name in names:
        longest = max(longest, len(name))
    text = PyBytes_FromStringAndSize(NULL, count * (longest + TAIL))
    cdef char* start = PyBytes_AsString(text)
    cdef char* at = start
    cdef uint32_t millionths
    for i in range(count):
        if 0 <= emitter[i] < named:
            name = names[emitter[i]]
            memcpy(at, <const char*>name, len(name))
            at += len(name)
        else:
            at = spell_whole(at, emitter[i])
        millionths = <uint32_t>(p_direct[i] * 1e6)  # Down, so that 0.5 still divides the two kinds.
        memcpy(at, b",0,0.000000\n", TAIL)
        at[1] += direct[i]
        at[3] += millionths // 1_000_000
        spell_digits(at + 5, millionths, 6)
        at += TAIL
    return start[: at - start]


cdef inline char* spell_whole(char* at, int64_t value) noexcept nogil:
    cdef int count = 1
    cdef int64_t beyond = 10
    if value < 0:
        at[0] = c"-"
        at += 1
        value = -value
    while beyond <= value:
        beyond *= 10
        count += 1
    spell_digits(at, <uint32_t>value, count)
    return at + count


cdef inline void spell_digits(char* at, uint32_t value, int count) noexcept nogil:
    """The last `count` of them."""
    cdef int i
    for i in range(count):
        at[count - 1 - i] = c"0" + value % 10U
        value //= 10U

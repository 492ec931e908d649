"""Consistent overhead byte stuffing, which frees the zero byte to mark the ends of frames.

The `cobs` package would do, but it has no compiled build for ARM.
"""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.string cimport memchr, memcpy


def stuff(bytes data not None):
    """Return `data` with no zero in it: runs of up to 254 bytes, each after a byte that gives its length + 1."""
    cdef const char* source = data
    cdef const char* end = source + len(data)
    cdef const char* zero
    cdef Py_ssize_t size = 0, run
    stuffed = PyBytes_FromStringAndSize(NULL, len(data) + len(data) // 254 + 1)
    cdef char* out = PyBytes_AsString(stuffed)
    while True:
        run = min(end - source, 254)
        zero = <const char*>memchr(source, 0, run)
        if zero:
            run = zero - source
        out[size] = <char>(run + 1)
        memcpy(out + size + 1, source, run)
        size += run + 1
        source += run + (zero != NULL)
        if source == end and not zero:
            return stuffed[:size]


def unstuff(bytes stuffed not None):
    """Undo `stuff`. Return None if a length points past the end."""
    cdef const unsigned char* source = stuffed
    cdef Py_ssize_t total = len(stuffed), at = 0, size = 0, run
    data = PyBytes_FromStringAndSize(NULL, total)
    cdef char* out = PyBytes_AsString(data)
    while at < total:
        run = source[at] - 1
        if run < 0 or at + run >= total:
            return None
        memcpy(out + size, source + at + 1, run)
        at += run + 1
        size += run
        if run < 254 and at < total:
            out[size] = 0
            size += 1
    return data[:size]

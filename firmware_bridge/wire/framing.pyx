"""Frames on a serial line: bytes in, checked frames out, and no I/O. See docs/wire-protocol.md.

Consistent overhead byte stuffing (COBS) frees the zero byte to mark the ends of frames.
"""

import struct
import zlib

from skerry.firmware_bridge.errors import SkerryError

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.ref cimport PyObject
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy

cdef enum:
    HEADER_SIZE = 6
    CRC_SIZE = 4
    LONGEST_BODY = 16384
    LONGEST_STUFFED = LONGEST_BODY + 128
    LONGEST_RUN = 254
    BATCH = 128  # Pieces between zeros that wait to be checked together.
    BATCH_BYTES = 4096  # CPython's crc32 would hand its lock to another thread for much more.

cdef extern from "Python.h":
    object call "PyObject_CallFunctionObjArgs"(object function, ...)  # Quicker than Cython's usual call.

cdef object crc32 = zlib.crc32
cdef uint32_t CRC_RESIDUE = 0x2144DF1C  # The CRC-32 of any message followed by its own CRC-32.

VERSION = 1
MAX_BODY = LONGEST_BODY
MAX_STUFFED = LONGEST_STUFFED


@cython.no_gc
@cython.dataclasses.dataclass(frozen=True)
cdef class Frame:
    kind: uint8_t
    sequence: uint64_t
    body: bytes
    version: uint8_t = VERSION


def encode_frame(frame):
    """A zero goes on both sides, so that damage to one frame's end cannot spoil the next frame."""
    if len(frame.body) > MAX_BODY:
        raise SkerryError(f"a frame's body holds up to {MAX_BODY} bytes, not {len(frame.body)}")
    cdef bytes content = struct.pack("<BBI", frame.version, frame.kind, frame.sequence % 2**32) + frame.body
    return b"\0" + stuff(content + struct.pack("<I", crc32(content))) + b"\0"


cdef class FrameDecoder:
    """Gives the same frames and counts however the bytes are cut, and holds at most one frame's worth."""

    cdef readonly Py_ssize_t corrupt
    cdef bint in_damage
    cdef Py_ssize_t held
    cdef uint8_t stuffed[LONGEST_STUFFED + 1]
    # The pieces that wait, unstuffed and end to end. A size is 0 for damage, and -1 for two zeros in a row.
    cdef uint8_t content[BATCH_BYTES + LONGEST_STUFFED]
    cdef Py_ssize_t sizes[BATCH]
    cdef Py_ssize_t pieces, filled

    def feed(self, bytes data not None):
        cdef const char* at = data
        cdef const char* end = at + len(data)
        cdef const char* zero
        cdef Py_ssize_t size
        cdef list frames = []
        while True:
            zero = <const char*>memchr(at, 0, end - at)
            # One byte too many is enough to condemn a frame.
            size = min((zero if zero else end) - at, LONGEST_STUFFED + 1 - self.held)
            memcpy(self.stuffed + self.held, at, size)
            self.held += size
            if not zero:
                self.check(frames)
                return frames
            if self.pieces == BATCH or (self.filled and self.filled + self.held > BATCH_BYTES):
                self.check(frames)
            self.end_piece()
            at = zero + 1

    def resynchronise(self):
        """Bytes were skipped. The frames that this cut in two are not the line's fault, so they are not counted."""
        self.held, self.in_damage = 0, True

    cdef void end_piece(self) noexcept:
        cdef Py_ssize_t size = 0
        if 0 < self.held <= LONGEST_STUFFED:
            size = unstuff(self.stuffed, self.held, self.content + self.filled)
        size = size if size >= HEADER_SIZE + CRC_SIZE else 0
        self.sizes[self.pieces] = size if self.held else -1
        self.pieces, self.filled, self.held = self.pieces + 1, self.filled + size, 0

    cdef int check(self, list frames) except -1:
        """Add the sound frames among the pieces that wait, and count the rest."""
        cdef const uint8_t* content = self.content
        cdef Py_ssize_t size, pieces = self.pieces, filled = self.filled
        self.pieces = self.filled = 0
        cdef bint sound, all_sound = filled and are_sound(content, filled, self.sizes, pieces)
        for size in self.sizes[:pieces]:
            sound = size > 0 and (all_sound or are_sound(content, size, &size, 1))
            if sound:
                frames.append(frame_of(content, size))
            # Damage that makes a zero splits a frame. Its pieces count once, up to the zeros between frames.
            self.corrupt += size >= 0 and not sound and not self.in_damage
            self.in_damage = size >= 0 and not sound
            content += max(size, 0)
        return 0


cdef bint are_sound(const uint8_t* content, Py_ssize_t total, const Py_ssize_t* sizes, Py_ssize_t count) except -1:
    """Whether frames that lie end to end all have the right CRC, by one call of zlib, which is slow to start.

    A sound frame leaves the CRC at its residue. XOR of that into the next four bytes starts the CRC afresh, while
    an error is carried on to the end. So damage escapes no more often than from one long frame.
    """
    cdef bytes chain = PyBytes_FromStringAndSize(NULL, total)
    cdef char* start = chain
    cdef Py_ssize_t size, at = 0, i
    memcpy(start, content, total)
    for size in sizes[:count]:
        if size > 0:
            for i in range(CRC_SIZE if at else 0):
                start[at + i] ^= <char>(CRC_RESIDUE >> (8 * i))
            at += size
    return <uint32_t>call(crc32, <PyObject*>chain, NULL) == CRC_RESIDUE


cdef Frame frame_of(const uint8_t* content, Py_ssize_t size):
    cdef Frame frame = Frame.__new__(Frame)
    frame.version, frame.kind = content[0], content[1]
    frame.sequence = content[2] | content[3] << 8 | content[4] << 16 | <uint32_t>content[5] << 24
    frame.body = content[HEADER_SIZE : size - CRC_SIZE]
    return frame


cdef bytes stuff(bytes data):
    """Return `data` with no zero in it: runs of up to 254 bytes, each after a byte that gives its length + 1."""
    cdef const char* source = data
    cdef const char* end = source + len(data)
    cdef const char* zero
    cdef Py_ssize_t size = 0, run
    cdef bytes stuffed = PyBytes_FromStringAndSize(NULL, len(data) + len(data) // LONGEST_RUN + 1)
    cdef char* out = stuffed
    while True:
        run = min(end - source, LONGEST_RUN)
        zero = <const char*>memchr(source, 0, run)
        if zero:
            run = zero - source
        out[size] = <char>(run + 1)
        memcpy(out + size + 1, source, run)
        size += run + 1
        source += run + (zero != NULL)
        if source == end and not zero:
            return stuffed[:size]


cdef Py_ssize_t unstuff(uint8_t* stuffed, Py_ssize_t total, uint8_t* out) noexcept nogil:
    """Undo `stuff`, and return the size, or 0 if a length points past the end.

    Each length turns into the zero that it stood for, in place. Only those after the longest runs must be cut out.
    """
    cdef Py_ssize_t at = 0, start = 1, size = 0, step
    while at < total:
        step, stuffed[at] = stuffed[at], 0
        at += step
        if step > LONGEST_RUN and at < total:
            memcpy(out + size, stuffed + start, at - start)
            size, start = size + at - start, at + 1
    if at > total:
        return 0
    memcpy(out + size, stuffed + start, total - start)
    return size + total - start

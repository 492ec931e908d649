"""Reads the records in a sensor's frames into arrays. encoding.py writes them, and has their layout."""

import numpy as np

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.wire.framing import MAX_BODY, VERSION
from skerry.firmware_bridge.wire.encoding import MAX_SAMPLES, RECORDS, AudioBlock, Kind
from skerry.kernels.arrays import NO_EMITTER, PULSE

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLong
from cpython.object cimport PyObject_CallObject as call
from libc.stdint cimport INT64_MAX, int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

include "../../kernels/radar/pulse.pxi"

cdef enum:
    NS_HZ = 1_000_000_000

cdef packed struct Clock:
    uint32_t rate
    uint64_t first

cdef packed struct WirePulse:
    uint32_t ticks, rf_khz, pw_ns
    int16_t pa_cdbm
    uint16_t doa_cdeg
    uint32_t pri_ns  # These two are only in tagged pulses.
    int32_t emitter

cdef packed struct WireSample:
    int16_t value

cdef struct Body:
    Clock clock
    const char* records
    Py_ssize_t size  # Of one record, once it is unpacked.
    Py_ssize_t packed_size  # Of all the records, or -1 if they are not packed.
    Py_ssize_t count, before  # Records in this frame, and in the frames before it.

cdef struct Content:  # Pulses, or audio.
    int narrow_kind, wide_kind, packed_kind
    Py_ssize_t most_packed
    const char* name

include "unpacking.pxi"

# A small frame takes less time than Cython's usual call, or than a named tuple's constructor.
cdef object empty = np.empty, new_tuple = tuple.__new__, FLOAT = np.dtype(np.float32)
cdef int KNOWN_VERSION = VERSION, UNTAGGED = NO_EMITTER
cdef Py_ssize_t[7] SIZES
SIZES[:] = [0, *[record.itemsize for record in RECORDS.values()], sizeof(WirePulse), sizeof(WireSample)]
cdef Content PULSES = Content(Kind.PULSES, Kind.TAGGED_PULSES, Kind.PACKED_PULSES, MOST_PULSES, "pulses")
cdef Content AUDIO = Content(Kind.AUDIO_INT16, Kind.AUDIO_FLOAT32, Kind.PACKED_AUDIO, MOST_SAMPLES, "audio")
cdef str BADLY_PACKED = "the bits of a packed frame do not make the records that it counts"
# A small core is slow to divide. 16 bits times the first is exact, so the two products add up to the very quotient.
cdef double HUNDREDTH = 87960930222 / 2.0**43, REST_OF_HUNDREDTH = 0.08 / 2.0**43
assert PULSE.itemsize == sizeof(Pulse)


def decode_pulses(*frames, uint64_t carried=0):
    """The pulses of all the frames. `carried` is added to each count of ticks, for a counter that has wrapped."""
    cdef Bodies bodies = open_bodies(frames, &PULSES)
    pulses = call(empty, (bodies.records, PULSE))
    cdef Pulse* out = <Pulse*>address(pulses)
    cdef Body body
    cdef WirePulse unpacked[MOST_PULSES]
    for body in bodies.each[:len(frames)]:
        if body.packed_size >= 0:
            if not unpack_pulses(body.records, body.packed_size, body.count, unpacked):
                raise SkerryError(BADLY_PACKED)
            body.records = <const char*>unpacked
        read_pulses(body, carried, out + body.before)
    return pulses


def decode_audio(*frames, uint64_t carried=0):
    """The samples of all the frames, each of which must start where the last one ended."""
    cdef Bodies bodies = open_bodies(frames, &AUDIO)
    cdef Clock start = bodies.each[0].clock
    samples = call(empty, (bodies.records, FLOAT))
    cdef float* out = <float*>address(samples)
    cdef Body body
    cdef int16_t unpacked[MOST_SAMPLES]
    for body in bodies.each[:len(frames)]:
        if body.clock.rate != start.rate or body.clock.first != start.first + body.before:
            raise SkerryError("the frames of audio do not follow on from each other")
        if body.packed_size >= 0:
            if not unpack_samples(body.records, body.packed_size, body.count, unpacked):
                raise SkerryError(BADLY_PACKED)
            body.records = <const char*>unpacked
        read_samples(body, out + body.before)
    return call(new_tuple, (AudioBlock, (samples, start.rate, start.first + carried)))


cdef class Bodies:
    """They point into the frames, and last as long as those do."""

    cdef Body* each
    cdef Py_ssize_t records

    def __dealloc__(self):
        free(self.each)


cdef Bodies open_bodies(tuple frames, const Content* wanted):
    cdef Bodies bodies = Bodies.__new__(Bodies)
    cdef Py_ssize_t i
    bodies.each = <Body*>calloc(len(frames) + 1, sizeof(Body))
    if not bodies.each:
        raise MemoryError
    for i in range(len(frames)):
        open_body(frames[i], wanted, bodies.each + i)
        bodies.each[i].before = bodies.records
        bodies.records += bodies.each[i].count
    return bodies


cdef int open_body(frame, const Content* wanted, Body* body) except -1:
    cdef long kind = PyLong_AsLong(frame.kind), version = PyLong_AsLong(frame.version)
    cdef bytes content = frame.body
    if version != KNOWN_VERSION:
        raise SkerryError(f"the sensor speaks wire version {version}, and this Skerry version {VERSION}")
    if kind != wanted.narrow_kind and kind != wanted.wide_kind and kind != wanted.packed_kind:
        raise SkerryError(f"frames of kind {kind} are not {wanted.name.decode()}; are the ports swapped?")
    cdef Py_ssize_t size = len(content) - sizeof(Clock)
    cdef bint packed = kind == wanted.packed_kind
    body.size, body.packed_size = SIZES[kind], -1
    body.count = size // body.size
    if size < COUNT_BYTES if packed else size < 0 or body.count * body.size != size:
        raise SkerryError(f"a frame of {wanted.name.decode()} does not hold whole records")
    memcpy(&body.clock, <const char*>content, sizeof(Clock))
    body.records = <const char*>content + sizeof(Clock)
    if body.clock.rate == 0:
        raise SkerryError(f"a frame of {wanted.name.decode()} gives a rate of zero")
    if packed:
        body.count = <uint8_t>body.records[0] | <uint8_t>body.records[1] << 8
        body.records, body.packed_size = body.records + COUNT_BYTES, size - COUNT_BYTES
        if body.count > wanted.most_packed:
            raise SkerryError(f"a packed frame holds up to {wanted.most_packed} records, not {body.count}")
        # Each record takes at least a bit. No memory is set aside for a false count.
        if body.count > 8 * body.packed_size or body.packed_size > MOST_BYTES:
            raise SkerryError(BADLY_PACKED)
    return 0


cdef int read_pulses(Body body, uint64_t carried, Pulse* out) except -1:
    # Whole numbers throughout, so that a pulse's time does not depend on which frame carried it.
    cdef uint64_t hz = body.clock.rate, first = body.clock.first + carried
    cdef uint64_t seconds = first // hz, rest = first % hz, ticks
    if first < carried or seconds >= INT64_MAX // NS_HZ - 2 - (<uint64_t>1 << 32) // hz:
        raise SkerryError("a frame's time is beyond 2**63 nanoseconds")
    cdef uint64_t tick_ns = NS_HZ // hz if NS_HZ % hz == 0 else 0  # Most clocks then need no division.
    cdef bint tagged = body.size == sizeof(WirePulse)
    cdef const WirePulse* record
    cdef Py_ssize_t i
    for i in range(body.count):
        record = <const WirePulse*>(body.records + i * body.size)
        ticks = rest + record.ticks
        out[i].toa_ns = seconds * NS_HZ + (ticks * tick_ns if tick_ns else ticks * NS_HZ // hz)
        out[i].doa_deg = record.doa_cdeg * HUNDREDTH + record.doa_cdeg * REST_OF_HUNDREDTH
        out[i].rf_mhz = <float>(record.rf_khz * 1e-3)
        out[i].pw_us = <float>(record.pw_ns * 1e-3)
        out[i].pa_dbm = <float>(record.pa_cdbm * 1e-2)
        out[i].pri_us = <float>(record.pri_ns * 1e-3) if tagged else 0
        out[i].emitter = record.emitter if tagged else UNTAGGED
        out[i].direct = -1
    return 0


cdef void read_samples(Body body, float* out) noexcept nogil:
    cdef const WireSample* samples = <const WireSample*>body.records
    cdef Py_ssize_t i
    if body.size == sizeof(float):
        memcpy(out, body.records, body.count * sizeof(float))
        return
    for i in range(body.count):
        out[i] = samples[i].value * <float>(1.0 / 32768)


cdef void* address(array) except? NULL:
    """Of a new array's data. A memoryview would check its type, which takes longer than a small frame does."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef void* data = view.buf
    PyBuffer_Release(&view)
    return data

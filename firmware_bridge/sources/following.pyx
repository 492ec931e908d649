# cython: binding=False
"""Follows a sensor's counts from one frame to the next, and tells losses, wraps and restarts apart. No I/O.

docs/wire-protocol.md says what it makes of a stream.
"""

from skerry.firmware_bridge.wire.framing import MAX_BODY, MAX_STUFFED, FrameDecoder

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    MAX_MISSING = 1 << 28  # Frames. A longer jump in the sequence is a restart.
    LATE_A_SECOND = 20  # A record may be reported late by this part of a second.

cdef packed struct Clock:  # encoding.CLOCK
    uint32_t rate
    uint64_t first

cdef uint64_t WRAP = <uint64_t>1 << 32
cdef Py_ssize_t LONGEST_RUN = 2 * MAX_BODY
cdef object HALF_WRAP = WRAP // 2


@cython.final
cdef class Counter:
    cdef object link, last
    cdef readonly uint64_t carried

    def __init__(self, link):
        self.link = link

    cpdef reset(self):
        self.last, self.carried = None, 0

    cpdef bint follow(self, count, late, reach) except -1:
        last, self.last = self.last, count
        if last is None or count >= last or count >= last - late:
            return True
        if last < WRAP and count + WRAP - last <= reach:
            self.carried += WRAP
            self.link.wraps += 1
            return True
        self.carried = 0
        return False


@cython.final
cdef class FrameRuns:
    cdef object link, decoder, decode
    cdef Counter counter
    cdef uint32_t next_sequence
    cdef bint started, overloaded
    cdef Py_ssize_t unframed_bytes

    def __init__(self, link):
        self.link, self.decoder, self.counter = link, FrameDecoder(), Counter(link)
        self.decode = self.decoder.feed

    def feed(self, bytes data not None, /):
        cdef list frames = self.decode(data), runs = [], run = None
        cdef Py_ssize_t size = 0
        cdef uint64_t carried
        cdef bytes body
        cdef bint follows
        self.link.corrupt_frames = self.decoder.corrupt
        self.link.frames += len(frames)
        self.unframed_bytes = 0 if frames else self.unframed_bytes + len(data)
        for frame in frames:
            body, carried = frame.body, self.counter.carried
            follows = self.follow(frame.sequence, body)
            if run is None or not follows or carried != self.counter.carried or size + len(body) > LONGEST_RUN:
                run, size = [], 0
                runs.append((not follows, run, self.counter.carried))
            run.append(frame)
            size += len(body)
        return runs

    def interrupt(self, bint overloaded):
        self.decoder.resynchronise()
        self.overloaded |= overloaded

    @property
    def is_lost(self):
        return self.unframed_bytes > 2 * MAX_STUFFED

    cdef bint follow(self, uint32_t sequence, bytes body) except -1:
        """Return False if the sensor has started again."""
        cdef Clock clock = Clock(0, 0)
        memcpy(&clock, <const char*>body, min(<size_t>len(body), sizeof(Clock)))
        if self.follow_sequence(sequence) and self.counter.follow(clock.first, clock.rate // LATE_A_SECOND, HALF_WRAP):
            return True
        self.link.restarts += 1
        self.counter.reset()
        self.counter.follow(clock.first, 0, 0)
        return False

    cdef bint follow_sequence(self, uint32_t sequence) except -1:
        cdef uint32_t skipped = sequence - self.next_sequence if self.started else 0
        cdef bint overloaded = self.overloaded
        self.next_sequence, self.started, self.overloaded = sequence + 1, True, False
        if skipped > MAX_MISSING:
            return False
        if skipped and overloaded:
            self.link.dropped_frames += skipped
        elif skipped:
            self.link.missing_frames += skipped
        return True

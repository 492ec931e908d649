# cython: binding=False
"""Drains a descriptor for a while without the interpreter, whose every wake costs several times the system's own.

A UART hands its bytes over in dribs of a few dozen, and its buffer is too small to be left alone. POSIX only.
"""

import os

cimport cython
from libc.errno cimport EAGAIN, EINTR, errno
from libc.string cimport memchr
from posix.select cimport FD_ISSET, FD_SET, FD_SETSIZE, FD_ZERO, fd_set, select  # A Mac's poll takes no devices.
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec, timeval
from posix.unistd cimport close, read, write

cdef enum:
    ROOM = 1 << 15

cdef enum:  # What a wait may end in, besides an errno.
    READABLE = 0
    OVER = -1
    CLOSED = -2

cdef struct Patience:  # As in port.py.
    double hold_s, quiet_s
    Py_ssize_t enough_bytes
    const char* ends
    Py_ssize_t kinds_of_end


@cython.final
cdef class Gatherer:
    cdef int ear, bell  # The two ends of a pipe.
    cdef char data[ROOM]
    cdef Py_ssize_t size
    cdef double arrived_at

    def __cinit__(self):
        self.ear = self.bell = -1
        self.ear, self.bell = os.pipe()
        os.set_blocking(self.bell, False)

    def __dealloc__(self):
        close(self.ear)
        close(self.bell)

    def wake(self):
        write(self.bell, b"!", 1)

    def gather(self, int descriptor, double wait_s, patience, bytes ends not None, /):
        cdef Patience limits = Patience(patience[0], patience[1], patience[2], ends, len(ends))
        cdef int outcome
        if not 0 <= descriptor < FD_SETSIZE or self.ear >= FD_SETSIZE:
            raise ValueError("too many files are open")
        if wait_s > 0:
            with nogil:
                outcome = self.fill(descriptor, wait_s, limits)
        else:  # Another thread would take the interpreter, and bytes in hand would wait for it.
            outcome = self.fill(descriptor, 0, limits)
        if self.size or outcome == OVER:  # A port that has gone will say so again at the next call.
            return self.data[:self.size], now() - self.arrived_at
        raise OSError("the other end closed") if outcome == CLOSED else OSError(outcome, os.strerror(outcome))

    cdef int fill(self, int descriptor, double wait_s, Patience patience) noexcept nogil:
        self.size, self.arrived_at = 0, now()
        cdef double give_up_at = self.arrived_at + wait_s, until = give_up_at
        cdef Py_ssize_t count = 0
        cdef int outcome
        while self.size < ROOM:
            outcome = self.wait(descriptor, until)
            if outcome == READABLE:
                count = read(descriptor, self.data + self.size, ROOM - self.size)
                outcome = READABLE if count > 0 else errno if count else CLOSED
            if outcome == EAGAIN:
                return OVER
            if outcome == EINTR:
                continue
            if outcome != READABLE:
                return outcome
            self.size, self.arrived_at = self.size + count, now()
            give_up_at = min(give_up_at, self.arrived_at + patience.hold_s)
            if self.size >= patience.enough_bytes and has_end(self.data + self.size - count, count, patience):
                give_up_at = 0  # Only what is there already is still taken.
            until = min(give_up_at, self.arrived_at + patience.quiet_s)
        return OVER

    cdef int wait(self, int descriptor, double until) noexcept nogil:
        cdef double wait_s = max(until - now(), 0)
        cdef timeval timeout
        cdef fd_set readable
        cdef char rings[64]
        timeout.tv_sec = <long>wait_s
        timeout.tv_usec = <long>(1e6 * (wait_s - timeout.tv_sec))
        FD_ZERO(&readable)
        FD_SET(descriptor, &readable)
        FD_SET(self.ear, &readable)
        if select(max(descriptor, self.ear) + 1, &readable, NULL, NULL, &timeout) < 0:
            return errno
        if FD_ISSET(self.ear, &readable):  # First, since the descriptor may by now be another file's.
            read(self.ear, rings, sizeof(rings))
            return OVER
        return READABLE if FD_ISSET(descriptor, &readable) else OVER


cdef bint has_end(const char* data, Py_ssize_t size, Patience patience) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(patience.kinds_of_end):
        if memchr(data, patience.ends[i], size):
            return True
    return patience.kinds_of_end == 0


cdef double now() noexcept nogil:
    cdef timespec moment
    clock_gettime(CLOCK_MONOTONIC, &moment)
    return moment.tv_sec + 1e-9 * moment.tv_nsec

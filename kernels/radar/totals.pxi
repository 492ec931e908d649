# Counts each emitter's pulses, and adds up their bearings.

cimport cython
from libc.math cimport cos, sin

cdef enum:
    ROOM = 1024    # emitters
    SPOKES = 256   # of the compass, whose unit vectors are in a table

cdef struct Total:
    int32_t emitter
    int64_t first_ns, last_ns, pulses, direct
    double north, east   # The sum of the direct pulses' unit vectors, where their bearings are not NaN.

cdef double SPOKE_NORTH[SPOKES]
cdef double SPOKE_EAST[SPOKES]
cdef int spoke
for spoke in range(SPOKES):
    SPOKE_NORTH[spoke], SPOKE_EAST[spoke] = cos(spoke * DEGREE * 360 / SPOKES), sin(spoke * DEGREE * 360 / SPOKES)


cdef inline void add_bearing(Total* total, double doa_deg) noexcept nogil:
    """The spoke before it, turned on by a short series: within 0.000001 degrees."""
    cdef double spokes = (doa_deg + 720) * (SPOKES / 360.0)
    if not 0 <= spokes < 1e15:
        spokes = (turn_deg(doa_deg) + 720) * (SPOKES / 360.0)
        if not 0 <= spokes < 1e15:
            return
    cdef int64_t before = <int64_t>spokes
    cdef double rest = (spokes - before) * (DEGREE * 360 / SPOKES)
    cdef double along = 1 - rest * rest / 2, across = rest - rest * rest * rest * (1 / 6.0)
    cdef double north = SPOKE_NORTH[before & (SPOKES - 1)], east = SPOKE_EAST[before & (SPOKES - 1)]
    total.north += north * along - east * across
    total.east += east * along + north * across


@cython.final
cdef class Totals:
    cdef Total totals[ROOM]
    cdef uint16_t hints[ROOM]   # by the low bits of an emitter's number: where it was last found
    cdef int used

    def add(self, pulses, results, /):
        """Return how many it took. That is all, unless it has no room for another emitter."""
        pulses, results = as_contiguous(pulses), as_contiguous(results)
        cdef const Pulse* pulse = <const Pulse*>records(pulses, PULSE)
        cdef const Sorted* result = <const Sorted*>records(results, SORTED)
        cdef Total* total
        cdef Py_ssize_t i, count = len(pulses)
        if len(results) != count:
            raise SkerryError("each pulse needs one label")
        for i in range(count):
            total = self.total_of(result[i].emitter, pulse[i].toa_ns)
            if not total:
                return i
            total.first_ns, total.last_ns = min(total.first_ns, pulse[i].toa_ns), max(total.last_ns, pulse[i].toa_ns)
            total.pulses += 1
            if result[i].direct:
                total.direct += 1
                add_bearing(total, pulse[i].doa_deg)
        return count

    def take(self):
        """For each emitter: its number, first and last times, pulses, direct pulses and their sum of unit vectors."""
        cdef Total t
        taken = [(t.emitter, t.first_ns, t.last_ns, t.pulses, t.direct, complex(t.north, t.east))
                 for t in self.totals[:self.used]]
        self.used = 0
        return taken

    cdef inline Total* total_of(self, int32_t emitter, int64_t toa_ns) noexcept nogil:
        cdef int at = self.hints[emitter & (ROOM - 1)]
        if at < self.used and self.totals[at].emitter == emitter:
            return self.totals + at
        for at in range(self.used):
            if self.totals[at].emitter == emitter:
                break
        else:
            if self.used == ROOM:
                return NULL
            at, self.used = self.used, self.used + 1
            self.totals[at] = Total(emitter, toa_ns, toa_ns, 0, 0, 0, 0)
        self.hints[emitter & (ROOM - 1)] = at
        return self.totals + at

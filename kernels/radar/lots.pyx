"""Parts labelled pulses by their emitters, and measures what each one's direct pulses show.

passes.pxi times a radar's beam, signature.pxi measures what it sends, and totals.pxi counts for each second's summary.
"""

import numpy as np

from skerry.kernels.arrays import NO_EMITTER, PULSE, SORTED

include "../memory.pxi"
include "../ranks.pxi"
include "../angles.pxi"
include "pulse.pxi"
include "labelled.pxi"
include "passes.pxi"
include "signature.pxi"
include "totals.pxi"

cpdef enum:
    LOT_NS = 1_000_000_000   # Pulses are shared out among the radars in lots this long,
    LOT_PULSES = 1 << 15     # or of this many.

cdef int32_t STRAY = NO_EMITTER


cdef class Lot:
    """Gathers pulses until they are worth sharing out. The cuts between calls change nothing."""

    cdef list memory
    cdef Labelled* pulses   # Without the strays, of which there is nothing to learn.
    cdef Keyed* emitters
    cdef Py_ssize_t kept
    cdef readonly Py_ssize_t count
    cdef readonly int64_t first_ns, last_ns

    def __cinit__(self):
        self.memory = []
        self.pulses = <Labelled*>scratch(self.memory, LOT_PULSES, sizeof(Labelled))
        self.emitters = <Keyed*>scratch(self.memory, 2 * LOT_PULSES, sizeof(Keyed))

    def take(self, pulses, const int32_t[:] emitter, const float[:] p_direct):
        """Return how many of these it took. If that is not all, it is time to share out."""
        pulses = as_contiguous(pulses[:LOT_PULSES])
        cdef const Pulse* pulse = <const Pulse*>records(pulses, PULSE)
        cdef Py_ssize_t room = min(len(pulses), LOT_PULSES - self.count), taken = 0
        if min(emitter.shape[0], p_direct.shape[0]) < room:
            raise SkerryError("each pulse needs one result")
        if room and not self.count:
            self.first_ns = self.last_ns = pulse.toa_ns
        with nogil:
            while taken < room and -LOT_NS < <int64_t>(<uint64_t>pulse.toa_ns - <uint64_t>self.first_ns) < LOT_NS:
                self.pulses[self.kept] = Labelled(
                    pulse.toa_ns, pulse.doa_deg, pulse.rf_mhz, pulse.pw_us, pulse.pa_dbm, p_direct[taken]
                )
                self.emitters[self.kept] = Keyed(emitter[taken], self.kept)
                self.kept += emitter[taken] != STRAY
                self.last_ns = max(self.last_ns, pulse.toa_ns)
                pulse, taken = pulse + 1, taken + 1
        self.count += taken
        return taken

    def share_out(self):
        """Each emitter's LABELLED pulses, in order of their numbers. The lot is then empty."""
        cdef Py_ssize_t count = self.kept, start = 0, end, i
        cdef const Keyed* order = sort_keyed(self.emitters, count)
        cdef Labelled* own
        shares, self.count, self.kept = {}, 0, 0
        for end in range(1, count + 1):
            if end == count or order[end].key != order[start].key:
                share = shares[<int32_t>order[start].key] = np.empty(end - start, LABELLED)
                own = <Labelled*>records(share, LABELLED)
                for i in range(end - start):
                    own[i] = self.pulses[order[start + i].row]
                start = end
        return shares

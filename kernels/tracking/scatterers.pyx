"""What is made of one radar's plots: tracks of its scatterers, its own range, and their positions.

Each file below does one step, and they are in the order in which a plot meets them.
"""

import numpy as np

cimport cython

include "../memory.pxi"
include "../ranks.pxi"
include "../angles.pxi"
include "../radar/plot.pxi"
include "track.pxi"
include "echo_tracks.pxi"
include "belief.pxi"
include "ranging.pxi"
include "triangles.pxi"
include "landing.pxi"
include "fixes.pxi"


cdef object with_room(array, Py_ssize_t count):
    """The same records, in an array of at least so many."""
    return array if len(array) >= count else np.concatenate([array, np.empty(count + 8 - len(array), array.dtype)])

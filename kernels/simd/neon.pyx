cdef extern from "neon.h":
    pass

include "path.pxi"

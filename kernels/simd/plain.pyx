cdef extern from "plain.h":
    pass

include "path.pxi"

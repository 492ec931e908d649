cdef extern from "avx512_vnni.h":
    pass

include "path.pxi"

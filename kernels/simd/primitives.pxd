# What each instruction set's header provides. Loads and stores need no alignment.
from libc.stdint cimport int8_t, int32_t

cdef extern from * nogil:
    const int LANES          # floats in a vf, and int32s in a vi; divides 16
    const int DOUBLE_LANES   # doubles in a vd
    const int WEIGHT_RUN     # how many weights of one output vi_dot wants side by side: 2 or 4
    const int ZERO_POINT     # what vf_store_int8 adds, for a dot product that wants unsigned inputs

    # Cython is told that these are scalars, so that + - * / reach the C compiler, which applies them by lane.
    ctypedef float vf
    ctypedef double vd
    ctypedef struct vi:
        pass
    ctypedef struct vb:
        pass

    vf vf_load(const float* p)
    void vf_store(float* p, vf a)
    vf vf_splat(float a)
    vf vf_min(vf a, vf b)
    vf vf_max(vf a, vf b)
    vf vf_fma(vf a, vf b, vf c)           # a * b + c, rounded once
    vf vf_sum(vf a)                       # the total in every lane, by adding the halves again and again
    void vf_store_int8(int8_t* p, vf a)   # rounded to the nearest, ties to even; `a` is within 127

    vi vi_load(const int32_t* p)
    vf vi_to_float(vi a)
    vb vb_splat(const int8_t* p)                     # four inputs, ready for vi_dot
    vi vi_dot(vi total, const int8_t* weights, vb x)   # each lane gains four weights times the four inputs

    vd vd_load(const double* p)
    void vd_store(double* p, vd a)
    vd vd_splat(double a)
    vd vd_load_floats(const float* p)
    void vd_store_floats(float* p, vd a)
    vd vd_scan(vd a)                             # running sums along the lanes
    vd vd_last(vd a)                             # the last lane in every lane
    vd vd_replace_above(vd a, vd limit, vd b)    # b where a > limit, else a

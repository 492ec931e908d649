# What each instruction set's header provides. Loads and stores need no alignment.
from libc.stdint cimport int8_t, int32_t

cdef extern from * nogil:
    const int LANES          # floats in a vf, and int32s in a vi; divides 16
    const int SUMS           # vectors that a loop can keep in registers, beside what it works with: 8 or more
    const int WEIGHT_RUN     # how many weights of one output vi_dot wants side by side: 2 or 4
    const int ZERO_POINT     # what vf_store_int8 adds, for a dot product that wants unsigned inputs

    # Cython is told that vf is a scalar, so that + - * / reach the C compiler, which applies them by lane.
    ctypedef float vf
    ctypedef struct vi:
        pass
    ctypedef struct vb:
        pass

    vf vf_load(const float* p)
    void vf_store(float* p, vf a)
    vf vf_splat(float a)
    vf vf_min(vf a, vf b)
    vf vf_max(vf a, vf b)
    vf vf_fma(vf a, vf b, vf c)                 # a * b + c, rounded once
    vf vf_replace_above(vf a, vf limit, vf b)   # b where a > limit, else a
    vf vf_swap_where(vf a, vf old, vf b, vf x, vf limit)   # b where a == old and x >= limit, else a
    void vf_zip(vf a, vf b, vf* out)            # two vectors: the lanes of a and of b by turns
    void vf_zip_fours(vf a, vf b, vf* out)      # the same, four lanes at a time
    vf vf_reverse(vf a)
    vf vf_sum(vf a)                             # the total in every lane, by adding the halves again and again
    # Sixteen floats, each within 127, rounded to the nearest with ties to even.
    void vf_store_int8(int8_t* p, const vf* block)

    vi vi_load(const int32_t* p)
    vf vi_to_float(vi a)
    vb vb_splat(const int8_t* p)                       # four inputs, ready for vi_dot
    vi vi_dot(vi total, const int8_t* weights, vb x)   # each lane gains four weights times the four inputs
    vi vi_shortfall(const int8_t* x, long count)       # what vi_dot leaves out over these inputs, whatever the weights

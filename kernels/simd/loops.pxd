# The contract between the kernels and the inner loops of a vector path. The loops check nothing.
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int32_t, uint8_t

cdef enum:
    WIDEST = 16       # the most lanes of any path; rows are padded to a multiple of it
    TILE = 128        # eight of the widest vectors; TPSW may read and write this far past its ends
    FIR_DELAY = 13    # of the filter, in output samples
    FIR_EACH = 120    # the most outputs that a lane makes in one call
    FIR_COLUMNS = 161  # vectors in a row of its input: for those, twice the delay, and what spills
    MOST_RADIX = 61   # of a stage of the FFT
    SWEEP = 8         # vectors of rows that go through a tree together
    LSTM_CHUNK = 64   # pulses taken through each stage of the network together
    MAX_WIDTH = 256   # of the network's input and of every layer


cdef struct Extremes:
    float low, high

cdef struct Fir:
    Py_ssize_t factor
    const float* taps   # [phase][FIR_DELAY], from the centre outwards. The first phase has only the centre's
    float* room         # [phase][FIR_COLUMNS][lane]

cdef struct Parts:
    # Of complex numbers.
    float* re
    float* im

cdef struct Stage:
    # Of an FFT whose size is radix * stride * count. It may read and write 4 * WIDEST past that.
    Py_ssize_t radix, stride, count
    bint along              # if the radix is 4, and the stride is 1 or 4 and less than the lanes
    const float* twiddles   # [point][bin from 1][cosine, sine], or if `along` [vector][bin from 1][cosine, sine][lane]
    const float* cosines    # of each multiple of a turn over the radix
    const float* sines

cdef struct Tree:
    int32_t first, end   # of its splits
    float leftmost       # the label of that leaf

cdef struct Split:
    int32_t feature
    float threshold
    float left, right   # the labels of the leftmost leaf on each side

cdef struct SplitWindow:
    Py_ssize_t padded, half_width, gap   # `padded` counts the bins
    float threshold
    float shrink               # a power of two that keeps the sums finite
    const float* reciprocals   # of each bin's count of neighbours times `shrink`; zero in the padding

cdef struct Dense:
    Py_ssize_t inputs, outputs   # in fours, and in whole vectors; a row of inputs is padded
    const int8_t* weights        # [tile][inputs / 4][vector of the tile][4 / run][lane][run]
    const int32_t* start         # cancels the inputs' zero point
    const float* scale
    const float* bias

cdef struct Norm:
    float epsilon
    const float* share   # 1 / width, and zero in the padding
    const float* gain
    const float* bias

cdef struct Layer:
    Dense input, recurrent   # gates in ONNX's order: input, output, forget, cell

cdef struct Network:
    Py_ssize_t features, units   # `units` is padded
    const float* feature_scale
    const float* feature_bias
    Norm input_norm, output_norm
    Layer layers[2]
    float residual_scale
    Dense head[3]
    float* gates   # room for both layers' gates, for a chunk

cdef struct Stream:
    # One emitter's memory, for both layers.
    float* cell
    int8_t* hidden
    bint fresh   # It is to be wiped first.

cdef struct Loops:
    int lanes, weight_run, zero_point
    bint (*all_finite)(const float*, Py_ssize_t) noexcept nogil
    float (*total)(const float*, Py_ssize_t) noexcept nogil
    Extremes (*subtract)(const float*, float, Py_ssize_t, float*) noexcept nogil
    Py_ssize_t (*count_equal)(const float*, Py_ssize_t, float) noexcept nogil
    void (*fir)(const Fir*, const float*, Py_ssize_t, float*) noexcept nogil
    void (*taper)(const float*, float, const float*, Py_ssize_t, float*) noexcept nogil
    void (*taper_pairs)(const float*, float, const float*, Py_ssize_t, Parts) noexcept nogil
    void (*fft_stage)(const Stage*, Parts, Parts) noexcept nogil
    void (*untangle)(Parts, Parts, Py_ssize_t, Parts) noexcept nogil
    void (*add_powers)(Parts, Py_ssize_t, float*) noexcept nogil
    void (*tpsw)(const SplitWindow*, const float*, float*, float*) noexcept nogil
    void (*sweep)(const Tree*, const Split*, const float*, float*) noexcept nogil
    void (*lstm)(const Network*, const float*, const Stream*, Py_ssize_t, float*) noexcept nogil


cdef inline const Loops* loops_of(object path) except NULL:
    return <const Loops*>PyCapsule_GetPointer(path.LOOPS, b"skerry.loops")


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + WIDEST - 1) // WIDEST * WIDEST

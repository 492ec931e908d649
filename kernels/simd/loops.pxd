# The contract between the kernels and the inner loops of a vector path. The loops check nothing.
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int32_t, uint8_t

cdef enum:
    WIDEST = 16       # the most lanes of any path; rows are padded to a multiple of it
    TILE = 128        # eight of the widest vectors; the filter and TPSW may read and write this far past their ends
    FIR_DELAY = 13    # of the filter, in output samples; each phase has twice as many taps
    MOST_PHASES = 16  # which is the largest factor of decimation
    FIR_STRIDE = 416  # between the rows of its input: whole cache lines, for 26 past samples, 256 new, and a tile
    COLUMNS = 128     # a window of audio is searched for its extremes as rows of this many samples
    SWEEP = 8         # vectors of rows that go through a tree together
    LSTM_CHUNK = 64   # pulses taken through each stage of the network together
    MAX_WIDTH = 256   # of the network's input and of every layer


cdef struct Fft:
    Py_ssize_t size         # a power of two, from 4 * WIDEST
    const float* taper
    const float* twiddles   # [the first two stages][bins 1 to 3 of a butterfly][cosine, sine][size / 4]
    float* room             # 4 * (size + WIDEST)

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
    void (*subtract)(const float*, float, Py_ssize_t, float*) noexcept nogil
    void (*column_extremes)(const float*, Py_ssize_t, float*, float*) noexcept nogil
    void (*deal)(const float*, Py_ssize_t, Py_ssize_t, float*) noexcept nogil
    void (*fir)(const float*, const float*, Py_ssize_t, float*, Py_ssize_t) noexcept nogil
    void (*add_powers)(const Fft*, const float*, const float*, float, float*) noexcept nogil
    void (*tpsw)(const SplitWindow*, const float*, float*, float*) noexcept nogil
    void (*sweep)(const Tree*, const Split*, const float*, float*) noexcept nogil
    void (*lstm)(const Network*, const float*, const Stream*, Py_ssize_t, float*) noexcept nogil


cdef inline const Loops* loops_of(object path) except NULL:
    return <const Loops*>PyCapsule_GetPointer(path.LOOPS, b"skerry.loops")


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + WIDEST - 1) // WIDEST * WIDEST

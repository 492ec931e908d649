# A layer of int8 weights. Its sums are exact, so their order is free.


cdef inline void dense_tile(
    const Dense* layer, const int8_t* x, vi shortfall, const float* base, float* out, Py_ssize_t first, int vectors
) noexcept nogil:
    cdef vi sums[8]
    cdef vf results[8]
    cdef vb four
    cdef const int8_t* weights = layer.weights + first * layer.inputs
    cdef Py_ssize_t group, i, j
    for j in range(vectors):
        sums[j] = vi_load(layer.start + first + j * LANES) if ZERO_POINT else shortfall
    for group in range(layer.inputs // 4):
        four = vb_splat(x + 4 * group)
        for j in range(vectors):
            sums[j] = vi_dot(sums[j], weights + j * 4 * LANES, four)
        weights += vectors * 4 * LANES
    for j in range(vectors):
        i = first + j * LANES
        results[j] = vf_fma(vi_to_float(sums[j]), vf_load(layer.scale + i), vf_load(base + i))
    for j in range(vectors):
        vf_store(out + first + j * LANES, results[j])


cdef inline void dense_rows(
    const Dense* layer, const int8_t* x, const vi* shortfalls, Py_ssize_t count, const float* base, float* out,
    Py_ssize_t first, int vectors,
) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(count):
        dense_tile(layer, x + t * layer.inputs, shortfalls[t], base, out + t * layer.outputs, first, vectors)


cdef inline void dense(
    const Dense* layer, const int8_t* x, Py_ssize_t count, const float* base, float* out, bint backwards
) noexcept nogil:
    """For `count` rows, out = base + scale * (weights @ x), in tiles of eight vectors and then smaller ones."""
    cdef vi shortfalls[LSTM_CHUNK]
    cdef Py_ssize_t tiles = layer.outputs // (8 * LANES), tile, first, t
    for t in range(count):
        shortfalls[t] = vi_shortfall(x + t * layer.inputs, layer.inputs)
    for tile in range(tiles):
        first = (tiles - 1 - tile if backwards else tile) * 8 * LANES
        dense_rows(layer, x, shortfalls, count, base, out, first, 8)
    first = tiles * 8 * LANES
    if 4 * LANES >= WIDEST and layer.outputs & 4 * LANES:
        dense_rows(layer, x, shortfalls, count, base, out, first, 4)
        first += 4 * LANES
    if 2 * LANES >= WIDEST and layer.outputs & 2 * LANES:
        dense_rows(layer, x, shortfalls, count, base, out, first, 2)
        first += 2 * LANES
    if 2 * LANES > WIDEST and layer.outputs & LANES:
        dense_rows(layer, x, shortfalls, count, base, out, first, 1)

# A layer of int8 weights. Its sums are exact, so their order is free.

cdef enum:
    ABREAST = 4   # rows that share the weights that are loaded, at most

cdef struct Rows:
    # What a layer is to do: out = base + scale * (weights @ x), for `count` rows.
    const int8_t* x
    Py_ssize_t count, inputs, outputs   # The sizes are the layer's own. They are here so that they can be constants.
    const float* base
    float* out


cdef inline void dense_tile(
    const Dense* layer, Rows job, const vi* shortfalls, Py_ssize_t row, int rows, Py_ssize_t first, int vectors
) noexcept nogil:
    """So many vectors of outputs for so many rows, with all their sums in registers."""
    cdef vi sums[ABREAST][8]
    cdef vf results[ABREAST][8]
    cdef vb fours[ABREAST]
    cdef const int8_t* weights = layer.weights + first * job.inputs
    cdef const int8_t* x = job.x + row * padded(job.inputs)
    cdef Py_ssize_t group, i, j, r
    for r in range(rows):
        for j in range(vectors):
            sums[r][j] = vi_load(layer.start + first + j * LANES) if ZERO_POINT else shortfalls[row + r]
        fours[r] = vb_splat(x + r * padded(job.inputs))
    for group in range(job.inputs // 4):
        for j in range(vectors):
            for r in range(rows):
                sums[r][j] = vi_dot(sums[r][j], weights + j * 4 * LANES, fours[r])
        for r in range(rows):   # Fetched a lap ahead, and so from four bytes past the row at the last.
            fours[r] = vb_splat(x + r * padded(job.inputs) + 4 * group + 4)
        weights += vectors * 4 * LANES
    for j in range(vectors):
        i = first + j * LANES
        for r in range(rows):
            results[r][j] = vf_fma(vi_to_float(sums[r][j]), vf_load(layer.scale + i), vf_load(job.base + i))
    for r in range(rows):
        for j in range(vectors):
            vf_store(job.out + (row + r) * job.outputs + first + j * LANES, results[r][j])


cdef inline void dense_rows(
    const Dense* layer, Rows job, const vi* shortfalls, Py_ssize_t first, int vectors
) noexcept nogil:
    cdef int rows = min(SUMS // vectors, <int>ABREAST)
    cdef Py_ssize_t row = 0
    while rows > 1 and row + rows <= job.count:
        dense_tile(layer, job, shortfalls, row, rows, first, vectors)
        row += rows
    while row < job.count:
        dense_tile(layer, job, shortfalls, row, 1, first, vectors)
        row += 1


cdef inline void dense_tiles(const Dense* layer, Rows job, bint backwards) noexcept nogil:
    """In tiles of eight vectors, and then smaller ones."""
    cdef vi shortfalls[LSTM_CHUNK]
    cdef Py_ssize_t tiles = job.outputs // (8 * LANES), tile, first, t
    for t in range(job.count):
        shortfalls[t] = vi_shortfall(job.x + t * padded(job.inputs), padded(job.inputs))
    for tile in range(tiles):
        dense_rows(layer, job, shortfalls, (tiles - 1 - tile if backwards else tile) * 8 * LANES, 8)
    first = tiles * 8 * LANES
    if job.outputs & 4 * LANES:
        dense_rows(layer, job, shortfalls, first, 4)
        first += 4 * LANES
    if 2 * LANES >= WIDEST and job.outputs & 2 * LANES:
        dense_rows(layer, job, shortfalls, first, 2)
        first += 2 * LANES
    if job.outputs & LANES:
        dense_rows(layer, job, shortfalls, first, 1)


cdef void dense(const Dense* layer, const int8_t* x, Py_ssize_t count, float* out) noexcept nogil:
    dense_tiles(layer, Rows(x, count, layer.inputs, layer.outputs, layer.bias, out), False)

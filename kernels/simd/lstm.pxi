# The residual LSTM: int8 products, float gates. Every sum is exact or has a fixed order, so that all paths
# give the same bits.

cdef struct Ratio:
    vf top, bottom


cdef inline vf clamp(vf x, float low, float high) noexcept nogil:
    return vf_min(vf_max(x, vf_splat(low)), vf_splat(high))


cdef inline Ratio tanh(vf x) noexcept nogil:
    """A minimax fit, within 7e-5, that reaches 1 at the clamp. Undivided, so that callers share divisions."""
    x = clamp(x, -5.2, 5.2)
    cdef vf square = x * x
    cdef Ratio y
    y.top = x * vf_fma(vf_fma(vf_splat(0.0514163362), square, vf_splat(8.08115397)), square, vf_splat(79.566))
    y.bottom = vf_fma(square + vf_splat(34.5699496), square, vf_splat(79.5721286))
    return y


cdef inline Ratio sigmoid(vf half_x) noexcept nogil:
    """Twice the logistic function of twice `half_x`. The weights carry the inner factor."""
    cdef Ratio y = tanh(half_x)
    y.top = y.top + y.bottom
    return y


cdef inline vf weighted_sum(const float* row, const float* weights, Py_ssize_t count) noexcept nogil:
    """The sum in every lane, added in the order that the widest vectors would."""
    cdef vf parts[WIDEST]
    cdef Py_ssize_t block, i, j, half
    for j in range(WIDEST // LANES):
        parts[j] = vf_splat(0)
    for block in range(count // WIDEST):
        for j in range(WIDEST // LANES):
            i = block * WIDEST + j * LANES
            parts[j] = vf_fma(vf_load(row + i), vf_load(weights + i), parts[j])
    half = WIDEST // LANES // 2
    while half:
        for j in range(half):
            parts[j] = parts[j] + parts[j + half]
        half //= 2
    return vf_sum(parts[0])


cdef inline void layer_norm(const Norm* norm, float* rows, Py_ssize_t count) noexcept nogil:
    """Normalise rows in place. Each stage covers all rows, so that their long waits overlap."""
    cdef float squares[MAX_WIDTH]
    cdef float variances[LSTM_CHUNK + WIDEST]
    cdef Py_ssize_t width = norm.padded, t, step, i
    cdef float* row
    cdef vf mean, centred, scale
    for t in range(count):
        row = rows + t * width
        mean = weighted_sum(row, norm.share, width)
        for step in range(width // LANES):
            i = step * LANES
            centred = vf_load(row + i) - mean
            vf_store(row + i, centred)
            vf_store(squares + i, centred * centred)
        vf_store(variances + t, weighted_sum(squares, norm.share, width))
    for t in range(count):
        row = rows + t * width
        scale = vf_splat(<float>1 / sqrtf(variances[t] + norm.epsilon))
        for step in range(width // LANES):
            i = step * LANES
            vf_store(row + i, vf_fma(vf_load(row + i) * scale, vf_load(norm.gain + i), vf_load(norm.bias + i)))


cdef inline void quantise(const float* values, Py_ssize_t count, float low, int8_t* out) noexcept nogil:
    cdef Py_ssize_t step
    for step in range(count // LANES):
        vf_store_int8(out + step * LANES, clamp(vf_load(values + step * LANES), low, 127))


cdef inline void dense_tile(
    Dense layer, const int8_t* x, const float* base, float* out, Py_ssize_t first, int vectors
) noexcept nogil:
    cdef vi sums[8]
    cdef vb four
    cdef const int8_t* weights = layer.weights + first * layer.inputs
    cdef Py_ssize_t group, i, j
    for j in range(vectors):
        sums[j] = vi_load(layer.start + first + j * LANES)
    for group in range(layer.inputs // 4):
        four = vb_splat(x + 4 * group)
        for j in range(vectors):
            sums[j] = vi_dot(sums[j], weights + j * 4 * LANES, four)
        weights += vectors * 4 * LANES
    for j in range(vectors):
        i = first + j * LANES
        vf_store(out + i, vf_fma(vi_to_float(sums[j]), vf_load(layer.scale + i), vf_load(base + i)))


cdef inline void dense(const Dense* layer, const int8_t* x, const float* base, float* out) noexcept nogil:
    """out = base + scale * (weights @ x), in tiles of eight vectors, and what is left over in single ones."""
    cdef Py_ssize_t first = 0
    while first + 8 * LANES <= layer.outputs:
        dense_tile(layer[0], x, base, out, first, 8)
        first += 8 * LANES
    while first < layer.outputs:
        dense_tile(layer[0], x, base, out, first, 1)
        first += LANES


cdef inline void layer_step(
    const Layer* layer, Py_ssize_t units, const int8_t* x, bint fresh, float* cell, int8_t* hidden, float* out
) noexcept nogil:
    """Advance one layer by one pulse. `out` and `hidden` get its output times 127."""
    cdef float gates[4 * MAX_WIDTH]
    cdef Ratio admit, show, keep, news, level
    cdef vf under, state, output
    cdef Py_ssize_t step, i
    if fresh:
        memset(cell, 0, units * sizeof(float))
        memset(hidden, ZERO_POINT, units)
    dense(&layer.input, x, layer.input.bias, gates)
    dense(&layer.recurrent, hidden, gates, gates)
    for step in range(units // LANES):
        i = step * LANES
        admit = sigmoid(vf_load(gates + i))
        keep = sigmoid(vf_load(gates + 2 * units + i))
        news = tanh(vf_load(gates + 3 * units + i))
        under = admit.bottom * news.bottom
        state = vf_fma(keep.top * vf_load(cell + i), under, admit.top * news.top * keep.bottom)
        # The bound is far beyond what tanh can tell apart. It keeps a cell finite over months of pulses.
        vf_store(cell + i, clamp(state / (under * (keep.bottom + keep.bottom)), -1e6, 1e6))
    for step in range(units // LANES):
        i = step * LANES
        show = sigmoid(vf_load(gates + units + i))
        level = tanh(vf_load(cell + i))
        output = show.top * vf_splat(63.5) * level.top / (show.bottom * level.bottom)
        vf_store(out + i, output)
        vf_store_int8(hidden + i, output)


cdef void lstm(
    const Network* net, const float* features, const Stream* streams, const uint8_t* fresh, Py_ssize_t count,
    float* p_direct,
) noexcept nogil:
    """Take up to LSTM_CHUNK pulses through the network. Each pulse names the stream that it continues."""
    cdef float rows[LSTM_CHUNK * MAX_WIDTH]
    cdef float lower[LSTM_CHUNK * MAX_WIDTH]
    cdef int8_t codes[LSTM_CHUNK * MAX_WIDTH]
    cdef int8_t lower_codes[LSTM_CHUNK * MAX_WIDTH]
    cdef float logits[LSTM_CHUNK + WIDEST]
    cdef Py_ssize_t width = net.input_norm.padded, units = net.units, t, i, step, stage
    cdef const Dense* head
    cdef Ratio p

    for t in range(count):
        for i in range(net.features):
            rows[t * width + i] = features[t * net.features + i] * net.feature_scale[i] + net.feature_bias[i]
        for i in range(net.features, width):
            rows[t * width + i] = 0
    layer_norm(&net.input_norm, rows, count)
    quantise(rows, count * width, -127, codes)

    # The upper layer runs one pulse behind, so that the CPU has two independent chains to work on.
    for t in range(count + 1):
        if t < count:
            layer_step(&net.layers[0], units, codes + t * width, fresh[t],
                       streams[t].cell, streams[t].hidden, lower + t * units)
            quantise(lower + t * units, units, -127, lower_codes + t * units)
        if t > 0:
            i = t - 1
            layer_step(&net.layers[1], units, lower_codes + i * units, fresh[i],
                       streams[i].cell + units, streams[i].hidden + units, rows + i * units)

    layer_norm(&net.output_norm, rows, count)
    for step in range(count * units // LANES):
        i = step * LANES
        vf_store(rows + i, vf_fma(vf_load(lower + i), vf_splat(net.residual_scale), vf_load(rows + i)))
    for stage in range(3):
        head = &net.head[stage]
        quantise(rows, count * head.inputs, 0 if stage else -127, codes)   # A floor of zero is the ReLU.
        for t in range(count):
            dense(head, codes + t * head.inputs, head.bias, rows + t * head.outputs)

    for t in range(padded(count)):
        logits[t] = rows[t * WIDEST] if t < count else 0
    for step in range(padded(count) // LANES):
        p = sigmoid(vf_load(logits + step * LANES))
        vf_store(logits + step * LANES, clamp(p.top / (p.bottom + p.bottom), 0, 1))
    memcpy(p_direct, logits, count * sizeof(float))

# The residual LSTM: int8 products, float gates. Every sum is exact or has a fixed order, so that all paths
# give the same bits.

cdef enum:
    NARROW = 48   # up to this many units, one layer alone cannot keep a core busy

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
    cdef vf block[WIDEST]
    cdef Py_ssize_t step, j
    for step in range(count // WIDEST):
        for j in range(WIDEST // LANES):
            block[j] = clamp(vf_load(values + step * WIDEST + j * LANES), low, 127)
        vf_store_int8(out + step * WIDEST, block)


cdef inline void update_cell(const float* gates, Py_ssize_t units, float* cell) noexcept nogil:
    cdef vf block[WIDEST]
    cdef Ratio admit, keep, news
    cdef vf under, state
    cdef Py_ssize_t step, i, j
    for step in range(units // WIDEST):
        for j in range(WIDEST // LANES):
            i = step * WIDEST + j * LANES
            admit = sigmoid(vf_load(gates + i))
            keep = sigmoid(vf_load(gates + 2 * units + i))
            news = tanh(vf_load(gates + 3 * units + i))
            under = admit.bottom * news.bottom
            state = vf_fma(keep.top * vf_load(cell + i), under, admit.top * news.top * keep.bottom)
            # The bound is far beyond what tanh can tell apart. It keeps a cell finite over months of pulses.
            block[j] = clamp(state / (under * (keep.bottom + keep.bottom)), -1e6, 1e6)
        store_block(cell + step * WIDEST, block)


cdef inline void show_cell(
    const float* gates, Py_ssize_t units, const float* cell, float* out, int8_t* codes, int8_t* hidden
) noexcept nogil:
    """The layer's output times 127 goes to `out`, and rounded to `codes` and `hidden`."""
    cdef vf block[WIDEST]
    cdef Ratio show, level
    cdef Py_ssize_t step, i, j
    for step in range(units // WIDEST):
        for j in range(WIDEST // LANES):
            i = step * WIDEST + j * LANES
            show = sigmoid(vf_load(gates + units + i))
            level = tanh(vf_load(cell + i))
            block[j] = show.top * vf_splat(63.5) * level.top / (show.bottom * level.bottom)
        store_block(out + step * WIDEST, block)
        vf_store_int8(codes + step * WIDEST, block)
        vf_store_int8(hidden + step * WIDEST, block)


cdef inline void recurrent_layers(
    const Network* net, const Stream* streams, const uint8_t* fresh, Py_ssize_t count, int8_t** codes, float** out
) noexcept nogil:
    """Layer n reads `codes[n]`, and writes `out[n]` and `codes[n + 1]`.

    Each step of a layer waits for the last. So narrow layers run side by side, the upper one pulse behind. A wide
    layer takes the whole chunk before the next starts, so that its weights stay in the cache.
    """
    cdef Py_ssize_t units = net.units, lag = 1 if units <= NARROW else count, tick, n, t
    cdef const Layer* layer
    cdef float* gates[2]
    for tick in range(count + lag):
        for n in range(2):
            t = tick - n * lag
            if 0 <= t < count:
                layer = &net.layers[n]
                gates[n] = net.gates + (n if lag == 1 else t) * 4 * units
                if lag == 1:
                    dense(&layer.input, codes[n] + t * layer.input.inputs, 1, layer.input.bias, gates[n], False)
                elif t == 0:
                    dense(&layer.input, codes[n], count, layer.input.bias, gates[n], False)
                if fresh[t]:
                    memset(streams[t].cell + n * units, 0, units * sizeof(float))
                    memset(streams[t].hidden + n * units, ZERO_POINT, units)
                # By turns backwards, to start with the weights that were read last.
                dense(&layer.recurrent, streams[t].hidden + n * units, 1, gates[n], gates[n], t & 1)
        for n in range(2):
            t = tick - n * lag
            if 0 <= t < count:
                update_cell(gates[n], units, streams[t].cell + n * units)
        for n in range(2):
            t = tick - n * lag
            if 0 <= t < count:
                show_cell(gates[n], units, streams[t].cell + n * units,
                          out[n] + t * units, codes[n + 1] + t * units, streams[t].hidden + n * units)


cdef void lstm(
    const Network* net, const float* features, const Stream* streams, const uint8_t* fresh, Py_ssize_t count,
    float* p_direct,
) noexcept nogil:
    """Take up to LSTM_CHUNK pulses through the network. Each pulse names the stream that it continues."""
    cdef float rows[LSTM_CHUNK * MAX_WIDTH]
    cdef float lower[LSTM_CHUNK * MAX_WIDTH]
    cdef int8_t codes[LSTM_CHUNK * MAX_WIDTH]
    cdef int8_t lower_codes[LSTM_CHUNK * MAX_WIDTH]
    cdef int8_t upper_codes[LSTM_CHUNK * MAX_WIDTH]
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

    recurrent_layers(
        net, streams, fresh, count, [&codes[0], &lower_codes[0], &upper_codes[0]], [&lower[0], &rows[0]]
    )

    layer_norm(&net.output_norm, rows, count)
    for step in range(count * units // LANES):
        i = step * LANES
        vf_store(rows + i, vf_fma(vf_load(lower + i), vf_splat(net.residual_scale), vf_load(rows + i)))
    for stage in range(3):
        head = &net.head[stage]
        quantise(rows, count * head.inputs, 0 if stage else -127, codes)   # A floor of zero is the ReLU.
        dense(head, codes, count, head.bias, rows, False)

    for t in range(padded(count)):
        logits[t] = rows[t * WIDEST] if t < count else 0
    for step in range(padded(count) // LANES):
        p = sigmoid(vf_load(logits + step * LANES))
        vf_store(logits + step * LANES, clamp(p.top / (p.bottom + p.bottom), 0, 1))
    memcpy(p_direct, logits, count * sizeof(float))

# The residual LSTM: int8 products, float gates. Every sum is exact or has a fixed order, so that all paths
# give the same bits.

cdef enum:
    NARROW = 48   # up to this many units, one layer alone cannot keep a core busy
    LAG = 8       # pulses by which the upper of two such layers follows the lower
    USUAL_WIDTH = 48   # of the padded features
    USUAL_UNITS = 16

cdef struct Ratio:
    vf top, bottom

cdef struct Activations:
    # Of a chunk of pulses. Layer n reads `codes[n]`, and writes `outs[n]` and `codes[n + 1]`.
    vf alignment   # Only so that no vector of the rest straddles two cache lines.
    float outs[2][LSTM_CHUNK * MAX_WIDTH + WIDEST]
    int8_t codes[3][LSTM_CHUNK * MAX_WIDTH]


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


cdef inline void add_shares(
    const Norm* norm, const float* rows, Py_ssize_t count, Py_ssize_t width, const float* means, vf* shares
) noexcept nogil:
    """For each row, lanes that add up to its mean; or given the `means`, to its variance.

    They are added in the order that the widest vectors would add them. Rows go in pairs, and an odd one with itself.
    """
    cdef vf parts[2][WIDEST]
    cdef vf value
    cdef Py_ssize_t t[2]
    cdef Py_ssize_t pair, block, stage, i, j, r, vectors = WIDEST // LANES
    for pair in range((count + 1) // 2):
        t[0], t[1] = 2 * pair, min(2 * pair + 1, count - 1)
        for r in range(2):
            for j in range(vectors):
                parts[r][j] = vf_splat(0)
        for block in range(width // WIDEST):
            for r in range(2):
                for j in range(vectors):
                    i = block * WIDEST + j * LANES
                    value = vf_load(rows + t[r] * width + i)
                    if means:
                        value = value - vf_splat(means[t[r]])
                        value = value * value
                    parts[r][j] = vf_fma(value, vf_load(norm.share + i), parts[r][j])
        for r in range(2):
            for stage in range(1, 5):
                for j in range(vectors >> stage):
                    parts[r][j] = parts[r][j] + parts[r][j + (vectors >> stage)]
        shares[t[0]], shares[t[1]] = parts[0][0], parts[1][0]


cdef void add_lanes(vf* vectors, Py_ssize_t count, float* totals) noexcept nogil:
    """Each vector's total, by adding its halves again and again. LANES of them share the work."""
    cdef vf sums[WIDEST]
    cdef vf halves[2]
    cdef Py_ssize_t group, stage, j
    for j in range(count, padded(count)):
        vectors[j] = vf_splat(0)
    for group in range((count + LANES - 1) // LANES):
        for j in range(LANES):
            sums[j] = vectors[group * LANES + j]
        for stage in range(1, 5):
            for j in range(LANES >> stage):
                vf_zip(sums[j], sums[j + (LANES >> stage)], halves)
                sums[j] = halves[0] + halves[1]
        vf_store(totals + group * LANES, sums[0])


cdef inline void layer_norm(
    const Norm* norm, const float* rows, Py_ssize_t count, Py_ssize_t width, const float* residual, float weight,
    int8_t* codes,
) noexcept nogil:
    """Normalise rows, add any residual, and round. Each stage covers all rows, so that their long waits overlap."""
    cdef vf shares[LSTM_CHUNK]
    cdef vf block[WIDEST]
    cdef float means[LSTM_CHUNK]
    cdef float scales[LSTM_CHUNK]
    cdef Norm own = norm[0]   # A copy, which the compiler can see is not among the bytes that are written.
    cdef Py_ssize_t t, step, i, j
    add_shares(&own, rows, count, width, NULL, shares)
    add_lanes(shares, count, means)
    add_shares(&own, rows, count, width, means, shares)
    add_lanes(shares, count, scales)
    for t in range((count + LANES - 1) // LANES * LANES):
        scales[t] = <float>1 / sqrtf(scales[t] + own.epsilon)
    for t in range(count):
        for step in range(width // WIDEST):
            for j in range(WIDEST // LANES):
                i = step * WIDEST + j * LANES
                block[j] = (vf_load(rows + t * width + i) - vf_splat(means[t])) * vf_splat(scales[t])
                block[j] = vf_fma(block[j], vf_load(own.gain + i), vf_load(own.bias + i))
                if residual:
                    block[j] = vf_fma(vf_load(residual + t * width + i), vf_splat(weight), block[j])
                block[j] = clamp(block[j], -127, 127)
            vf_store_int8(codes + t * width + step * WIDEST, block)


cdef inline void rectify(const float* values, Py_ssize_t count, int8_t* codes) noexcept nogil:
    cdef vf block[WIDEST]
    cdef Py_ssize_t step, j
    for step in range(count // WIDEST):
        for j in range(WIDEST // LANES):
            block[j] = clamp(vf_load(values + step * WIDEST + j * LANES), 0, 127)
        vf_store_int8(codes + step * WIDEST, block)


cdef inline void update_cell(const float* gates, Py_ssize_t units, float* cell) noexcept nogil:
    cdef vf block[WIDEST]
    cdef Ratio input_gate, forget_gate, candidate
    cdef vf under, state
    cdef Py_ssize_t step, i, j
    for step in range(units // WIDEST):
        for j in range(WIDEST // LANES):
            i = step * WIDEST + j * LANES
            input_gate = sigmoid(vf_load(gates + i))
            forget_gate = sigmoid(vf_load(gates + 2 * units + i))
            candidate = tanh(vf_load(gates + 3 * units + i))
            under = input_gate.bottom * candidate.bottom
            state = input_gate.top * candidate.top * forget_gate.bottom
            # The bound is far beyond what tanh can tell apart. It keeps a cell finite over months of pulses.
            state = vf_fma(forget_gate.top * clamp(vf_load(cell + i), -1e6, 1e6), under, state)
            block[j] = state / (under * (forget_gate.bottom + forget_gate.bottom))
        store_block(cell + step * WIDEST, block)


cdef inline void update_hidden(
    const float* gates, Py_ssize_t units, const float* cell, float* out, int8_t* codes, int8_t* hidden
) noexcept nogil:
    """The layer's output times 127 goes to `out`, and rounded to `codes` and `hidden`."""
    cdef vf block[WIDEST]
    cdef Ratio output_gate, level
    cdef Py_ssize_t step, i, j
    for step in range(units // WIDEST):
        for j in range(WIDEST // LANES):
            i = step * WIDEST + j * LANES
            output_gate = sigmoid(vf_load(gates + units + i))
            level = tanh(vf_load(cell + i))
            block[j] = output_gate.top * vf_splat(63.5) * level.top / (output_gate.bottom * level.bottom)
        vf_store_int8(hidden + step * WIDEST, block)
        vf_store_int8(codes + step * WIDEST, block)
        store_block(out + step * WIDEST, block)


cdef inline void step_layer(
    const Network* net, Activations* work, Py_ssize_t n, Py_ssize_t t, Stream stream, const float* projected,
    Py_ssize_t hidden,
) noexcept nogil:
    """Take layer n on by pulse t, whose input has been `projected` onto the gates."""
    cdef vf room[4 * MAX_WIDTH]
    cdef float* gates = <float*>room
    cdef Py_ssize_t units = padded(hidden)
    cdef float* cell = stream.cell + n * units
    cdef int8_t* state = stream.hidden + n * units
    if stream.fresh:
        memset(cell, 0, units * sizeof(float))
        memset(state, ZERO_POINT, units)
    # A wide layer goes by turns backwards, to start with the weights that were read last.
    dense_tiles(&net.layers[n].recurrent, Rows(state, 1, hidden, 4 * units, projected, gates), units > NARROW and t & 1)
    update_cell(gates, units, cell)
    update_hidden(gates, units, cell, work.outs[n] + t * units, work.codes[n + 1] + t * units, state)


cdef inline void recurrent_layers(
    const Network* net, Activations* work, const Stream* streams, Py_ssize_t count, Py_ssize_t hidden
) noexcept nogil:
    """Each step of a layer waits for the last. So narrow layers run side by side, the upper a few pulses behind.

    A layer of many vectors takes the whole chunk before the next starts, so that its weights stay in the cache.
    """
    cdef Py_ssize_t units = padded(hidden), first = 0, n, i, t
    cdef Py_ssize_t lag = min(count, <Py_ssize_t>(LAG if units <= NARROW and LANES >= 8 else LSTM_CHUNK))
    cdef const Dense* layer
    while first < count + lag:
        for n in range(2):
            t = first - n * lag
            layer = &net.layers[n].input
            if 0 <= t < count:
                dense(layer, work.codes[n] + t * padded(layer.inputs), min(lag, count - t),
                      net.gates + n * lag * 4 * units)
        for i in range(lag):
            for n in range(2):
                t = first - n * lag + i
                if 0 <= t < count:
                    step_layer(net, work, n, t, streams[t], net.gates + (n * lag + i) * 4 * units, hidden)
        first += lag


cdef inline void standardise(
    const Network* net, const float* features, Py_ssize_t count, Py_ssize_t width, float* rows
) noexcept nogil:
    """Each row is read on into the next, to its padded width. The padding's scale is zero."""
    cdef vf block[WIDEST]
    cdef vf scales[WIDEST]
    cdef vf biases[WIDEST]
    cdef Py_ssize_t stride = net.features, step, t, j
    for step in range(width // WIDEST):
        for j in range(WIDEST // LANES):
            scales[j] = vf_load(net.feature_scale + step * WIDEST + j * LANES)
            biases[j] = vf_load(net.feature_bias + step * WIDEST + j * LANES)
        for t in range(count):
            for j in range(WIDEST // LANES):
                block[j] = vf_load(features + t * stride + step * WIDEST + j * LANES) * scales[j] + biases[j]
            store_block(rows + t * width + step * WIDEST, block)


cdef inline void run_network(
    const Network* net, const float* features, const Stream* streams, Py_ssize_t count,
    float* p_direct, Py_ssize_t width, Py_ssize_t hidden,
) noexcept nogil:
    cdef Activations work
    cdef float* lower = work.outs[0]
    cdef float* rows = work.outs[1]
    cdef int8_t* codes = work.codes[0]
    cdef float logits[LSTM_CHUNK + WIDEST]
    cdef Py_ssize_t t, step
    cdef Ratio p

    # The last rows are read from a copy, since there is nothing after them to read on into.
    cdef Py_ssize_t first = max(count - (width - 1) // net.features, 0), size = (count - first) * net.features
    memcpy(lower, features + first * net.features, size * sizeof(float))
    memset(lower + size, 0, WIDEST * sizeof(float))
    standardise(net, features, first, width, rows)
    standardise(net, lower, count - first, width, rows + first * width)
    layer_norm(&net.input_norm, rows, count, width, NULL, 0, codes)
    recurrent_layers(net, &work, streams, count, hidden)
    layer_norm(&net.output_norm, rows, count, padded(hidden), lower, net.residual_scale, codes)
    for step in range(2):
        dense(&net.head[step], codes, count, rows)
        rectify(rows, count * net.head[step].outputs, codes)
    dense(&net.head[2], codes, count, rows)

    for t in range(padded(count)):
        logits[t] = rows[t * LANES] if t < count else 0
    for step in range(padded(count) // LANES):
        p = sigmoid(vf_load(logits + step * LANES))
        vf_store(logits + step * LANES, clamp(p.top / (p.bottom + p.bottom), 0, 1))
    memcpy(p_direct, logits, count * sizeof(float))


cdef void lstm(
    const Network* net, const float* features, const Stream* streams, Py_ssize_t count, float* p_direct
) noexcept nogil:
    """Take up to LSTM_CHUNK pulses through the network. Each pulse names the stream that it continues."""
    cdef Py_ssize_t width = padded(net.features), hidden = net.layers[0].recurrent.inputs
    # With constant sizes, a step of the usual network stays in wide registers. Narrow ones would overflow.
    if LANES >= 8 and width == USUAL_WIDTH and hidden == USUAL_UNITS:
        run_network(net, features, streams, count, p_direct, USUAL_WIDTH, USUAL_UNITS)
    else:
        run_network(net, features, streams, count, p_direct, width, hidden)

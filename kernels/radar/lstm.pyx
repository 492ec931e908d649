"""The int8 residual LSTM: checks a network's arrays, lays them out for the vector path, and runs them."""

import numpy as np

from skerry.kernels.arrays import cache_aligned, checked
from skerry.kernels.errors import SkerryError
from skerry.kernels.guard import Guard
from skerry.kernels.paths import active_path

from libc.stdint cimport int8_t, int32_t, uint8_t

from loops cimport LSTM_CHUNK, MAX_WIDTH, Dense, Loops, Network, Norm, Stream, loops_of, padded

include "../buffers.pxi"

MAX_UNITS = MAX_WIDTH
cdef object INT32 = np.dtype(np.int32), UINT8 = np.dtype(np.uint8)


cdef class Lstm:
    """Standardise, LayerNorm, two LSTM layers, LayerNorm(upper) + lower, three dense layers, sigmoid.

    docs/pulse-model.md lists the arrays. The state of `streams` separate streams is kept between calls.
    """

    cdef const Loops* loops
    cdef object guard
    cdef Network net
    cdef list kept           # the memory that `net` points into
    cdef uint8_t[::1] started
    cdef float[:, ::1] cells
    cdef int8_t[:, ::1] hiddens

    def __init__(self, arrays, streams=1):
        self.loops = loops_of(active_path())
        self.guard = Guard(self)
        self.kept = []
        features = width_of(arrays, "feature_mean")
        units = width_of(arrays, "output_norm.gain")
        # A step is what one unit of an int8 activation is worth, at the input and before each head layer.
        steps = checked(arrays, "steps", np.float32, (4,)).astype(float)
        spread = checked(arrays, "feature_spread", np.float32, (features,))
        if min(steps.min(), spread.min()) < 1e-12:
            raise SkerryError("the network's steps and feature spreads must be positive")

        self.net.features = features
        self.net.units = padded(units)
        self.net.feature_scale = self.floats(1 / spread)
        self.net.feature_bias = self.floats(-checked(arrays, "feature_mean", np.float32, (features,)) / spread)
        self.net.input_norm = self.norm(arrays, "input_norm", features, 1, steps[0])
        # The sigmoid is computed as a tanh of half its argument.
        gates = np.repeat([0.5, 0.5, 0.5, 1], units)
        for i, (inputs, step) in enumerate([(features, steps[0]), (units, 1 / 127.0)]):
            self.net.layers[i].input = self.dense(arrays, f"lstm{i + 1}.input", inputs, step, gates, 4)
            self.net.layers[i].recurrent = self.dense(arrays, f"lstm{i + 1}.recurrent", units, 1 / 127.0, gates, 4)
        self.net.output_norm = self.norm(arrays, "output_norm", units, 127, steps[1])
        self.net.residual_scale = 1 / (127 * steps[1])
        inputs = units
        for i in range(2):
            outputs = width_of(arrays, f"head{i + 1}.bias")
            gain = np.full(outputs, 1 / steps[i + 2])
            self.net.head[i] = self.dense(arrays, f"head{i + 1}", inputs, steps[i + 1], gain, 1)
            inputs = outputs
        self.net.head[2] = self.dense(arrays, "head3", inputs, steps[3], np.array([0.5]), 1, self.loops.lanes)
        self.net.gates = <float*>self.keep(np.zeros(2 * LSTM_CHUNK * 4 * self.net.units, np.float32))

        self.started = np.zeros(streams, np.uint8)
        self.cells = cache_aligned(np.zeros((streams, 2 * self.net.units), np.float32)).reshape(streams, -1)
        rows = streams + 1   # The loops read a little past the last.
        self.hiddens = cache_aligned(np.zeros((rows, 2 * self.net.units), np.int8)).reshape(rows, -1)

    def process(self, features, stream=None, fresh=None):
        """Return p(direct) for each row of float32 features.

        Row i continues `stream[i]`, by default stream 0, from a blank state if `fresh[i]` is set.
        """
        features = as_contiguous(features, FLOAT32)
        cdef Buffer rows = buffer_of(features)
        if rows.ndim != 2 or rows.width != self.net.features:
            raise SkerryError(f"the network takes {self.net.features} features a row, not the shape {features.shape}")
        cdef Py_ssize_t count = rows.size // rows.width, t
        if not self.loops.all_finite(<const float*>rows.data, rows.size):
            raise SkerryError("the features hold NaN or infinity")
        cdef const int32_t* indices = NULL
        cdef const uint8_t* restarts = NULL
        if stream is not None:
            stream = as_contiguous(stream, INT32)
            indices = <const int32_t*>column(stream, count)
            for t in range(count):
                if not 0 <= indices[t] < self.started.shape[0]:
                    raise SkerryError(f"there is no stream {indices[t]}")
        if fresh is not None:
            fresh = as_contiguous(fresh, UINT8)
            restarts = <const uint8_t*>column(fresh, count)

        p_direct = empty(count, FLOAT32)
        cdef float* out = <float*>buffer_of(p_direct).data
        with self.guard, nogil:
            self.run(<const float*>rows.data, indices, restarts, count, out)
        return p_direct

    cdef void run(
        self, const float* features, const int32_t* stream, const uint8_t* fresh, Py_ssize_t count, float* out
    ) noexcept nogil:
        cdef Stream states[LSTM_CHUNK]
        cdef Py_ssize_t first = 0, size, t, index
        while first < count:
            size = min(count - first, <Py_ssize_t>LSTM_CHUNK)
            for t in range(size):
                index = stream[first + t] if stream else 0
                states[t].cell = &self.cells[index, 0]
                states[t].hidden = &self.hiddens[index, 0]
                states[t].fresh = not self.started[index] or (fresh != NULL and fresh[first + t])
                self.started[index] = True
            self.loops.lstm(&self.net, features + first * self.net.features, states, size, out + first)
            first += size

    cdef const void* keep(self, values) except NULL:
        cdef const uint8_t[::1] memory = cache_aligned(values).view(np.uint8)
        self.kept.append(memory)
        return &memory[0]

    cdef const float* floats(self, values, blocks=1) except NULL:
        if not np.abs(values).max() < 1e15:
            raise SkerryError("the network's scales are out of range")
        return <const float*>self.keep(pad_blocks(np.asarray(values, np.float32), blocks))

    cdef Norm norm(self, arrays, name, width, input_scale, step) except *:
        """A LayerNorm of values that arrive multiplied by `input_scale`, and leave in units of `step`."""
        return Norm(
            1e-5 * input_scale**2,
            self.floats(np.full(width, 1 / width)),
            self.floats(checked(arrays, f"{name}.gain", np.float32, (width,)) / step),
            self.floats(checked(arrays, f"{name}.bias", np.float32, (width,)) / step),
        )

    cdef Dense dense(self, arrays, name, inputs, step, gain, blocks, most_outputs=None) except *:
        """A layer whose inputs arrive in units of `step`, and whose outputs leave multiplied by `gain`."""
        weights = checked(arrays, f"{name}.weights", np.int8, (len(gain), inputs))
        if weights.min() < -127:
            raise SkerryError(f"{name}.weights must be within 127 of zero")
        scale = checked(arrays, f"{name}.scale", np.float32, gain.shape)
        bias = 0 if name.endswith("recurrent") else checked(arrays, f"{name}.bias", np.float32, gain.shape)
        weights = pad_blocks(np.pad(weights, [(0, 0), (0, -inputs % 4)]), blocks)[:most_outputs]
        return Dense(
            weights.shape[1],
            weights.shape[0],
            <const int8_t*>self.keep(tiled(weights, self.loops.lanes, self.loops.weight_run)),
            <const int32_t*>self.keep(-self.loops.zero_point * weights.sum(axis=1, dtype=np.int32)),
            self.floats(gain * step * scale, blocks),
            self.floats(gain * bias, blocks),
        )


cdef const void* column(values, Py_ssize_t count) except? NULL:
    cdef Buffer found = buffer_of(values)
    if found.ndim != 1 or found.size != count:
        raise SkerryError("stream and fresh need one entry for each row of features")
    return found.data


cdef width_of(arrays, name):
    width = np.size(arrays.get(name, ()))
    if not 1 <= width <= MAX_WIDTH:
        raise SkerryError(f"{name} must have from 1 to {MAX_UNITS} entries, not {width}")
    return width


cdef pad_blocks(values, blocks):
    """Cut the first axis into equal blocks, and pad each with zeros to a whole number of the widest vectors."""
    size, rest = len(values) // blocks, values.shape[1:]
    out = np.zeros((blocks, padded(size), *rest), values.dtype)
    out[:, :size] = values.reshape(blocks, size, *rest)
    return out.reshape(-1, *rest)


cdef tiled(weights, lanes, run):
    """The weights in the order that simd/dense.pxi reads them: in tiles of eight vectors, then smaller ones."""
    parts, inputs = [], weights.shape[1]
    for vectors in (8, 4, 2, 1):
        rows, weights = np.split(weights, [len(weights) - len(weights) % (vectors * lanes)])
        parts.append(rows.reshape(-1, vectors, lanes, inputs // 4, 4 // run, run).transpose(0, 3, 1, 4, 2, 5).ravel())
    return np.concatenate(parts)

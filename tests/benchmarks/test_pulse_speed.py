import io
import warnings
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper

import harbours
import samples
from skerry.edge import PulseSorter
from skerry.edge.engines import import_extra
from skerry.edge.radar.classifier import onnx_session
from skerry.kernels import Lstm, PulseWindows
from skerry.kernels.features import FEATURES
from skerry.training.radar.harbour import random_harbour
from skerry.training.radar.lstm_onnx import STATES, to_onnx
from skerry.training.radar.network import HEAD_WIDTHS, ResidualLstm

PULSES = 6400  # In a round of the whole path.


def dynamic_int8(model):
    """onnxruntime's own quantisation, which is its fastest form for the larger networks."""
    quantization = import_extra("onnxruntime.quantization", "reference")
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(model)
        quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QInt8)
        return target.read_bytes()


def exported(module, inputs, names):
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), inputs, file, input_names=names, dynamo=False, opset_version=17)
    return file.getvalue()


def with_float_weights(model):
    """The same network with its weights expanded, which is the form that onnxruntime can quantise."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in [node for node in model.graph.node if node.op_type == "DequantizeLinear"]:
        weights, scale = (constants.pop(name) for name in node.input)
        constants[node.output[0]] = weights * (scale[:, None] if weights.ndim == 3 else scale)
        model.graph.node.remove(node)
    del model.graph.initializer[:]
    model.graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in constants.items())
    return model.SerializeToString()


class Windowed(ResidualLstm):
    """The paper's: a fresh window for each pulse, and the head on its last step only."""

    def forward(self, x):
        lower = self.lstm1(self.input_norm(x))[0]
        fused = self.output_norm(self.lstm2(lower)[0][-1]) + lower[-1]
        return torch.sigmoid(self.head3(torch.relu(self.head2(torch.relu(self.head1(fused))))))


def close_on_average(found, expected):
    # Each side rounds its activations in its own way, and on AVX2 onnxruntime's int8 products saturate.
    assert np.abs(found - expected[0].ravel()).mean() < 0.05


@pytest.mark.parametrize(
    ("units", "block", "target"),
    [(32, 1, 15), (32, 16, 6), (32, 37, 3), (32, 256, 3), (45, 201, 2), (64, 256, 2), (128, 1, 2), (128, 256, 2)],
)
def test_lstm(race, units, block, target):
    arrays = samples.random_network(len(FEATURES), units, heads=HEAD_WIDTHS)
    model = with_float_weights(onnx.load_from_string(to_onnx(arrays)))
    sessions = {"onnxruntime float": onnx_session(model), "onnxruntime int8": onnx_session(dynamic_int8(model))}
    outputs = ["p_direct", *(f"{state}.next" for state in STATES)]
    x = np.random.default_rng(0).normal(size=(block, len(FEATURES))).astype(np.float32)
    feed = {"features": x[:, None]} | dict.fromkeys(STATES, np.zeros((1, 1, units), np.float32))
    peers = {name: partial(session.run, outputs, feed) for name, session in sessions.items()}
    name = f"LSTM of {units} units, a pulse, blocks of {block}"
    race(name, partial(Lstm(arrays).process, x), peers, block, target, close_on_average)


@cache
def papers_network(batch):
    """A call that labels PULSES pulses, `batch` at a time."""
    windows = np.ascontiguousarray(PulseWindows().process(samples.pulses(batch)).swapaxes(0, 1))
    model = exported(Windowed(torch.zeros(7), torch.ones(7), 128), (torch.from_numpy(windows),), ["windows"])
    session = onnx_session(dynamic_int8(model))
    return lambda: [session.run(None, {"windows": windows}) for _ in range(PULSES // batch)]


@pytest.mark.parametrize("radars", [1, 4, 8])
def test_pulse_path(race, radars):
    place = random_harbour(np.random.default_rng(radars), harbours.MILD, radars, 6)
    pulses = harbours.hear(place, 200 / radars).unlabelled()
    whole = pulses[: len(pulses) // PULSES * PULSES]
    sorter, laps = PulseSorter(), cycle([list(lap) for lap in whole.reshape(-1, PULSES // 200, 200)])
    race(
        f"`PulseSorter`, a pulse, {radars} unnumbered radar{'s' * (radars > 1)}, blocks of 200",
        lambda: [sorter.process(block) for block in next(laps)],
        {f"the paper's int8 network, {batch} at a time": papers_network(batch) for batch in (16, 64, 320)},
        PULSES,
        100,
    )

import io
import warnings
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch

import samples
from skerry.edge import PulseSorter
from skerry.edge.engines import import_extra
from skerry.edge.radar.classifier import onnx_session
from skerry.kernels import Lstm, PulseWindows
from skerry.training.radar.lstm_onnx import STATES, to_onnx
from skerry.training.radar.network import ResidualLstm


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


class Streaming(ResidualLstm):
    def forward(self, x, *state):
        logits, (lower, upper) = super().forward(x, (state[:2], state[2:]))
        return torch.sigmoid(logits), *lower, *upper


class Windowed(ResidualLstm):
    """The paper's: a fresh window for each pulse, and the head on its last step only."""

    def forward(self, x):
        lower = self.lstm1(self.input_norm(x))[0]
        fused = self.output_norm(self.lstm2(lower)[0][-1]) + lower[-1]
        return torch.sigmoid(self.head3(torch.relu(self.head2(torch.relu(self.head1(fused))))))


@pytest.mark.parametrize("runner", ["skerry", "onnxruntime float", "onnxruntime int8"])
@pytest.mark.parametrize("block", [1, 16, 256])
@pytest.mark.parametrize("units", [32, 64, 128])
def test_lstm(race, runner, units, block):
    arrays = samples.random_network(16, units, heads=(32, 16))
    x = np.random.default_rng(0).normal(size=(block, 16)).astype(np.float32)
    feed = {"features": x[:, None]} | dict.fromkeys(STATES, np.zeros((1, 1, units), np.float32))
    if runner == "skerry":
        call = partial(Lstm(arrays).process, x)
    elif runner == "onnxruntime float":
        call = partial(onnx_session(to_onnx(arrays)).run, None, feed)
    else:
        network = Streaming(torch.zeros(16), torch.ones(16), units)
        model = exported(network, tuple(map(torch.from_numpy, feed.values())), list(feed))
        call = partial(onnx_session(dynamic_int8(model)).run, None, feed)
    race(f"LSTM of {units} units, a pulse, blocks of {block}", runner, call, block)


@cache
def papers_network(batch):
    windows = np.ascontiguousarray(PulseWindows().process(samples.pulses(batch)).swapaxes(0, 1))
    model = exported(Windowed(torch.zeros(7), torch.ones(7), 128), (torch.from_numpy(windows),), ["windows"])
    return partial(onnx_session(dynamic_int8(model)).run, None, {"windows": windows})


@pytest.mark.parametrize("batch", [None, 16, 64, 256])
def test_pulse_path(race, batch):
    name = "`PulseSorter` in blocks of 200, against the paper's windowed int8 network, a pulse"
    if batch:
        race(name, f"onnxruntime ({batch} at a time)", papers_network(batch), batch)
    else:
        sorter, blocks = PulseSorter(), np.split(samples.pulses(20_000), 100)
        race(name, "skerry", lambda: [sorter.process(block) for block in blocks], 20_000)

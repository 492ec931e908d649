"""Quantises a trained network, and lets it into a bundle only if it still does its job."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from skerry.edge.model import Model
from skerry.edge.radar.classifier import ReferenceLstm
from skerry.edge.radar.model import PulseCard, PulseModel
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import Lstm
from skerry.kernels.arrays import Array, Floats, Pulses
from skerry.kernels.features import FEATURES, PulseFeatures
from skerry.training.radar.data import PulseData, simulated_runs
from skerry.training.radar.fitting import as_tensors
from skerry.training.radar.lstm_onnx import to_onnx
from skerry.training.radar.network import ResidualLstm
from skerry.training.scores import macro_f1

MAX_QUANTISATION_COST = 0.003  # In macro-F1.
MIN_AGREEMENT = 0.995  # Of labels, between the kernels and onnxruntime.
CHECK_RUNS = 128
TEST_PULSES = 256


def export_network(network: ResidualLstm, data: PulseData, rng: np.random.Generator) -> PulseModel:
    features, labels = as_tensors(data.validation)
    arrays = quantise(network, features, labels >= 0)
    onnx = to_onnx(arrays)
    # Drawn runs are plentiful even for a short table, so one unlucky pulse cannot decide the checks.
    scores = check_export(network, arrays, onnx, [data.draw(rng) for _ in range(CHECK_RUNS)])
    lstm = Lstm(arrays)
    for name, runs in data.tests.items():
        scores[f"macro-F1, {name}"] = macro_f1(_truth(runs), _p_direct(lstm, runs) >= 0.5)
    # Test vectors are simulated, so that a bundle gives away none of its user's pulses.
    arrays["test.pulses"] = simulated_runs(1, rng)[0][:TEST_PULSES]
    arrays["test.p_direct"] = _p_direct(lstm, [arrays["test.pulses"]])
    return Model(PulseCard(data.description, scores, FEATURES), onnx, arrays)


@torch.no_grad()
def quantise(network: ResidualLstm, features: Tensor, real: Tensor) -> dict[str, Array]:
    """Weights get a scale for each output. Activations get a step that covers those of the `real` features."""
    weights = {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
    peaks = [np.quantile(x[real].abs().numpy(), 0.9999) for x in network.activations(features)[0]]
    arrays = {name: weights[name] for name in ("feature_mean", "feature_spread")}
    arrays["steps"] = (np.maximum(peaks, 1e-3) / 127).astype(np.float32)
    for name in ("input_norm", "output_norm"):
        arrays |= {f"{name}.gain": weights[f"{name}.weight"], f"{name}.bias": weights[f"{name}.bias"]}
    for name in ("lstm1", "lstm2"):
        arrays |= _int8(f"{name}.input", _onnx_order(weights[f"{name}.weight_ih_l0"]))
        arrays |= _int8(f"{name}.recurrent", _onnx_order(weights[f"{name}.weight_hh_l0"]))
        arrays[f"{name}.input.bias"] = _onnx_order(weights[f"{name}.bias_ih_l0"] + weights[f"{name}.bias_hh_l0"])
    for name in ("head1", "head2", "head3"):
        arrays |= {**_int8(name, weights[f"{name}.weight"]), f"{name}.bias": weights[f"{name}.bias"]}
    return arrays


@torch.no_grad()
def check_export(
    network: ResidualLstm, arrays: Mapping[str, Array], onnx: bytes, runs: list[Pulses]
) -> dict[str, float]:
    features, labels = as_tensors(runs)
    unquantised = (network(features)[0].T[labels.T >= 0] >= 0).numpy()
    kernels = _p_direct(Lstm(arrays), runs) >= 0.5
    cost = macro_f1(_truth(runs), unquantised) - macro_f1(_truth(runs), kernels)
    agreement = float(np.mean(kernels == (_p_direct(ReferenceLstm(onnx), runs) >= 0.5)))
    if cost > MAX_QUANTISATION_COST:
        raise SkerryError(
            f"export failed: quantisation costs {cost:.4f} macro-F1, above the limit of {MAX_QUANTISATION_COST}"
        )
    if agreement < MIN_AGREEMENT:
        raise SkerryError(
            f"export failed: the kernels and onnxruntime agree on {agreement:.2%} of labels, under the "
            f"{MIN_AGREEMENT:.1%} needed; a model that is unsure of many pulses needs more data or epochs"
        )
    return {"macro-F1 lost to int8": cost, "agreement with onnxruntime": agreement}


def _p_direct(lstm: Lstm | ReferenceLstm, runs: list[Pulses]) -> Floats:
    return np.concatenate([lstm.process(*PulseFeatures().process(run)) for run in runs])


def _truth(runs: list[Pulses]) -> Array:
    return np.concatenate([run["direct"] == 1 for run in runs])


def _int8(name: str, weights: Floats) -> dict[str, Array]:
    scale = np.maximum(np.abs(weights).max(axis=1), np.float32(1e-8)) / 127
    return {f"{name}.weights": np.rint(weights / scale[:, None]).astype(np.int8), f"{name}.scale": scale}


def _onnx_order(gates: Floats) -> Floats:
    admit, keep, news, show = np.split(gates, 4)
    return np.concatenate([admit, show, keep, news])

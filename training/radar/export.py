"""Quantises a trained network, and lets it into a bundle only if it still does its job."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from skerry.edge.bundle.model import Model
from skerry.edge.radar.classifier import DIRECT_FROM, make_features
from skerry.edge.radar.model import PulseCard, PulseModel, Window
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels.arrays import Array, Floats, Pulses
from skerry.kernels.radar.features import PAPER_FEATURES
from skerry.training.radar.data import RUN, PulseData, simulated_runs
from skerry.training.radar.fitting import as_tensors
from skerry.training.radar.lstm_onnx import to_onnx
from skerry.training.radar.network import ResidualLstm
from skerry.training.radar.scoring import labels_of, p_direct_of, score_runs
from skerry.training.scores import macro_f1

MAX_QUANTISATION_COST = 0.003  # In macro-F1.
MIN_AGREEMENT = 0.995  # Of labels, between the kernels and onnxruntime.
CHECK_RUNS = 128
CHECK_WINDOW_RUNS = 6  # A window for each pulse is hundreds of times the work.
TEST_PULSES = 256
NORMS, LSTMS, HEADS = ("input_norm", "output_norm"), ("lstm1", "lstm2"), ("head1", "head2", "head3")


def export_network(network: ResidualLstm, data: PulseData, rng: Generator, window: Window | None = None) -> PulseModel:
    names = PAPER_FEATURES if window else data.features
    features, labels = as_tensors([run[:RUN] for run in data.validation], window, names)
    arrays = quantise(network, features, labels >= 0)
    model = Model(PulseCard(data.description, {}, names, window), to_onnx(arrays), arrays)
    # Drawn runs are plentiful even for a short table, so one unlucky pulse cannot decide the checks.
    drawn = [data.draw(rng)[:RUN] for _ in range(CHECK_WINDOW_RUNS if window else CHECK_RUNS)]
    scores = check_export(network, model, drawn)
    scores |= {f"macro-F1, {name}": score_runs(model, runs) for name, runs in data.tests.items()}
    # Test vectors are simulated, so that a bundle gives away none of its user's pulses.
    arrays["test.pulses"] = simulated_runs(1, rng)[0][:TEST_PULSES]
    arrays["test.p_direct"] = p_direct_of(model, [arrays["test.pulses"]])
    return replace(model, card=msgspec.structs.replace(model.card, scores=scores))


@torch.no_grad()
def quantise(network: ResidualLstm, features: Tensor, real: Tensor) -> dict[str, Array]:
    """Weights get a scale for each output. Activations get a step that covers those of the `real` features."""
    weights = {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
    peaks = [np.quantile(x[real].abs().numpy(), 0.9999) for x in network.activations(features)[0]]
    arrays = {name: weights[name] for name in ("feature_mean", "feature_spread")}
    arrays["steps"] = (np.maximum(peaks, 1e-3) / 127).astype(np.float32)
    for name in NORMS:
        arrays |= {f"{name}.gain": weights[f"{name}.weight"], f"{name}.bias": weights[f"{name}.bias"]}
    for name in LSTMS:
        arrays |= _int8(f"{name}.input", _onnx_order(weights[f"{name}.weight_ih_l0"]))
        arrays |= _int8(f"{name}.recurrent", _onnx_order(weights[f"{name}.weight_hh_l0"]))
        arrays[f"{name}.input.bias"] = _onnx_order(weights[f"{name}.bias_ih_l0"] + weights[f"{name}.bias_hh_l0"])
    for name in HEADS:
        arrays |= {**_int8(name, weights[f"{name}.weight"]), f"{name}.bias": weights[f"{name}.bias"]}
    return arrays


def dequantise(arrays: Mapping[str, Array]) -> ResidualLstm:
    """The float network that a bundle's arrays stand for."""

    def matrix(name: str) -> Array:
        return np.asarray(arrays[f"{name}.weights"] * arrays[f"{name}.scale"][:, None])

    weights = {name: arrays[name] for name in ("feature_mean", "feature_spread")}
    for name in NORMS:
        weights |= {f"{name}.weight": arrays[f"{name}.gain"], f"{name}.bias": arrays[f"{name}.bias"]}
    for name in LSTMS:
        weights[f"{name}.weight_ih_l0"] = _torch_order(matrix(f"{name}.input"))
        weights[f"{name}.weight_hh_l0"] = _torch_order(matrix(f"{name}.recurrent"))
        weights[f"{name}.bias_ih_l0"] = bias = _torch_order(arrays[f"{name}.input.bias"])
        weights[f"{name}.bias_hh_l0"] = np.zeros_like(bias)
    for name in HEADS:
        weights |= {f"{name}.weight": matrix(name), f"{name}.bias": arrays[f"{name}.bias"]}
    tensors = {name: torch.tensor(values) for name, values in weights.items()}
    units, first, second = (len(arrays[f"{name}.bias"]) for name in ("output_norm", *HEADS[:2]))
    network = ResidualLstm(tensors["feature_mean"], tensors["feature_spread"], units, (first, second))
    network.load_state_dict(tensors)
    return network.eval()


@torch.no_grad()
def check_export(network: ResidualLstm, model: PulseModel, runs: Sequence[Pulses]) -> dict[str, float]:
    """Pulses with no label count towards the engines' agreement, but not towards the cost."""
    truth = labels_of(runs)
    known = truth >= 0
    unquantised = np.concatenate([_float_labels(network, model.card, run) for run in runs])[known]
    kernels = p_direct_of(model, runs) >= DIRECT_FROM
    cost = macro_f1(truth[known], unquantised) - macro_f1(truth[known], kernels[known])
    agreement = float(np.mean(kernels == (p_direct_of(model, runs, "reference") >= DIRECT_FROM)))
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


def _float_labels(network: ResidualLstm, card: PulseCard, run: Pulses) -> Array:
    rows, _, _, doubtful = make_features(card.features, card.window).process(run)
    features, direct = torch.from_numpy(rows), np.ones(len(run), bool)
    if card.window:
        logits = network(features.reshape(len(run), card.window.length, -1).transpose(0, 1))[0][-1]
    else:
        logits = network(features[:, None])[0][:, 0]
    direct[doubtful] = (logits >= 0).numpy()
    return direct


def _int8(name: str, weights: Floats) -> dict[str, Array]:
    scale = np.maximum(np.abs(weights).max(axis=1), np.float32(1e-8)) / 127
    return {f"{name}.weights": np.rint(weights / scale[:, None]).astype(np.int8), f"{name}.scale": scale}


def _onnx_order(gates: Floats) -> Floats:
    input_gate, forget_gate, cell_gate, output_gate = np.split(gates, 4)
    return np.concatenate([input_gate, output_gate, forget_gate, cell_gate])


def _torch_order(gates: Floats) -> Floats:
    input_gate, output_gate, forget_gate, cell_gate = np.split(gates, 4)
    return np.concatenate([input_gate, forget_gate, cell_gate, output_gate])

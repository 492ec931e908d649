"""Fits the residual LSTM to runs of labelled pulses."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from skerry.edge.radar.classifier import make_features
from skerry.edge.radar.model import Window
from skerry.firmware_bridge.progress import Progress
from skerry.kernels.arrays import Array, Floats, Pulses
from skerry.kernels.radar.features import FRAME_FEATURES, PulseWindows
from skerry.training.radar.data import RUN, PulseData, augment
from skerry.training.radar.network import BLANK, ResidualLstm, State

BATCH = 64  # Runs.
PASSES = 2  # Over the runs of an epoch, which take about as long to draw as to learn from.
LONGEST_PART = 3 * RUN
REACH = 128  # Pulses that a gradient flows back through. The state itself carries on.
EVEN = torch.ones(2)  # Class weights. F1 is best at a true probability of a half, which any others would bend.
PATIENCE = 8  # Epochs with no better validation loss before training stops.


def doubtful_rows(run: Pulses, names: tuple[str, ...]) -> tuple[Floats, Array]:
    """The features of the pulses that a box would ask the network about, by the box's own code, and their labels."""
    features, _, _, doubtful = make_features(names).process(run)
    return features, run["direct"][doubtful]


def as_tensors(
    runs: Sequence[Pulses], window: Window | None = None, names: tuple[str, ...] = FRAME_FEATURES
) -> tuple[Tensor, Tensor]:
    """Features shaped (pulses, runs, features), and labels: -1 where there is none.

    With a `window`, that of each labelled pulse becomes a run of its own, with a label at its end.
    """
    if window:
        return _as_windows(runs, window)
    rows = [doubtful_rows(run, names) for run in runs]
    length = max(len(its_labels) for _, its_labels in rows)
    features = np.zeros((length, len(runs), len(names)), np.float32)
    labels = np.full((length, len(runs)), -1, np.float32)
    for i, (its_features, its_labels) in enumerate(rows):
        features[: len(its_labels), i], labels[: len(its_labels), i] = its_features, its_labels
    return torch.from_numpy(features), torch.from_numpy(labels)


def packed(runs: Iterable[Pulses], lanes: int, rng: Generator, names: tuple[str, ...]) -> tuple[Tensor, Tensor]:
    """As `as_tensors`, but with the runs end to end, since some have few doubtful rows and some very many.

    They are taken until they fill so many lanes of RUN rows. A long one gives only a part of itself.
    """
    parts, count = [], 0
    for run in runs:
        features, labels = doubtful_rows(run, names)
        first = max(int(rng.integers(-RUN, max(len(labels) - LONGEST_PART, 0) + 1)), 0)
        parts.append((features[first : first + LONGEST_PART], labels[first : first + LONGEST_PART]))
        if (count := count + len(parts[-1][1])) >= lanes * RUN:
            break
    lanes = min(lanes, -(-count // REACH))
    length = min(count // lanes, RUN)
    features, labels = (np.concatenate(column)[: lanes * length] for column in zip(*parts, strict=True))
    return (
        torch.from_numpy(features.reshape(lanes, length, -1)).transpose(0, 1),
        torch.from_numpy(labels.reshape(lanes, length).astype(np.float32)).T,
    )


def _as_windows(runs: Sequence[Pulses], window: Window) -> tuple[Tensor, Tensor]:
    pulses = np.concatenate(runs)
    known = pulses["direct"] >= 0
    windows = np.concatenate([PulseWindows(window.length, window.toa_span_ns).process(run) for run in runs])[known]
    labels = np.full((window.length, len(windows)), -1, np.float32)
    labels[-1] = pulses["direct"][known]
    return torch.from_numpy(windows).transpose(0, 1), torch.from_numpy(labels)


def fit_network(data: PulseData, units: int, epochs: int, rng: Generator, progress: Progress) -> ResidualLstm:
    """Return the network as it was at its lowest validation loss."""
    torch.manual_seed(int(rng.integers(1 << 32)))

    def batch(lanes: int) -> tuple[Tensor, Tensor]:
        return packed((augment(data.draw(rng), rng) for _ in range(2 * lanes)), lanes, rng, data.features)

    sample = batch(4 * BATCH)[0].flatten(0, 1)
    network = ResidualLstm(sample.mean(0), sample.std(0).clamp(min=0.1), units)
    optimisers = _optimisers(network, epochs * data.runs_an_epoch // BATCH)
    schedules = [torch.optim.lr_scheduler.LambdaLR(one, lambda done: _rate(done / epochs)) for one in optimisers]
    validation = packed(data.validation, 4 * BATCH, rng, data.features)
    best_loss, best_epoch, best_weights = np.inf, 0, deepcopy(network.state_dict())
    drawn = max(data.runs_an_epoch // PASSES, BATCH)

    for epoch in range(1, epochs + 1):
        # A run starts with the state that the one before it left, so the network learns to recover from any.
        features, labels = batch(drawn)
        for _ in range(data.runs_an_epoch // drawn):
            batches = torch.split(torch.randperm(labels.shape[1]), BATCH)
            descend(network, optimisers, features, labels, EVEN, batches)
        for schedule in schedules:
            schedule.step()
        with torch.no_grad():
            loss = float(weighted_loss(network(validation[0])[0], validation[1], EVEN))
        progress("Training the LSTM", epoch, epochs, f"validation loss {loss:.4f}")
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, deepcopy(network.state_dict())
        elif epoch - best_epoch >= max(PATIENCE, epochs // 2):
            break
    network.load_state_dict(best_weights)
    return network.eval()


def _optimisers(network: ResidualLstm, batches: int) -> list[torch.optim.Optimizer]:
    """Muon takes a small network further in the same time, but suits only its inner matrices."""
    inner = [weights for weights in network.parameters() if weights.ndim == 2 and len(weights) > 1]
    rest = [weights for weights in network.parameters() if weights.ndim == 1 or len(weights) == 1]
    haste = float(np.clip(np.sqrt(300 / max(batches, 1)), 1, 5))  # A short job needs longer steps to get anywhere.
    return [
        torch.optim.Muon(inner, lr=0.01 * haste, weight_decay=0.01),
        torch.optim.AdamW(rest, lr=4e-3 * haste, weight_decay=0),
    ]


def _rate(done: float) -> float:
    """The share of the first learning rate that is left."""
    return float(0.01 + 0.99 * (1 - done) ** 1.5)


def descend(
    network: ResidualLstm,
    optimisers: Sequence[torch.optim.Optimizer],
    features: Tensor,
    labels: Tensor,
    class_weights: Tensor,
    batches: Sequence[Tensor | slice] = (slice(None),),
) -> None:
    """Learn in a step for each REACH of each batch of lanes. Batches take turns, so that steps in a row are unalike."""
    states = [BLANK] * len(batches)
    for x, y in zip(torch.split(features, REACH), torch.split(labels, REACH), strict=True):
        for i, lanes in enumerate(batches):
            logits, states[i] = network(x[:, lanes], _carried(states[i]))
            network.zero_grad()
            weighted_loss(logits, y[:, lanes], class_weights).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            for optimiser in optimisers:
                optimiser.step()


def balancing_weights(labels: Tensor) -> Tensor:
    """For scattered and for direct pulses, so that each class counts as much as the other."""
    counts = torch.stack([(labels == 0).sum(), (labels == 1).sum()])
    return 0.5 * int(counts.sum()) / counts.clamp(min=1)


def weighted_loss(logits: Tensor, labels: Tensor, class_weights: Tensor) -> Tensor:
    known = labels >= 0
    weights = torch.where(labels > 0, class_weights[1], class_weights[0]) * known
    total = binary_cross_entropy_with_logits(logits, labels * known, weights, reduction="sum")
    return total / known.sum().clamp(min=1)


def _carried(state: State) -> State:
    """The state without its history of gradients."""
    lower, upper = (layer and (layer[0].detach(), layer[1].detach()) for layer in state)
    return lower, upper

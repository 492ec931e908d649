"""Runs a finished pulse model over runs of pulses, as a box would."""

from collections.abc import Sequence

import numpy as np

from skerry.edge.engines import Engine
from skerry.edge.radar.classifier import DIRECT_FROM, PulseClassifier
from skerry.edge.radar.model import PulseModel
from skerry.kernels.arrays import Array, Floats, Pulses
from skerry.training.scores import macro_f1


def p_direct_of(model: PulseModel, runs: Sequence[Pulses], engine: Engine = "kernels") -> Floats:
    """For all the runs' pulses, end to end. Each run starts with nothing known of its emitter."""
    classifier, found = PulseClassifier(model, engine), []
    for run in runs:
        classifier.reset()
        found.append(classifier.process(run)["p_direct"])
    return np.concatenate(found)


def labels_of(runs: Sequence[Pulses]) -> Array:
    return np.concatenate([run["direct"] for run in runs])


def score_runs(model: PulseModel, runs: Sequence[Pulses]) -> float:
    """Macro-F1 over the pulses that have a label."""
    truth = labels_of(runs)
    return macro_f1(truth[truth >= 0], p_direct_of(model, runs)[truth >= 0] >= DIRECT_FROM)

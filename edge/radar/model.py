"""The pulse model as a bundle holds it."""

from typing import TypeAlias

import numpy as np

from skerry.edge.model import Card, Model
from skerry.kernels import Lstm
from skerry.kernels.arrays import checked
from skerry.kernels.features import FEATURES, check_pulses

MAX_TEST_PULSES = 4096


class PulseCard(Card, frozen=True):
    features: tuple[str, ...]


PulseModel: TypeAlias = Model[PulseCard]


def check_pulse_model(model: PulseModel) -> None:
    if model.card.features != FEATURES:
        raise ValueError("its pulse model takes other features than this version makes")
    Lstm(model.arrays).process(np.zeros((0, len(FEATURES)), np.float32))
    pulses = np.size(model.arrays.get("test.pulses", ()))
    if not 1 <= pulses <= MAX_TEST_PULSES:
        raise ValueError(f"it needs from 1 to {MAX_TEST_PULSES} test pulses")
    check_pulses(model.arrays["test.pulses"])
    checked(model.arrays, "test.p_direct", np.float32, (pulses,))

"""The sonar model as a bundle holds it."""

from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from skerry.edge.model import Card, Model
from skerry.edge.sonar.lofar import LofarSettings, describe, spectrum
from skerry.kernels import Forest
from skerry.kernels.arrays import Array, checked

UNKNOWN = "unknown"
MAX_LABEL = 200
TEST_ROWS = 4


class SonarCard(Card, frozen=True):
    labels: tuple[Annotated[str, Meta(min_length=1, max_length=MAX_LABEL)], ...]
    lofar: LofarSettings


SonarModel: TypeAlias = Model[SonarCard]


def check_sonar_model(model: SonarModel) -> None:
    forest, card = Forest(model.arrays), model.card
    if (forest.features, max(forest.outputs, 2)) != (card.lofar.features, len(card.labels)):
        raise ValueError("its forest does not match its labels and spectrum settings")
    checked(model.arrays, "test.audio", np.int8, (card.lofar.window_size,))
    rows = checked(model.arrays, "test.rows", np.float32, (TEST_ROWS, forest.features))
    checked(model.arrays, "test.probabilities", np.float32, forest.predict(rows).shape)


def sonar_test_vectors(model: SonarModel) -> dict[str, tuple[Array, Array]]:
    """What this machine finds, and what was recorded at export.

    The halves are checked apart, because FFTs round differently and a tree can turn on the last bit.
    """
    arrays, lofar = model.arrays, model.card.lofar
    return {
        "spectrum": (describe(spectrum(arrays["test.audio"].astype(np.float32), lofar), lofar), arrays["test.rows"][0]),
        "forest": (Forest(arrays).predict(arrays["test.rows"]), arrays["test.probabilities"]),
    }

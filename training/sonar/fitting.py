"""Fits XGBoost to sonar features, scores it on audio that it has not heard, and exports it."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import treelite
import xgboost

from skerry.edge.model import Model
from skerry.edge.sonar.classifier import ReferenceForest
from skerry.edge.sonar.lofar import LofarSettings, describe, spectrum
from skerry.edge.sonar.model import TEST_ROWS, SonarCard, SonarModel
from skerry.firmware_bridge.errors import SkerryError
from skerry.kernels import Forest
from skerry.kernels.arrays import Array
from skerry.training.progress import Progress
from skerry.training.sonar.data import FOLDS, SonarData
from skerry.training.sonar.trees import forest_arrays

ROUNDS = 60
# Each tree sees few of the bins, so the forest rests on many tonals and survives the loss of one.
BOOSTING = {"max_depth": 3, "eta": 0.3, "colsample_bytree": 0.12, "min_child_weight": 0.3, "max_bin": 32}
TOLERANCE = 1e-5  # Between the kernel's probabilities and those of XGBoost and treelite.
BY_RECORDING = "accuracy, split by recording"
BY_TIME = "accuracy, split in time (labels with one recording)"


def fit_sonar(data: SonarData, settings: LofarSettings, about: str, seed: int, progress: Progress) -> SonarModel:
    folds = [(learn, test) for learn, test in data.folds() if test.any() and learn.any()]
    everything = np.ones(len(data.rows), bool)
    boosters = []
    # The fits are small, so running them side by side uses the cores better than threads within each.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, FOLDS + 1)) as pool:
        progress("Growing trees", 0, len(folds) + 1, "")
        for booster in pool.map(lambda rows: _boost(data, rows, seed), [everything, *(f[0] for f in folds)]):
            boosters.append(booster)
            progress("Growing trees", len(boosters), len(folds) + 1, "")

    right = np.full(len(data.rows), np.nan)
    for booster, (_, test) in zip(boosters[1:], folds, strict=True):
        found = booster.inplace_predict(data.features[test])
        right[test] = (found.argmax(axis=1) if found.ndim == 2 else found > 0.5) == data.rows["label"][test]
    once = data.heard_once()[data.rows["label"]]
    parts = {BY_RECORDING: right[~once], BY_TIME: right[once]}
    scores = {name: float(np.nanmean(part)) for name, part in parts.items() if np.isfinite(part).any()}
    return _export(boosters[0], SonarCard(about, scores, data.labels, settings), data)


def _boost(data: SonarData, rows: Array, seed: int) -> xgboost.Booster:
    labels, classes = data.rows["label"][rows], len(data.labels)
    weights = len(labels) / classes / np.bincount(labels)[labels]
    threads = max(1, (os.cpu_count() or 1) // (FOLDS + 1))
    task = {"objective": "multi:softprob", "num_class": classes} if classes > 2 else {"objective": "binary:logistic"}
    matrix = xgboost.DMatrix(data.features[rows], labels, weight=weights, nthread=threads)
    return xgboost.train({**BOOSTING, **task, "base_score": 0.5, "seed": seed, "nthread": threads}, matrix, ROUNDS)


def _export(booster: xgboost.Booster, card: SonarCard, data: SonarData) -> SonarModel:
    model = treelite.frontend.from_xgboost(booster)
    source, arrays = model.serialize_bytes(), forest_arrays(model)
    forest, rows = Forest(arrays), data.features[:: len(data.features) // 2000 + 1]
    for name, expected in [
        ("XGBoost", booster.inplace_predict(rows)),
        ("treelite", ReferenceForest(source).predict(rows)),
    ]:
        if (error := np.abs(forest.predict(rows) - expected).max()) > TOLERANCE:
            raise SkerryError(f"export failed: the forest kernel differs from {name} by {error:.2g}")
    # The test vector is noise, so that a bundle gives away none of its user's audio.
    audio = np.random.default_rng(0).integers(-100, 101, card.lofar.window_size, np.int8)
    features = describe(spectrum(audio.astype(np.float32), card.lofar), card.lofar)
    test_rows = np.array([np.roll(features, shift) for shift in range(TEST_ROWS)])
    vectors = {"test.audio": audio, "test.rows": test_rows, "test.probabilities": forest.predict(test_rows)}
    return Model(card, source, arrays | vectors)

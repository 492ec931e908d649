"""Scores for a labelling."""

import numpy as np

from skerry.kernels.arrays import Array


def macro_f1(truth: Array, found: Array) -> float:
    """The mean F1 of the classes that occur in either."""
    scores = [
        2 * np.sum((truth == label) & (found == label)) / (np.sum(truth == label) + np.sum(found == label))
        for label in np.union1d(truth, found)
    ]
    return float(np.mean(scores))

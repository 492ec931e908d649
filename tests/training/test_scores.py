import numpy as np
import pytest

from skerry.training.scores import macro_f1


def rng():
    return np.random.default_rng(0)


def test_macro_f1_matches_scikit_learn():
    from sklearn.metrics import f1_score

    truth, found = rng().integers(0, 3, (2, 500))
    assert macro_f1(truth, found) == pytest.approx(f1_score(truth, found, average="macro"))

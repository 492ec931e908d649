import numpy as np
import pytest
from scipy.optimize import minimize

from skerry.kernels import make_pulses
from skerry.training.radar.paper import baselines
from skerry.training.radar.paper.dataset import paper_pulses, split_by_time
from skerry.training.radar.paper.recipe import Windows
from skerry.training.scores import macro_f1


def test_fuzzy_centres_minimise_the_objective():
    points = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0, 0], [3, 1]], 30, axis=0)

    def objective(centres):
        """With the memberships solved for."""
        squares, power = ((points[:, None] - centres.reshape(2, 2)) ** 2).sum(2), 1 - baselines.FUZZINESS
        return np.sum(np.sum(squares ** (1 / power), axis=1) ** power)

    start = points[[0, -1]] + 0.1
    np.testing.assert_allclose(
        baselines.fuzzy_centres(points, start).ravel(), minimize(objective, start.ravel()).x, atol=1e-3
    )


def test_the_histograms_find_the_pri_and_drop_what_is_off_its_train():
    train_us = np.flatnonzero(np.random.default_rng(0).random(200) > 0.2) * 734.0
    strays_us = np.array([20_100, 50_300, 90_000.0])
    toa_us = np.sort([*train_us, *strays_us])
    assert baselines.histogram_pri_us(toa_us) == pytest.approx(734, abs=5)
    assert toa_us[~baselines.in_a_train(toa_us)].tolist() == strays_us.tolist()


def test_tsa_needs_the_bearing_and_a_near_or_steady_period():
    toa_us, doa_deg = [0, 1000, 1200, 2000, 2700, 3400, 4100], [50, 58, 61, 50, 50, 50, 50]
    found = baselines.tsa(make_pulses(1000 * np.array(toa_us), 9410, 1, -40, doa_deg), np.arange(7))
    assert found.tolist() == [0, 1, 0, 1, 0, 0, 1]


def test_the_fitted_methods_beat_chance_without_seeing_the_labels():
    rng = np.random.default_rng(0)
    training, validation = split_by_time(paper_pulses(rng, 50_000))
    truth, at = validation["direct"] == 1, np.arange(0, 10_000, 20)
    validation["direct"] = -1
    windows = Windows([training])
    fitted = baselines.fit_fcm(windows, 5000, rng), baselines.fit_dbscan(windows, 10_000, rng)
    for label in (*fitted, baselines.fit_gap_rule(training)):
        assert macro_f1(truth[at], label(validation, at)) > 0.75

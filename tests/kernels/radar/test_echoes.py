import numpy as np
import pytest

import plain_plots
import seas
from skerry.firmware_bridge import SkerryError
from skerry.kernels.radar.echoes import DELAY, PLOT, clusters_of, find_plots
from skerry.kernels.radar.lots import LABELLED

SIGMA_DEG, SIGMA_US, FLASH_S = 1.5, 0.05, 0.05
TIMES_S = np.arange(1000) / 1000


def scatterer(rng, bearing_deg, delay_us, middle_s=None):
    """Bearings, delays, amplitudes and bursts: in one flash, or all the time."""
    bursts = np.arange(0, 1000, 5) if middle_s is None else np.flatnonzero(np.abs(TIMES_S - middle_s) < 0.015)
    beam_db = 0 if middle_s is None else -12 * ((TIMES_S[bursts] - middle_s) / 0.012) ** 2
    across, along, flutter = rng.standard_normal((3, len(bursts))).clip(-2, 2)
    bearings = (bearing_deg + SIGMA_DEG * across + 180) % 360 - 180
    return np.array([bearings, delay_us + SIGMA_US * along, -70 + beam_db + flutter, bursts], np.float32)


def clusters(*scatterers, flash_s=FLASH_S):
    echoes = np.concatenate(scatterers, axis=1)
    bearing, delay, pa, burst = np.ascontiguousarray(echoes[:, np.argsort(echoes[1])])
    found = clusters_of(bearing, delay, pa, burst.astype(np.int32), TIMES_S, flash_s, SIGMA_DEG, SIGMA_US)
    return found[np.lexsort(found["mean"].T)]


def oracle(echoes, bearing_deg):
    bearing, delay, pa, burst = echoes.astype(float)
    values = [bearing_deg + (bearing - bearing_deg + 180) % 360 - 180, delay]
    time_s, weights = TIMES_S[burst.astype(int)], np.maximum(pa - pa.max() + 10, 0)
    flash_s = np.average(time_s, weights=weights)
    flash_variance = np.average((time_s - flash_s) ** 2, weights=weights) / (2 * (np.count_nonzero(weights) - 1))
    return np.mean(values, axis=1), np.var(values, axis=1, ddof=1), time_s.mean(), flash_s, flash_variance


@pytest.mark.parametrize("seed", range(4))
def test_scatterers_that_lie_apart_give_what_numpy_does(seed):
    rng = np.random.default_rng(seed)
    truths = [
        (bearing, 3 + 2 * i, rng.uniform(0.1, 0.9)) for i, bearing in enumerate([179.5, *rng.uniform(-170, 170, 7)])
    ]
    heard = [scatterer(rng, *truth) for truth in truths]
    for found, echoes, (bearing_deg, _, middle_s) in zip(clusters(*heard), heard, truths, strict=True):
        mean, variance, time_s, flash_s, flash_variance = oracle(echoes, bearing_deg)
        assert found["echoes"] == echoes.shape[1]
        assert (found["mean"] - mean + 180) % 360 - 180 == pytest.approx([0, 0], abs=1e-4)
        assert found["variance"] == pytest.approx(variance, rel=1e-3)
        assert [found["time_s"], found["flash_s"]] == pytest.approx([time_s, flash_s], abs=1e-7)
        assert found["flash_variance"] == pytest.approx(flash_variance, rel=1e-4)
        assert found["flash_s"] == pytest.approx(middle_s, abs=0.001)


def test_a_steady_echo_has_no_flash_and_none_is_sought_unless_asked():
    rng = np.random.default_rng(0)
    assert clusters(scatterer(rng, 20, 5))["flash_variance"].tolist() == [-1]
    assert clusters(scatterer(rng, 20, 5, 0.5), flash_s=0)["flash_variance"].tolist() == [-1]


def test_two_echoes_of_each_transmission_are_two_scatterers_however_close():
    rng = np.random.default_rng(0)
    found = clusters(scatterer(rng, 20, 5), scatterer(rng, 22.7, 5))
    assert np.sort(found["mean"][:, 0]) == pytest.approx([20, 22.7], abs=0.5)
    assert found["halved"].all()


def test_echoes_spread_along_one_bearing_are_put_down_to_chance():
    rng = np.random.default_rng(0)
    smear = scatterer(rng, 20, 5)
    smear[1] = rng.uniform(5, 15, smear.shape[1])
    found = clusters(smear, scatterer(rng, -90, 30))
    assert (found["echoes"][:-1] < 3 + 3 * found["background"][:-1]).mean() > 0.8
    assert found["background"][-1] == 0


def test_refuses_columns_that_do_not_fit():
    one, burst = np.ones(1, np.float32), np.zeros(1, np.int32)
    assert len(clusters_of(one[:0], one[:0], one[:0], burst[:0], TIMES_S, 0, 1, 1)) == 0
    with pytest.raises(SkerryError, match="equally long"):
        clusters_of(one, one, one[:0], burst, TIMES_S, 0, 1, 1)
    with pytest.raises(SkerryError, match="no time"):
        clusters_of(one, one, one, burst - 1, TIMES_S, 0, 1, 1)


@pytest.mark.parametrize("is_turn", [True, False])
@pytest.mark.parametrize("kind", seas.KINDS)
def test_plots_are_what_numpy_gives(kind, is_turn):
    earlier, echoes = None, 0
    for pulses, turn in seas.turns(kind)[1][:2]:
        plots, sigma, *rest = find_plots(pulses, earlier, turn if is_turn else None)
        expected = plain_plots.make_plots(pulses, earlier, turn if is_turn else None)
        for name in PLOT.names:
            assert plots[name] == pytest.approx(expected.plots[name], rel=1e-4, abs=1e-7), name
        assert [*sigma, *rest] == pytest.approx([*expected.sigma, *expected[2:4]], rel=1e-4, abs=1e-9)
        earlier, echoes = sigma, echoes + plots["echoes"][1:].sum()
    assert echoes > 30


def test_an_echo_is_timed_from_the_pulse_of_the_frame_that_it_copies():
    direct = [(0, 50, 9380, 0.1, -50, 1), (20_000, 50, 9400, 5, -50, 1), (60_000, 50, 9420, 33, -50, 1)]
    echoes = [(70_000, 120, 9381, 0.7, -70, 0), (75_000, 200, 9394, 5.2, -70, 0), (99_000, 300, 9426, 32, -70, 0)]
    of_no_pulse = (120_000, 10, 9470, 5, -70, 0)
    pulses = np.array([*direct, *echoes, of_no_pulse] * 10, LABELLED)
    pulses["toa_ns"] += np.arange(70) // 7 * 1_000_000
    plots = find_plots(pulses, None, None)[0]
    assert sorted(plots["value"][:, DELAY]) == pytest.approx([0, 39, 55, 70])
    assert plots["echoes"].tolist() == [30, 10, 10, 10]


def test_too_few_direct_pulses_give_no_plots():
    pulses = np.array([(1_000_000 * i, 50, 9410, 1, -50, 1) for i in range(6)], LABELLED)
    assert len(find_plots(pulses, None, None)[0]) == 1
    assert find_plots(pulses[:5], None, None) is find_plots(pulses[:0], None, None) is None
    pulses["toa_ns"] = 7
    assert find_plots(pulses, None, None) is None

import numpy as np
import pytest

from skerry.kernels import SkerryError
from skerry.kernels.sonar.powers import Bands, Fading, LinePowers, Octaves, Tenure, depths, smoothed, weighted_rise

SPECTRA = np.random.default_rng(0).exponential(size=(9, 100)).astype(np.float32)


def upper_median(values):
    return np.sort(values, axis=0)[len(values) // 2]


def test_bands_share_the_bins_on_their_edges():
    edges_hz = np.array([8.9, 11.2, 14.5, 60.1])
    sums = np.interp([*edges_hz, 100], np.arange(100) + 0.5, SPECTRA[0].cumsum(dtype=float))
    np.testing.assert_allclose(Bands(edges_hz, 0).powers(SPECTRA[0]), np.diff(sums), 1e-5)
    assert Bands(edges_hz, 2).powers(np.zeros(100)).tolist() == [2] * 4
    with pytest.raises(SkerryError, match="61 bins"):
        Bands(edges_hz, 0).powers(np.zeros(60))


def test_octaves_give_the_median_of_the_latest_levels_and_their_mean_step():
    octaves, expected, steps_db = Octaves([10, 20, 45, 90], 5, 2.5, 1e-30, 1), [], 0
    for power, heights in zip(SPECTRA, 2 * SPECTRA[::-1], strict=True):
        between = np.where(heights > 2.5, power / heights**2, power)
        expected.append(10 * np.log10(np.add.reduceat([power, between], [10, 20, 45, 90], axis=1)[:, :-1]))
        np.testing.assert_allclose(octaves.add(power, heights, 4), upper_median(expected[-5:]), 1e-5)
        steps_db += (np.minimum(np.ptp(expected[-2:], axis=0)[0], 1) - steps_db) / 4
        np.testing.assert_allclose(octaves.steps_db, steps_db, atol=1e-5)


def test_lines_are_measured_with_the_sea_beside_them_up_to_the_last_bin():
    powers, lines_hz = LinePowers(6, 100), np.array([12.4, 50.6, 97.2])
    bins = np.minimum(np.rint(lines_hz).astype(int)[:, None] + np.reshape([0, -5, 5], (3, 1, 1)) + [-1, 0, 1], 99)
    for second, power in enumerate(SPECTRA):
        powers.add(power)
        sums = SPECTRA[max(second - 5, 0) : second + 1, bins].sum(axis=3)
        own, below, above = upper_median(sums)
        np.testing.assert_allclose(powers.medians(lines_hz), [own, own - below - above], atol=1e-5)
        assert powers.over_the_sea(power, lines_hz) == pytest.approx(sums[-1].sum(axis=1) @ [1, -0.5, -0.5], abs=1e-4)
    assert powers.medians([]) == ([], [])


def test_a_line_keeps_its_tenure_through_a_hertz_of_drift_and_loses_it_while_unheard():
    tenure = Tenure(100)
    assert tenure.extend([20, 50, 70, 500], [0.5, 0.5, 0.5, 1], 0.1) == [500]
    assert tenure.extend([21.2, 52], [0.5, 0.5], 0.1) == [21.2]
    assert tenure.extend([50, 70], [0.5, 0.625], 0.1) == [70]


def test_fading_is_what_neighbouring_blocks_share():
    powers = np.random.default_rng(0).gamma(2, 0.5, (20, 2, 100)).astype(np.float32)
    powers[:, :, 10:90:10] += 30 + np.arange(8) * np.sin(np.arange(20) / 2)[:, None, None]
    lines_hz, fading = np.arange(10, 90, 10), Fading(100, 2, 40, 10, 0.005, 2)
    around = [-0.5, -0.5, -0.5, 0, 0, 1, 1, 1, 0, 0, -0.5, -0.5, -0.5]
    blocks, sums = [np.convolve(block.sum(axis=0), around, "same")[lines_hz] for block in powers], np.zeros((4, 8))
    for age, (one, other) in enumerate(powers):
        now, earlier = blocks[age], blocks[age - 1]
        sums = 0.95 * sums + (age >= 2) * np.array(
            [now**0, (now + earlier) / 2, now * earlier, (now - earlier) ** 2 / 2]
        )
        count, total, shared, noise = sums
        rigid = (count >= 5) & (count * (shared + 2 * noise / np.sqrt(np.maximum(count, 1))) < 1.005 * total**2)
        assert (fading.add(one, lines_hz), fading.add(other, lines_hz)) == ([], lines_hz[rigid].tolist())
    assert 0 < rigid.sum() < 8


@pytest.mark.parametrize(("count", "first", "end"), [(1, 0, 1), (11, 3, 9), (700, 250, 700)])
def test_octaves_count_by_their_rise_and_their_steadiness(count, first, end):
    octaves_db = np.random.default_rng(count).normal(-60, [0.01, 1, 5], (count, 3)).astype(np.float32)
    centred = octaves_db[np.minimum(np.arange(count) + 2, count - 1)].astype(float)
    sparse, own = centred[:: count // 200 + 1], centred[first : end : (end - first) // 200 + 1]
    background_db = np.sort(sparse, axis=0)[len(sparse) // 8]
    rise_db = np.clip(np.sort(own, axis=0)[9 * len(own) // 10] - background_db, 0.1, 6)
    steps_db = np.abs(np.diff(centred[::5], axis=0, prepend=centred[:1])).mean(axis=0)
    weights = [1, 0.5, 0.25] * rise_db / (steps_db + 0.2) ** 2
    curve, background = weighted_rise(octaves_db, 5, first, end, (1, 0.5, 0.25))
    np.testing.assert_allclose(curve, np.average(centred - background_db, 1, weights), atol=1e-9)
    assert background == pytest.approx(np.sum(10 ** (background_db / 10)))


def test_smoothing_narrows_at_the_ends_and_a_dip_is_as_deep_as_its_lower_side():
    assert smoothed([0, 6, 3, 9], 1).tolist() == [3, 3, 6, 6]
    assert smoothed([0, 6, 3, 9], 1, lag=2).tolist() == [6, 7, 9, 9]
    assert depths([1, 5, 2, 4, 3, 4, 0]).tolist() == [0, 0, 2, 0, 1, 0, 0]

import numpy as np
import pytest

from skerry.edge.sonar.spectrogram import peaks_above
from skerry.kernels.sonar.steady import Heights, distinct, families


@pytest.mark.parametrize(("added", "span"), [(5, 8), (12, 12), (31, 7)])
def test_lines_stand_in_both_halves_of_the_latest_frames(added, span):
    frames = np.random.default_rng(added).rayleigh(0.8, (added, 203)).astype(np.float32)
    frames[:, [0, 50, 120, 202]] += 3
    frames[-2:, 80] += 50
    least = np.where(np.arange(203) < 100, 2.5, 9)
    heights = Heights(12, least)
    for part in np.array_split(frames, 4):
        heights.extend(part)
    latest = frames[-span:]
    np.testing.assert_allclose(heights.mean(span), latest.mean(axis=0), 1e-5)
    capped, half = np.minimum(latest, 2.5), len(latest) // 2
    lower = np.minimum(capped[:half].mean(axis=0), capped[half:].mean(axis=0))
    sigmas = (lower - capped[:, ::5].mean()) * half**0.5 / 0.53
    found = heights.lines(span, 2.5)
    expected = peaks_above(np.sqrt(latest.sum(axis=0)), np.where(sigmas > least, 0, np.inf))
    assert found == pytest.approx(sorted(expected), abs=1e-4) and np.rint(found).tolist() == [50]


def test_a_bin_that_calls_keep_striking_holds_no_line():
    frames = np.random.default_rng(0).rayleigh(0.8, (48, 100))
    frames[:, 30] += 1.5
    frames[::2, 60] += 20
    heights = Heights(48, np.full(100, 3))
    heights.extend(frames)
    assert np.rint(heights.lines(48, 2.5)).tolist() == [30]
    assert heights.steady(48, [60.5, 120, 200], 0.5) == [30.25, 100]


@pytest.mark.parametrize(("lift", "strike", "rippling"), [(0, 0, False), (0.35, 0, True), (0, 8, False)])
def test_ripple_is_of_weak_steady_lines(lift, strike, rippling):
    frames, wanted = np.random.default_rng(1).rayleigh(0.8, (60, 320)), np.arange(300) % 7 > 0
    frames[:, ::10] += lift
    frames[::3, ::10] += strike
    heights, expected = Heights(48, np.zeros(320)), []
    heights.extend(frames)
    found = heights.ripple_sigmas((24, 48), 2.5, wanted, [19.6, 298.9])
    wanted[18:23] = wanted[297:] = False
    for latest in frames[-24:, :300], frames[-48:, :300]:
        capped, steady = np.minimum(latest, 2.5), latest.var(axis=0) <= 0.4 * latest.mean(axis=0) ** 2
        sigmas = (capped.mean(axis=0) - capped.mean()) * len(latest) ** 0.5 / 0.55
        expected.append((np.clip(sigmas - 2, 0, 2)[wanted & steady].sum() - 0.0146 * wanted.sum()) / 0.1 / 300**0.5)
    assert found == pytest.approx(max(0, *expected), abs=1e-3) and (found > 5) == rippling


def test_a_line_that_several_spans_find_is_kept_once():
    assert distinct([52, 11, 50.1, 53, 50, 12], 12, 2.5) == [12, 50, 53]


@pytest.mark.parametrize(
    ("lines_hz", "expected"),
    [
        ([], []),
        ([100, 133, 200.4, 266, 301], [(100, 5)]),
        ([100, 137, 200.4, 274, 301], [(100, 3), (137, 2)]),
        ([100, 2000], [(100, 1), (2000, 1)]),
        ([5, 10, 15], [(5, 1), (10, 1), (15, 1)]),
    ],
)
def test_families_of_harmonics(lines_hz, expected):
    assert families(lines_hz, 12) == expected

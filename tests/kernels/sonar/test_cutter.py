import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from skerry.kernels.sonar.cutter import WindowCutter


@given(st.integers(1, 700), st.integers(0, 99))
def test_windows_are_the_stream_less_their_first_sample(size, seed):
    audio, cutter = np.random.default_rng(seed).integers(-99, 99, 1500).astype(np.float32), WindowCutter(size)
    found = [pair for piece in samples.cut(audio, seed) for pair in cutter.cut(piece, lambda w, at, _: (w[0], w + at))]
    assert not any(first for first, _ in found)
    np.testing.assert_array_equal(np.ravel([window for _, window in found]), audio[: 1500 // size * size])


@given(st.integers(1, 5000), st.integers(1, 1000))
def test_gauge_counts_the_samples_at_each_extreme_and_in_flat_parts(size, levels):
    audio, cutter = np.random.default_rng(size).integers(0, levels, 2 * size).astype(np.float32), WindowCutter(size)
    audio[size // 3 : size // 2] = 7
    found = [gauge for piece in samples.cut(audio, levels) for gauge in cutter.cut(piece, lambda *given: given[2])]
    for gauge, window in zip(found, audio.reshape(2, size), strict=True):
        window, step = window - window[0], max(size // 64, 1)
        low, high, parts = window.min(), window.max(), window[: size // step * step].reshape(-1, step)
        flat = parts[np.ptp(parts, axis=1) == 0]
        assert gauge == (low, high, np.sum(window == low), np.sum(window == high), flat.size, [0, *flat[:, 0]][-1])


def test_only_plain_samples_in_the_middle_of_a_window_are_held():
    audio, cutter = np.arange(100, dtype=np.float32), WindowCutter(100)
    assert not cutter.hold(audio[:10], 100)
    cutter.cut(audio[:10], print)
    block = audio[10:20]
    others = audio[10:], block[::2], block[:, None], block.astype(float), block.astype(">f4"), block * np.nan, [1.0]
    assert not any(cutter.hold(other, 100) for other in others) and not cutter.hold(block, 200)
    assert cutter.hold(block, 100.0)
    np.testing.assert_array_equal(cutter.cut(audio[20:], lambda window, *_: window), [audio])


def test_a_window_that_is_kept_even_in_part_is_never_overwritten():
    audio, cutter = np.arange(50) ** 2, WindowCutter(10)
    kept = cutter.cut(audio, lambda window, offset, _: (window[5:], offset))
    np.testing.assert_array_equal([part + offset for part, offset in kept], audio.reshape(5, 10)[:, 5:])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("where", [0, 95, 200, 299])
def test_a_block_that_is_not_finite_is_not_held_and_leaves_no_trace(path, bad, where):
    audio, cutter = np.random.default_rng(0).standard_normal(6400, np.float32), WindowCutter(6400)
    block = 100 * audio[:300]
    block[where] = bad
    cutter.cut(audio[:10], print)
    assert not cutter.hold(block, 6400)
    np.testing.assert_equal(
        *(each.cut(rest, lambda *given: given) for each, rest in [(cutter, audio[10:]), (WindowCutter(6400), audio)])
    )


def test_finite_samples_that_overflow_a_sum_swing_without_bound(path):
    audio = np.full(6400, 3e38, np.float32)
    audio[0] = 0
    (gauge,) = WindowCutter(6400).cut(audio, lambda *given: given[2])
    assert gauge.high - gauge.low >= 3e38

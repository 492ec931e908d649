import numpy as np
import pytest

from skerry.kernels import SkerryError, tpsw, use_vector_path
from skerry.kernels.sonar.spectra import Features, Pools, Spectra


def plain_line(window, fft_size, frames, first, bins):
    """By the DFT's own sum, in double precision."""
    centred = window.astype(float) - window.mean(dtype=float)
    n, hop = np.arange(fft_size), (len(window) - fft_size) // (frames - 1)
    taper = 0.54 - 0.46 * np.cos(2 * np.pi * n / (fft_size - 1))
    tapered = np.array([centred[frame * hop + n] * taper for frame in range(frames)])
    transforms = tapered @ np.exp(-2j * np.pi * np.outer(n, first + np.arange(bins)) / fft_size) / fft_size
    return np.sqrt(np.mean(np.abs(transforms) ** 2, axis=0))


@pytest.mark.parametrize(
    "size, fft_size, frames, first, bins",
    [
        (1000, 256, 7, 3, 100),
        (203, 64, 2, 0, 32),
        (64, 64, 3, 31, 1),
        (777, 125, 9, 1, 61),
        (7, 4, 5, 0, 2),
        (300, 128, 4, 1, 60),
        (900, 512, 3, 2, 200),
        (4000, 2048, 2, 777, 40),
    ],
)
def test_a_line_is_the_rms_of_its_frames_transforms(path, size, fft_size, frames, first, bins):
    spectra, rng = Spectra(size, fft_size, frames, first, bins), np.random.default_rng(size)
    windows = (rng.normal(size=(2, size)) * np.linspace(1, 3, size) + 5).astype(np.float32)
    lines = [spectra.line(window) for window in windows]  # The second must not disturb the first.
    for window, line in zip(windows, lines, strict=True):
        np.testing.assert_allclose(line, plain_line(window, fft_size, frames, first, bins), rtol=1e-4, atol=1e-6)


def test_a_background_80_db_below_a_tone_survives(path):
    window = np.sin(2 * np.pi * 0.25 * np.arange(1000)) + 1e-4 * np.random.default_rng(0).normal(size=1000)
    window = window.astype(np.float32)
    np.testing.assert_allclose(Spectra(1000, 256, 7, 0, 128).line(window), plain_line(window, 256, 7, 0, 128), 0.01)


def test_every_path_gives_the_same_bits(path):
    window = np.random.default_rng(0).normal(size=1000)
    found = Spectra(1000, 512, 3, 0, 256).line(window)
    use_vector_path("plain")
    np.testing.assert_array_equal(found, Spectra(1000, 512, 3, 0, 256).line(window))


def test_a_window_may_be_strided_and_of_any_float():
    window, spectra = np.random.default_rng(0).normal(size=400)[::2], Spectra(200, 64, 4, 0, 32)
    np.testing.assert_array_equal(spectra.line(window), spectra.line(window.astype(np.float32)))


@pytest.mark.parametrize("seed", range(5))
def test_pools_give_each_stretch_its_rms(seed):
    rng = np.random.default_rng(seed)
    edges = seed + np.cumsum(rng.integers(1, 9, 2 + 5 * seed))
    magnitudes = (10 ** rng.uniform(-6, 0, edges[-1] + seed)).astype(np.float32)
    rms = np.array([np.sqrt(np.mean(pool**2)) for pool in np.split(magnitudes.astype(float), edges)[1:-1]])
    np.testing.assert_allclose(Pools(edges).rms(magnitudes), rms, rtol=1e-5)


def test_features_are_whitened_cells_and_each_bands_level_above_the_mean(path):
    line = 10 ** np.random.default_rng(0).uniform(-6, 0, 60)
    cells = np.sqrt(np.mean(line.reshape(30, 2) ** 2, axis=1))
    levels = 10 * np.log10(np.mean(cells.reshape(6, 5) ** 2, axis=1))
    features = Features(Pools(range(0, 61, 2)), Pools(range(0, 31, 5)), 8, 2, 2.0)
    np.testing.assert_allclose(features.of(line), [*tpsw(cells, 8, 2, 2.0), *(levels - levels.mean())], 1e-4, 1e-4)
    np.testing.assert_allclose(features.of(np.zeros(60)), 0, atol=1e-3)
    assert len(Features(Pools(range(61)), Pools([0]), 8, 2, 2.0).of(line)) == 60


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Spectra(100, 64, 1, 0, 32),
        lambda: Spectra(63, 64, 2, 0, 32),
        lambda: Spectra(100, 64, 2, 1, 32),
        lambda: Spectra(100, 64, 2, -1, 8),
        lambda: Spectra(100, 64, 2, 0, 32).line(np.zeros(99)),
        lambda: Pools([]),
        lambda: Features(Pools(range(9)), Pools([0, 9]), 3, 1, 2.0),
        lambda: Pools([-1, 2]),
        lambda: Pools([0, 2, 2]),
        lambda: Pools([0, 4]).rms(np.ones(3)),
    ],
)
def test_sizes_that_do_not_fit_are_refused(misuse):
    with pytest.raises(SkerryError):
        misuse()

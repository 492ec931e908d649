from itertools import pairwise

import numpy as np
import pytest

from skerry.kernels import SkerryError, tpsw
from skerry.kernels.sonar.spectra import Envelopes, Frames, beat_sigmas

RATE, EDGES_HZ, TOP_HZ, SPLIT_WINDOW = 400, (20, 36, 68, 196), 180, (10, 2, 2.0)


def envelopes():
    return Envelopes(EDGES_HZ, TOP_HZ, 16, 64, 128, 3, SPLIT_WINDOW)


def plain_powers(audio):
    cut = np.lib.stride_tricks.sliding_window_view(audio, RATE)[:: RATE // 2]
    spectra = np.fft.rfft((cut - cut.mean(axis=1, keepdims=True)) * np.hanning(RATE + 1)[:-1])
    spectra[:, TOP_HZ:], settled = 0, 0
    for seconds, frames in enumerate(np.split(spectra[:, :TOP_HZ], range(1, len(spectra), 2)), 1):
        settled += (np.mean(np.abs(frames) ** 2, axis=0) - settled) / min(seconds, 3)
        heights = tpsw(np.sqrt(settled), *SPLIT_WINDOW)
        frames *= heights * (heights < 2) / np.sqrt(settled)
    for low, high in pairwise(EDGES_HZ):
        early, late = np.hsplit(np.fft.ifft(spectra[:, low:high]), 2)
        envelope = np.linalg.norm((late[:-1] + early[1:]).reshape(-1, (high - low) // 16), axis=1)[-64:]
        capped = np.minimum(envelope / np.sort(envelope[::8])[len(envelope) // 16], 1.6)
        tapered = (capped - capped.mean()) * np.sqrt(np.hanning(len(capped) + 1)[:-1])
        yield np.abs(np.fft.rfft(tapered, 128, norm="forward")[:50]) ** 2


def test_envelopes_are_of_flattened_bands_that_have_lost_their_lines(path):
    audio = np.random.default_rng(0).normal(size=7 * RATE) + np.sin(2 * np.pi * 50 / RATE * np.arange(7 * RATE))
    frames, found = Frames(RATE), envelopes()
    for seconds, second in enumerate(audio.reshape(7, RATE), 1):
        frames.add(second, 0)
        found.add(frames)
        assert len(found) == min(16 * (seconds - 1), 64)
        if seconds > 1:
            np.testing.assert_allclose(found.powers(1.6, 50), list(plain_powers(audio[: seconds * RATE])), 1e-3, 1e-8)


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_beat_stands_over_the_spread_of_the_cube_roots(bands, scale):
    spectra = scale * np.random.default_rng(bands).exponential(size=(3, bands, 100))
    spectra[:, 0, 40] *= 50
    total = spectra.sum(axis=0)
    upper = total[1:] if bands > 1 else total
    roots = np.cbrt([total.sum(axis=0), upper.sum(axis=0), *(upper if bands > 2 else [])])
    low, middle, high = np.sort(roots).T[[16, 50, 83], :, None]
    each = (roots - middle) / ((high - low) / 1.93)
    expected = np.max([np.minimum(each[0], 2 * each[1]), each[1], *(each[2:] - 0.5)], axis=0)
    np.testing.assert_allclose(beat_sigmas(spectra), expected, atol=1e-4)
    assert not beat_sigmas(0 * spectra).any()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Envelopes((20, 68), TOP_HZ, 16, 64, 128, 3, SPLIT_WINDOW),
        lambda: Envelopes(EDGES_HZ, TOP_HZ, 16, 256, 128, 3, SPLIT_WINDOW),
        lambda: envelopes().add(Frames(300)),
        lambda: envelopes().powers(1.6, 50),
        lambda: beat_sigmas([]),
        lambda: beat_sigmas([np.ones((2, 9)), np.ones((2, 8))]),
    ],
)
def test_sizes_that_do_not_fit_are_refused(misuse):
    with pytest.raises(SkerryError):
        misuse()

import numpy as np
import pytest

from skerry.kernels import SkerryError, use_vector_path
from skerry.kernels.sonar.spectra import FineSpectra, Frames


def plain_spectra(audio, rate):
    """Of every Hann frame, in double precision."""
    cut = np.array([audio[start : start + rate] for start in -(-np.arange(2 * len(audio) // rate - 1) * rate // 2)])
    tapered = (cut - cut.mean(axis=1, keepdims=True)) * np.hanning(rate + 1)[:-1] * np.sqrt(16 / 3)
    return np.fft.rfft(tapered, norm="forward")


def magnitudes(audio, rate):
    frames, found = Frames(rate), []
    for second in audio.reshape(-1, rate):
        frames.add(second - second[0], second[0])
        found.append(frames.magnitudes(rate // 2 + 1))
        np.testing.assert_allclose(frames.power, np.mean(found[-1] ** 2, axis=0), 1e-5, 1e-20)
    return np.concatenate(found)


# Every radix, in strides of less than a vector and of no whole number of them; odd rates; and large prime factors.
@pytest.mark.parametrize("rate", [4, 64, 66, 400, 512, 882, 960, 2 * 11 * 47, 8 * 61, 2 * 67, 401, 441])
def test_spectra_are_those_of_hann_frames_whatever_each_seconds_offset(path, rate):
    audio = np.random.default_rng(rate).normal(3, 1, 3 * rate)
    found = magnitudes(audio, rate)
    np.testing.assert_allclose(found, np.abs(plain_spectra(audio, rate)), atol=2e-6)
    use_vector_path("plain")
    np.testing.assert_array_equal(found, magnitudes(audio, rate))


def test_a_background_110_db_below_a_tone_survives(path):
    audio = np.sin(2 * np.pi * 0.1 * np.arange(3000)) + 1e-4 * np.random.default_rng(0).normal(size=3000)
    audio = audio.astype(np.float32).astype(float)
    np.testing.assert_allclose(magnitudes(audio, 3000), np.abs(plain_spectra(audio, 3000)), 1e-4, 1e-7)


def test_after_a_reset_a_second_has_only_its_own_frame():
    frames, seconds = Frames(400), np.random.default_rng(0).normal(size=(2, 400))
    frames.add(seconds[0], 0)
    frames.reset()
    frames.add(seconds[1], 0)
    np.testing.assert_allclose(frames.magnitudes(201), np.abs(plain_spectra(seconds[1], 400)), atol=2e-6)


@pytest.mark.parametrize("rate", [100, 400])
def test_fine_spectra_are_those_of_the_joined_frames(path, rate):
    audio, frames, fine, found = (
        np.random.default_rng(0).normal(size=7 * rate),
        Frames(rate),
        FineSpectra(128, 4, 250),
        [],
    )
    for second in audio.reshape(7, rate):
        frames.add(second, 0)
        found.append(fine.add(frames))
    low = np.fft.irfft(plain_spectra(audio, rate)[:, :64], 128, norm="forward")
    joined = (low[:-1, 64:] + low[1:, :64]).ravel()
    expected = np.fft.rfft([joined[:512], joined[256:]] * np.hanning(513)[:-1], norm="forward")[:, :250]
    assert [powers is not None for powers in found] == [0, 0, 0, 0, 1, 0, 1]
    np.testing.assert_allclose(found[4::2], np.abs(expected) ** 2, 1e-3, 1e-8)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Frames(3),
        lambda: Frames(400).add(np.zeros(399), 0),
        lambda: Frames(400).magnitudes(202),
        lambda: FineSpectra(128, 4, 257),
        lambda: FineSpectra(128, 3, 10),
    ],
)
def test_sizes_that_do_not_fit_are_refused(misuse):
    with pytest.raises(SkerryError):
        misuse()

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skerry.kernels import SkerryError
from skerry.kernels.sonar.rice import pack, unpack


@given(st.integers(0, 300), st.integers(0, 24), st.integers(0, 3))
def test_samples_come_back_in_whole_steps(count, bits, sums):
    samples = np.random.default_rng(count).standard_cauchy(count)
    for _ in range(sums):
        samples = samples.cumsum()
    samples = (samples * 2.0**bits / 64).astype(np.float32)
    np.testing.assert_array_equal(unpack(pack(samples, 0.25), count), np.clip(np.rint(4 * samples), -(2**22), 2**22))


def test_the_worst_samples_fit():
    samples = np.resize([2**22, -(2**22)], 200)
    np.testing.assert_array_equal(unpack(pack(samples, 1), 200), samples)


@pytest.mark.parametrize("sums", range(4))
def test_noise_takes_little_more_than_its_entropy_under_any_swell(sums):
    samples = np.rint(np.random.default_rng(0).normal(0, 8, 256))
    for _ in range(sums):
        samples = samples.cumsum()
    assert 8 * len(pack(samples, 1)) / 256 < np.log2(8 * np.sqrt(2 * np.pi * np.e)) + 0.5


def test_too_few_bytes_are_refused():
    with pytest.raises(SkerryError, match="do not hold"):
        unpack(pack(np.arange(100) ** 2 % 50, 1)[:-2], 100)

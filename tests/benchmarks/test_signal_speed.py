from functools import partial

import numpy as np
import pytest
import soxr
from scipy import ndimage, signal

from skerry.kernels import Decimator, tpsw, tpsw_defaults
from skerry.kernels.decimator import lowpass

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("runner", ["skerry", "soxr LQ", "soxr MQ", "soxr HQ", "scipy"])
@pytest.mark.parametrize(("factor", "block"), [(2, 48000), (4, 48000), (4, 2400), (6, 48000), (8, 48000)])
def test_decimate(race, runner, factor, block):
    samples = RNG.normal(size=block).astype(np.float32)
    if runner == "skerry":
        call = Decimator(factor).process
    elif runner == "scipy":
        call = partial(signal.upfirdn, lowpass(factor).astype(np.float32), down=factor)
    else:
        call = soxr.ResampleStream(8000 * factor, 8000, 1, "float32", runner[-2:]).resample_chunk
    race(f"Decimate by {factor}, 1,000 samples, blocks of {block}", runner, lambda: call(samples), block / 1000)


def running_sums_tpsw(bins, half_width, gap, threshold):
    def sums(x):
        outer, inner = (
            size * ndimage.uniform_filter1d(x, size, mode="constant") for size in (2 * half_width + 1, 2 * gap - 1)
        )
        return outer - inner

    reciprocals = (1 / sums(np.ones(bins))).astype(np.float32)

    def whiten(x):
        mean = sums(x) * reciprocals
        return x / (sums(np.where(x > threshold * mean, mean, x)) * reciprocals)

    return whiten


@pytest.mark.parametrize("runner", ["skerry", "scipy"])
@pytest.mark.parametrize(("bins", "rows"), [(1024, 1), (1024, 64), (817, 7)])
def test_tpsw(race, runner, bins, rows):
    spectra, settings = RNG.rayleigh(size=(rows, bins)).astype(np.float32), tpsw_defaults(bins)
    peer = running_sums_tpsw(bins, *settings)
    assert np.isclose(tpsw(spectra, *settings), peer(spectra), rtol=1e-3).mean() > 0.99
    call = partial(tpsw, spectra, *settings) if runner == "skerry" else partial(peer, spectra)
    race(f"TPSW, a spectrum of {bins} bins, {rows} at a time", runner, call, rows)

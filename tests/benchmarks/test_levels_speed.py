"""pypam needs numpy 1, so it runs in a Python of its own, which PYPAM_PYTHON names. Run with -s to see its figures."""

import json
import os
import subprocess
import time
import timeit
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from skerry.edge.sonar.levels import Calibration, Minutes, band_centres_hz, decidecades
from skerry.kernels.sonar.spectra import Frames
from skerry.training.sonar.fleet import FLEET
from skerry.training.sonar.sea import Calls, Noise, Pass, Sea

SEA = Sea([Pass(FLEET[0], 20, 10, 100), Noise("shrimp", 5), Calls("humpback")])


def bands_db(audio, rate):
    frames, bands, minutes = Frames(rate), decidecades(rate), Minutes(Calibration.of(None))
    for start_s, second in enumerate(audio.reshape(60, rate)):
        frames.add(second, 0)
        done = minutes.add(start_s, bands.powers(frames.power), frames.count)
    return done[0].bands_db


@pytest.mark.parametrize("rate", [16000, 48000])
def test_levels_against_scipy(race, rate):
    audio, edges_hz = SEA.audio(60, rate), band_centres_hz(60) / 10**0.05

    def welch():
        hz, density = signal.welch(audio, rate, nperseg=rate)
        return 10 * np.log10(np.diff(np.interp(edges_hz[edges_hz < rate / 2], hz + 0.5, density.cumsum(dtype=float))))

    def same(found, expected):
        np.testing.assert_allclose(found, expected, atol=0.1)

    name = f"Decidecade levels, a second at {rate:,} Hz"
    race(name, lambda: bands_db(audio, rate), {"scipy's Welch": welch}, 60, 2, same)


@pytest.mark.skipif("PYPAM_PYTHON" not in os.environ, reason="PYPAM_PYTHON does not name a Python that has pypam")
@pytest.mark.parametrize("source", [16000, 48000, "soundtrap/67416073.210610033655.flac"])
def test_levels_against_pypam(source, request, tmp_path):
    if isinstance(source, int):
        audio, rate = SEA.audio(60, source), source
    else:
        audio, rate = soundfile.read(request.getfixturevalue("public_data") / source, dtype="float32")
        audio = audio[60 * rate : 120 * rate]
    soundfile.write(tmp_path / "minute.wav", audio, rate, "FLOAT")
    script = Path(__file__).with_name("pypam_levels.py")
    theirs = json.loads(subprocess.check_output([os.environ["PYPAM_PYTHON"], script, tmp_path / "minute.wav"]))
    found = bands_db(audio, rate)
    seconds = min(timeit.repeat(lambda: bands_db(audio, rate), timer=time.process_time, number=1, repeat=7))
    worst_db = np.abs(np.subtract(found, theirs["bands_db"][: len(found)])).max()
    print(f"\n  {source}: within {worst_db:.3f} dB, at {theirs['seconds'] / seconds:.1f} times the speed")
    assert worst_db < 0.1 and theirs["seconds"] > 2 * seconds

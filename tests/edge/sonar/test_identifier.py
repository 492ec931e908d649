import numpy as np
import pytest

import samples
from skerry.edge import ShipIdentifier
from skerry.edge.sonar.lofar import LOWEST_BIN, LofarSettings, spectrum
from skerry.training.sonar.fleet import FLEET


def identify(pieces, rate, **options):
    identifier = ShipIdentifier(**options)
    return np.concatenate([*(identifier.process(piece, rate) for piece in pieces), identifier.finish()])


def test_names_every_ship_of_the_simulated_fleet():
    found = [identify([samples.ship(i, 1, seed=77)], 16000)["label"][0] for i in range(len(FLEET))]
    assert found == [ship.label for ship in FLEET]


@pytest.mark.parametrize("rate", [8000, 11025, 32000, 44100, 192000])
def test_any_rate_and_any_cuts_give_a_window_a_second(rate):
    audio = samples.ship(3, 2, rate)
    whole = identify([audio], rate)
    assert whole[["start_s", "label"]].tolist() == [(0, "sim-ferry"), (1, "sim-ferry")]
    np.testing.assert_array_equal(identify(samples.cut(audio), rate), whole)


def test_agrees_with_treelite(path):
    audio = samples.ship(0) + samples.ship(5)
    found, expected = identify([audio], 16000), identify([audio], 16000, engine="reference")
    np.testing.assert_array_equal(found["label"], expected["label"])
    np.testing.assert_allclose(found["confidence"], expected["confidence"], atol=1e-5)


def test_gain_offset_and_channels_change_no_label():
    audio = samples.ship(8)
    for version in (audio * 1e-5, audio * 3e4, audio + 20, np.column_stack([audio, 0 * audio])):
        assert identify([version], 16000)["label"].tolist() == ["sim-tanker"] * 3


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("level", [0, 0.7])
def test_a_dead_input_gets_no_name(rate, level):
    audio = np.concatenate([samples.ship(1, 1.5, rate), np.full(3 * rate, level)])
    assert identify([audio], rate)[["label", "confidence"]].tolist()[2:] == [("unknown", 0)] * 2


def test_refuses_nan_and_audio_that_lacks_the_band():
    with pytest.raises(ValueError, match="NaN"):
        identify([[0, np.nan]], 44100)
    with pytest.raises(ValueError, match="lacks the model's band"):
        identify([np.zeros(9)], 4000)


def test_lofar_is_the_rms_of_hamming_spectra():
    settings, window = LofarSettings.for_rate(8000), samples.ship(2, 1, 8000)
    scaled = (window.astype(float) - window.mean()) / np.ptp(window)
    lines = [np.fft.fft(scaled[992 * i :][:2048] * np.hamming(2048)) for i in range(7)]
    expected = np.sqrt(np.mean(np.abs(lines) ** 2, axis=0))[LOWEST_BIN:819]
    np.testing.assert_allclose(spectrum(window, settings), expected, rtol=1e-3)

import numpy as np
import pytest

from skerry.training.sonar.fleet import FLEET, Passage, simulate_ship


def rng():
    return np.random.default_rng(0)


def test_a_passing_ship_shifts_its_tonals_by_doppler():
    ship = FLEET[4]
    line_hz = max((line for line in ship.auxiliaries if line[0] > 300), key=lambda line: line[1])[0]

    def peak_hz(closest_at_s):
        audio = simulate_ship(ship, Passage(closest_m=1, closest_at_s=closest_at_s, sea_db=-40), 8, 8000, rng())
        near = slice(int(8 * line_hz * 0.985), int(8 * line_hz * 1.015))
        return (near.start + np.abs(np.fft.rfft(audio))[near].argmax()) / 8

    assert peak_hz(60) / peak_hz(-60) - 1 == pytest.approx(2 * ship.cruise_m_per_s / 1500, rel=0.1)

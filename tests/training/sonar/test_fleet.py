from dataclasses import replace

import numpy as np
import pytest

from skerry.training.sonar.fleet import FLEET, Passage, simulate_ship


def rng():
    return np.random.default_rng(0)


def test_a_passing_ship_shifts_its_tonals_by_doppler():
    line_hz = 2000
    ship = replace(FLEET[4], propulsion=(), generator=(), pumps=((line_hz, -10),))

    def peak_hz(closest_at_s):
        audio = simulate_ship(ship, Passage(1, closest_m=1, closest_at_s=closest_at_s, sea_db=-40), 8, 8000, rng())
        near = slice(int(8 * line_hz * 0.985), int(8 * line_hz * 1.015))
        return (near.start + np.abs(np.fft.rfft(audio))[near].argmax()) / 8

    assert peak_hz(60) / peak_hz(-60) - 1 == pytest.approx(2 * ship.cruise_m_per_s / 1500, rel=0.1)

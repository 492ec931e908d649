import numpy as np
import pytest

from skerry.edge.sonar.demon import BINS, STEP_HZ, find_beat


@pytest.mark.parametrize(
    ("lines", "rates_hz"),
    [
        ({2.5: 3, 10: 6, 20: 3}, (2.5, 10)),
        ({2: 6, 4: 5, 6: 4, 8: 3.5}, (2, None)),
        ({10: 6}, (None, None)),
        ({7.75: 6, 15.5: 5, 1.375: 3}, (None, None)),
        ({5: 6, 10: 6, 15: 6, 20: 6}, (None, None)),
        ({}, (None, None)),
    ],
    ids=["shaft and blades", "a slow comb", "one line", "a line that fits no shaft", "clicks", "noise"],
)
def test_a_rate_is_given_only_where_the_lines_leave_no_doubt(lines, rates_hz):
    spectra = np.random.default_rng(0).gamma(20, 1 / 20, (2, BINS))
    for hz, height in lines.items():
        spectra[:, round(hz / STEP_HZ) + np.arange(-1, 2)] = height * np.array([0.7, 1, 0.7])
    beat = find_beat(spectra)
    assert (beat.shaft_hz, beat.blade_hz) == rates_hz

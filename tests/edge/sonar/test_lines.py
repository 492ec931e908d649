import numpy as np
import pytest

from skerry.edge.sonar.lines import LEARN_S, RIGID_S, SiteLines, count_machines, fading_in, without_hum
from skerry.edge.sonar.spectrogram import FINE_HZ, fine_spectra
from skerry.kernels.sonar.spectra import Frames


@pytest.mark.parametrize(
    ("lines_hz", "machines"),
    [
        ([], 0),
        ([147.3, 294.5, 442.1], 1.4),
        ([294.5, 442.1, 589.3], 1.4),
        ([133, 377, 912], 3),
        ([14.6, 29.9, 45.1, 60.4], 0.8),
    ],
)
def test_a_family_of_harmonics_is_one_machine(lines_hz, machines):
    assert count_machines(np.array(lines_hz)) == pytest.approx(machines)


def test_hum_is_either_mains():
    assert without_hum([50.1, 59.9, 1049, 55, 147]) == [55, 147]


def test_the_site_keeps_a_line_through_a_rest_and_a_restart_but_not_a_louder_one_or_for_ever():
    site = SiteLines()
    site.learn({147.3: 1}, LEARN_S // 2, LEARN_S)
    assert not site.learnt
    site.learn({147.3: 1}, LEARN_S // 2, LEARN_S)
    site.sift([], [], 300)
    site = SiteLines(site.learnt)
    assert (site.sift([147.3], [10], 2), site.sift([144, 148.3, 151], [1] * 3, 2)) == (set(), {148.3})
    for _ in range(10):
        site.sift([], [], 300)
    assert not site.learnt


def test_a_line_that_never_fades_is_rigid_and_one_that_fades_by_a_decibel_is_not():
    rng, fading, rigid = np.random.default_rng(0), fading_in(100), {}
    for second in range(400):
        power = rng.gamma(2, 0.5, 100)
        power[[30, 60]] += 100, 100 * 10 ** (0.1 * np.sin(second / 10))
        for hz in fading.add(power, [30.2, 59.9, 80]):
            rigid.setdefault(hz, second)
    assert list(rigid) == [30.2] and RIGID_S <= rigid[30.2] < 300


def test_the_fine_spectrum_has_a_tones_power_in_its_quarter_of_a_hertz_and_no_seams():
    frames, fine = Frames(3001), fine_spectra()
    seconds = (0.5 + 0.1 * np.sin(2 * np.pi * 77.25 * np.arange(5 * 3001) / 3001)).astype(np.float32).reshape(5, -1)
    for second in seconds:
        frames.add(second - second[0], second[0])
        power = fine.add(frames)
    assert (FINE_HZ * power.argmax(), power.sum()) == (77.25, pytest.approx(0.005, rel=0.01))
    assert np.delete(power, power.argmax() + np.arange(-1, 2)).max() < 1e-5 * power.max()

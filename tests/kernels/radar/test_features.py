import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from skerry.kernels import PulseFeatures, PulseWindows, make_pulses
from skerry.kernels.radar.features import FEATURES, FRAME_FEATURES, MAX_EMITTERS, FrameFeatures, label_pulses
from skerry.training.radar.marine import random_sea
from skerry.training.radar.scenes import Errors
from skerry.training.radar.sea import simulate_sea

PULSES = samples.pulses()


def features(pulses):
    return PulseFeatures().process(pulses)[0]


def test_the_gap_is_the_logarithm_of_delta_toa():
    expected = np.log2(np.diff(PULSES["toa_ns"], prepend=PULSES["toa_ns"][0]) / 1000 + 0.1)
    np.testing.assert_allclose(features(PULSES)[:, FEATURES.index("gap")], expected, atol=0.09)


@given(st.integers(-(2**62), 2**62), st.floats(-720, 720))
def test_an_offset_in_time_or_bearing_changes_no_bit(offset_ns, turn_deg):
    moved = PULSES.copy()
    moved["toa_ns"] += offset_ns
    moved["doa_deg"] = (moved["doa_deg"] + turn_deg) % 360
    np.testing.assert_array_equal(features(moved), features(PULSES))
    np.testing.assert_array_equal(FrameFeatures().process(moved)[0], FrameFeatures().process(PULSES)[0])


@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 10**7), *[st.floats(-1e11, 1e11)] * 5)))
def test_any_accepted_pulses_give_finite_features(rows):
    toa_ns, *rest, pri_us = zip(*rows, strict=True) if rows else [()] * 6
    for kernel in (PulseFeatures, FrameFeatures):
        assert np.isfinite(kernel().process(make_pulses(toa_ns, *rest, pri_us=pri_us))[0]).all()


@pytest.mark.parametrize("kernel", [PulseFeatures, FrameFeatures, PulseWindows])
def test_cuts_change_nothing(kernel):
    def rows(stream, pulses):
        found = stream.process(pulses)
        return found if kernel is PulseWindows else found[0]

    stream = kernel()
    np.testing.assert_array_equal(
        np.concatenate([rows(stream, p) for p in samples.cut(PULSES)]), rows(kernel(), PULSES)
    )


@pytest.mark.parametrize("kind", ["magnetron", "solid-state", "hopping"])
def test_most_direct_pulses_of_a_turning_radar_are_expected_and_no_echo_is(kind):
    rng = np.random.default_rng(1)
    pulses = simulate_sea(random_sea(rng, kind), 3, rng).pulses
    expected = np.delete(pulses["direct"], FrameFeatures().process(pulses)[3])
    assert expected.all()
    assert len(expected) > 0.6 * pulses["direct"].sum()


def steady_radar(count=4000):
    rng = np.random.default_rng(0)
    return make_pulses(10**6 * np.arange(count), 9410, 1, rng.normal(-60, 1, count), rng.normal(40, 1, count))


def doubted(pulses):
    return np.isin(np.arange(len(pulses)), FrameFeatures().process(pulses)[3])


def test_a_radar_that_fades_in_and_out_is_still_expected():
    pulses = steady_radar()
    assert doubted(pulses[np.arange(len(pulses)) % 50 < 35])[1000:].mean() < 0.05


def test_the_flank_of_a_beam_is_expected_and_a_leap_in_power_is_not():
    pulses = steady_radar()
    pulses["pa_dbm"][3000:3006] += [5, 14, 26, 40, 53, 65]
    assert not doubted(pulses)[3000:3006].any()
    assert doubted(pulses)[3006]


@pytest.mark.parametrize("delay_us", [0.3, 40, 250])
def test_an_echo_from_the_radars_own_bearing_puts_its_pulses_in_doubt(delay_us):
    direct = steady_radar()
    echoes = direct[3000:3100].copy()
    echoes["toa_ns"] += round(1000 * delay_us)
    echoes["direct"] = 0
    pulses = np.sort(np.concatenate([direct, echoes]), order="toa_ns")
    found = doubted(pulses)
    assert found[pulses["direct"] == 0].all()
    assert found[3001:3200].all()
    assert found[3400:].mean() < 0.05


def test_labels_come_from_the_network_only_for_doubtful_pulses():
    pulses = make_pulses([0, 1, 2, 3], 9410, 1, -40, 10, emitter=[7, -1, 7, 2])
    found = label_pulses(pulses, np.array([1, 2]), np.float32([0.25, 0.5]), 0.5)
    assert found.tolist() == [(7, True, 1), (-1, False, 0.25), (7, True, 0.5), (2, True, 1)]
    with pytest.raises(IndexError):
        label_pulses(pulses, np.array([4]), np.float32([0.25]), 0.5)


def test_windows_hold_the_papers_seven_features():
    late = PULSES.copy()
    late["toa_ns"] += 10**16
    late["pri_us"] = 987
    toa_us = (PULSES["toa_ns"] - PULSES["toa_ns"][0]) / 1000
    columns = [late[name] for name in ("rf_mhz", "pa_dbm", "pw_us", "pri_us")]
    rows = np.column_stack([*columns, toa_us, late["doa_deg"], np.diff(toa_us, prepend=0)])
    reach = (np.arange(len(rows))[:, None] + np.arange(-31, 1)).clip(0)
    np.testing.assert_allclose(PulseWindows().process(late), rows[reach], rtol=1e-6)


@pytest.mark.parametrize("loss", [0, 0.5])
@pytest.mark.parametrize("intervals_us", [(200,), (1000,), (4000,), (900, 1000, 1100)])
def test_estimates_the_pri_among_echoes_and_losses(intervals_us, loss):
    pulses = samples.pulses(errors=Errors(loss=loss, doa_deg=3, toa_us=0.3), intervals_us=intervals_us)
    estimates = PulseWindows(1).process(pulses)[300:, 0, 3]
    assert np.median(estimates) == pytest.approx(np.mean(intervals_us), rel=0.002 if len(intervals_us) == 1 else 0.06)


def test_a_track_starts_again_only_when_time_jumps_far_back():
    pulses = make_pulses([10**9, 10**9 + 5000, 10**9 + 4000, 0, 5000], 9410, 1, -40, 10)
    assert PulseFeatures().process(pulses)[2].tolist() == [1, 0, 0, 1, 0]


def test_one_emitter_too_many_takes_the_place_of_the_stalest():
    emitters = [*range(MAX_EMITTERS), 0, MAX_EMITTERS, 0, 2, 1]
    _, track, fresh = PulseFeatures().process(make_pulses(np.arange(len(emitters)), 9410, 1, -40, 10, emitter=emitters))
    assert fresh[MAX_EMITTERS:].tolist() == [0, 1, 0, 0, 1]
    assert track.max() == MAX_EMITTERS - 1


def test_refuses_nan_and_float_times():
    with pytest.raises(ValueError, match="pulse 1 holds NaN"):
        features(make_pulses([0, 1], 9410, 1, [-40, np.nan], 10))
    with pytest.raises(ValueError, match="integers"):
        make_pulses([0.5], 9410, 1, -40, 10)


def test_the_direct_path_leads_by_a_margin_that_no_one_pulse_shows():
    rng = np.random.default_rng(0)
    sent_ns = 10**6 * np.arange(600)
    toa_ns, direct = np.column_stack([sent_ns, sent_ns + 700_000]).ravel(), np.tile([True, False], 600)
    pulses = make_pulses(toa_ns, 9410, 1, rng.normal(-44 + 4 * direct, 5), 10)
    pulses["pri_us"], heard = 1000, rng.random(len(pulses)) > 0.3
    found, _, _, doubtful = FrameFeatures().process(pulses[heard])
    leads = found[:, FRAME_FEATURES.index("path_lead")] > 0
    assert np.mean((leads == direct[heard][doubtful])[100:]) > 0.99

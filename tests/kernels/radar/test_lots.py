import numpy as np
import pytest

import plain_plots
import seas
from skerry.firmware_bridge import SkerryError
from skerry.kernels import make_pulses
from skerry.kernels.arrays import SORTED
from skerry.kernels.radar.lots import LABELLED, LOT_NS, LOT_PULSES, Lot, Totals, find_passes, measure_signature, survey


def mixed(rng, count, emitters, step_ns=1000):
    doa_deg = rng.uniform(-400, 400, count)
    return make_pulses(step_ns * np.arange(count), 9410, 1, -60, doa_deg, emitter=rng.choice(emitters, count))


@pytest.mark.parametrize("emitters", [[3], [-1], [-1, 0, 1, 2], [7, 263, 70_000, 2**31 - 1]])
def test_a_lot_gives_each_emitter_its_own_pulses_in_order(emitters):
    rng, lot = np.random.default_rng(0), Lot()
    pulses, p_direct = mixed(rng, 500, emitters), rng.random(500, np.float32)
    for rows in (slice(0, 1), slice(1, 1), slice(1, 500)):
        assert lot.take(pulses[rows], pulses["emitter"][rows], p_direct[rows]) == len(pulses[rows])
    assert (lot.count, lot.first_ns, lot.last_ns) == (500, 0, 499_000)
    shares = lot.share_out()
    assert list(shares) == [emitter for emitter in emitters if emitter != -1]
    for emitter, own in shares.items():
        assert (own == seas.labelled(pulses, p_direct)[pulses["emitter"] == emitter]).all()
    assert (lot.count, lot.share_out()) == (0, {})


@pytest.mark.parametrize(("step_ns", "most"), [(1, LOT_PULSES), (LOT_NS // 10, 10), (-LOT_NS, 1)])
def test_a_lot_ends_when_it_is_full_or_its_time_is_up(step_ns, most):
    pulses = mixed(np.random.default_rng(0), LOT_PULSES + 5, [1], step_ns)
    assert Lot().take(pulses, pulses["emitter"], pulses["pw_us"]) == most


def test_refuses_too_few_labels_and_other_records():
    pulses = mixed(np.random.default_rng(0), 5, [1])
    with pytest.raises(SkerryError, match="one result"):
        Lot().take(pulses, pulses["emitter"][:4], pulses["pw_us"])
    with pytest.raises(SkerryError, match="one label"):
        Totals().add(pulses, np.ones(4, SORTED))
    with pytest.raises(SkerryError, match="flat array"):
        survey(pulses, 0.5)


def test_totals_are_what_numpy_gives():
    rng, totals = np.random.default_rng(0), Totals()
    pulses, direct = mixed(rng, 900, [-1, 0, 1024, 2048, 5]), rng.random(900) < 0.7
    pulses["doa_deg"][:3] = np.nan, -5000, np.inf
    results = np.zeros(900, SORTED)
    results["emitter"], results["direct"] = pulses["emitter"], direct
    assert totals.add(pulses[::2], results[::2]) + totals.add(pulses[1::2], results[1::2]) == 900
    found = totals.take()
    assert (len(found), totals.take()) == (5, [])
    for emitter, *counts, heading in found:
        own = pulses["emitter"] == emitter
        assert counts == [*pulses["toa_ns"][own][[0, -1]], own.sum(), (own & direct).sum()]
        known_deg = pulses["doa_deg"][own & direct & np.isfinite(pulses["doa_deg"])]
        assert heading == pytest.approx(np.exp(1j * np.radians(known_deg)).sum(), abs=1e-5)


def test_totals_stop_at_the_first_emitter_that_they_have_no_room_for():
    results = np.array([(emitter, True, 1) for emitter in range(1100)], SORTED)
    assert Totals().add(make_pulses(range(1100), 9410, 1, -60, 0), results) == 1024


@pytest.mark.parametrize("cut_s", [0.5, 1.001, 1.1])
def test_a_pass_is_timed_by_its_middle_however_it_is_cut(cut_s):
    time_s = np.arange(2000) / 1000
    pulses = np.zeros(2000, LABELLED)
    pulses["toa_ns"], pulses["p_direct"] = np.rint(time_s * 1e9), np.arange(2000) != 300
    pulses["pa_dbm"] = np.maximum(-40 - 12 * ((time_s - 1.0005) / 0.012) ** 2, -70)
    pulses["pa_dbm"][300] = -20  # An echo.
    assert survey(pulses, 0.5) == (1999, 0, pytest.approx(-40, abs=0.1))
    early, unfinished = find_passes(pulses[:0], pulses[time_s < cut_s], 0.5, -40, cut_s)
    late, unfinished = find_passes(unfinished, pulses[time_s >= cut_s], 0.5, -40, 2)
    assert (early, len(unfinished)) == ([], 0)
    assert late == [(pytest.approx(1.0005, abs=1e-6), pytest.approx(-40, abs=0.1))]
    assert find_passes(pulses[:0], pulses, 0.5, -65, 3)[0] == []  # What is always heard does not pass.


@pytest.mark.parametrize("kind", seas.KINDS)
def test_a_signature_is_what_numpy_gives(kind):
    pulses = seas.turns(kind)[1][0][0]
    assert measure_signature(pulses) == pytest.approx(plain_plots.signature_of(pulses[pulses["p_direct"] > 0]))
    assert measure_signature(pulses[:20]) is measure_signature(pulses[:0]) is None

from functools import cache

import numpy as np
import pytest

import plain_fixes
import plain_tracks
import seas
from skerry.edge.radar.looks import Plots
from skerry.edge.radar.scan import SLOWEST_S
from skerry.edge.tracking.radars import RIPPLE_DEG, Baseline
from skerry.edge.tracking.sites import HULL_M, SHIP_HORIZON_M, Site
from skerry.firmware_bridge import SkerryError
from skerry.kernels.radar.echoes import PLOT, find_plots
from skerry.kernels.tracking.scatterers import EchoTracks, Ranging, join, landing, pair_off, place

WITH_BEARINGS = [kind for kind in seas.KINDS if kind != "no-bearings"]


def assert_alike(found, expected):
    for name in expected.dtype.names:
        assert found[name] == pytest.approx(expected[name], rel=1e-6, abs=1e-9), name


@cache
def looks_at(kind):
    return [Plots(*find_plots(pulses, None, turn), turning=True) for pulses, turn in seas.turns(kind)[1]]


def followed(kind):
    """The tracks after the last look, those that are believed, and where the radar truly is."""
    echoes, sea = EchoTracks(), seas.turns(kind)[0]
    for look in looks_at(kind):
        echoes.update(look.plots, look.sigma, True, False)
    time_s = look.plots["time_s"][0]
    at = complex(sea.radar_at(0, time_s) - sea.receiver.at(time_s))
    return *echoes.at(time_s, SLOWEST_S), Baseline((abs(at), 2), (40, 0.5), (np.angle(at, True), 0.01), (0.3, 0), True)


@pytest.mark.parametrize("kind", seas.KINDS)
def test_tracks_and_ranges_are_what_numpy_gives(kind):
    echoes, ranging = EchoTracks(), Ranging(RIPPLE_DEG)
    plain, plain_ranging = plain_tracks.EchoTracks(), plain_tracks.Ranging()
    for look in looks_at(kind):
        numbers = echoes.update(look.plots, look.sigma, True, look.step_error_deg > 0)
        assert numbers.tolist() == plain.update(look).tolist()
        assert_alike(echoes.tracks, plain.tracks)
        ranging.add(look.plots, numbers, look.step_error_deg, look.swing_deg_s)
        plain_ranging.add(look, numbers)
        now, believed = echoes.at(time_s := look.plots["time_s"][0] + 2, SLOWEST_S)
        assert_alike(now, plain.at(time_s))
        assert believed.tolist() == plain.believed(now, time_s).tolist()
        numbers = now["number"][believed]
        assert ranging.estimate(numbers) == pytest.approx(plain_ranging.estimate(numbers))
    assert len(believed) > 1
    assert (ranging.estimate(numbers) is None) == (kind == "no-bearings")
    for later_s in (10, 25, 40):
        echoes.forget(time_s + later_s)
        plain.forget(time_s + later_s)
        assert_alike(echoes.tracks, plain.tracks)
    assert not len(echoes)


@pytest.mark.parametrize("kind", WITH_BEARINGS)
def test_fixes_are_placed_and_joined_as_numpy_does(kind):
    now, believed, baseline = followed(kind)
    fixes = []
    for each in (baseline, baseline._replace(range_m=(1.01 * baseline.range_m[0], 0), is_measured=False)):
        own, shown = place(now, believed, each, 3, SHIP_HORIZON_M)
        expected, good = plain_fixes.place(now[0], now[believed], Baseline(*map(np.array, each)), 3)
        assert shown.tolist() == believed[good].tolist()
        assert_alike(own, expected[good])
        fixes += [own[::-1].copy(), own[:0]] if fixes else [own[1:]]
    (joined, owners), (expected, expected_owners) = join(fixes), plain_fixes.join(fixes)
    assert owners == np.concatenate(expected_owners).tolist()
    assert 0 < len(joined) < len(owners)
    assert_alike(joined, expected)


@pytest.mark.parametrize("kind", WITH_BEARINGS)
def test_echoes_land_on_ships_as_numpy_says(kind):
    now, believed, baseline = followed(kind)
    sea, time_s = seas.turns(kind)[0], now["time_s"][0]
    sites = [Site("", complex(body.at(time_s) - sea.receiver.at(time_s)), sigma_m=20) for body in sea.bodies[1:9]]
    ships = [(abs(site.position), site.bearing_deg, HULL_M / 2 + site.sigma_m) for site in sites]
    ranges_m, biases_deg = baseline.range_m[0] * np.array([0.3, 1, 2]), np.linspace(-8, 8, 65)
    found = landing(now, believed, ranges_m, ships, biases_deg)
    assert found == pytest.approx(plain_fixes.landing(now[0], now[believed], ranges_m, sites, biases_deg))
    assert found[1].max() > 10


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (9, 4), (4, 9)])
def test_the_nearest_pairs_go_first(shape):
    distance = np.random.default_rng(0).integers(0, 9, shape) / 4
    assert pair_off(distance, 1.5).tolist() == plain_fixes.pair_off(distance, 1.5).tolist()


def test_holds_no_more_tracks_than_it_has_room_for():
    echoes, plots = EchoTracks(), np.ones(257, PLOT)
    plots["echoes"], plots["variance"] = 10, 1e-4
    for look in range(3):
        plots["value"][1:, 1] = 1000 * look + 3 * np.arange(1, 257)
        echoes.update(plots, (1, 0.02), False, False)
    assert len(echoes) == len(echoes.at(1, SLOWEST_S)[0]) == 384


def test_refuses_what_would_take_it_out_of_its_arrays():
    now, believed, baseline = followed("magnetron")
    with pytest.raises(SkerryError, match="from 1 to 257 plots"):
        EchoTracks().update(np.zeros(258, PLOT), (1, 1), False, False)
    with pytest.raises(SkerryError, match="each plot a track"):
        Ranging(RIPPLE_DEG).add(np.zeros(2, PLOT), believed[:1], 0, 0)
    with pytest.raises(SkerryError, match="no track"):
        place(now[:1], believed, baseline, 0, SHIP_HORIZON_M)
    with pytest.raises(SkerryError, match="a track in each row"):
        landing(now[:1], believed, np.ones(1), [], np.ones(2))

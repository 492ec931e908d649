import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seas
from plain_fixes import baseline_m
from seas import DARK, ROCK, body
from skerry.edge import Locator, Site
from skerry.edge.radar.geometry import LIGHT_M_PER_US, position
from skerry.edge.radar.signature import Signature
from skerry.edge.reports import Emitter
from skerry.edge.tracking import memory as memory_module
from skerry.edge.tracking.carriers import Bias
from skerry.edge.tracking.geodesy import to_global
from skerry.edge.tracking.land import Land
from skerry.edge.tracking.locator import last_words
from skerry.edge.tracking.memory import SiteMemory
from skerry.firmware_bridge import SkerryError
from skerry.kernels.angles import turn_deg
from skerry.training.radar.location_scores import holds
from skerry.training.radar.sea import FramePulse, RangeScale, simulate_sea
from skerry.training.radar.sea_scores import ORIGIN, offsets_m


def located(sea, **options):
    """The one radar, and for each body its contact."""
    (radar,), contacts = last_words(seas.play(sea, **options)[2])
    placed = {
        int(np.abs(offsets_m(sea, contact)).argmin()): contact for contact in contacts if contact.east_m is not None
    }
    assert all(holds(contact, offsets_m(sea, contact)[number] / 1.5) for number, contact in placed.items())
    assert len(placed) in (0, len(contacts))
    return radar, placed


@given(st.floats(100, 30_000), st.floats(2, 178), st.sampled_from([1, -1]), st.floats(500, 40_000))
def test_a_triangle_gives_the_radars_range(range_m, off_deg, side, radar_m):
    ship = position(range_m, side * off_deg)
    lag_deg = turn_deg(np.angle(ship - radar_m, deg=True) - 180)
    delay_us = (abs(ship - radar_m) + range_m - radar_m) / LIGHT_M_PER_US
    assert baseline_m(side * off_deg, lag_deg, delay_us) == pytest.approx(radar_m, rel=1e-5)


def test_with_nothing_given_a_radar_is_ranged_and_described_and_its_contacts_are_placed():
    sea = seas.usual()
    radar, placed = located(sea, sites=())
    assert abs(radar.range_m - abs(sea.radar_at(0, radar.time_s))) < radar.range_error_m < 200
    assert (radar.rf_mhz, radar.pw_us, radar.pri_us, radar.scan_s) == pytest.approx((9410, 0.3, 1500, 2), rel=0.01)
    assert (radar.pri_pattern, radar.own, radar.dark, radar.mmsi) == ("fixed", False, None, None)
    assert len(placed) == 5


def test_a_solid_state_radar_with_a_biased_receiver_gets_its_mmsi_and_only_the_ship_under_way_is_dark():
    frame = FramePulse(0.1), FramePulse(5, 40, 15, 10), FramePulse(30, 140, 30, 10)
    sea = seas.usual(radar=replace(seas.RADAR, scales=(RangeScale(frame, (1500, 1600, 1450)),)), bias_deg=-5)
    memory = SiteMemory()
    radar, placed = located(sea, memory=memory)
    assert (radar.mmsi, radar.dark, radar.pri_pattern) == (200, False, "staggered")
    said = [(placed[number].mmsi, placed[number].dark) for number in range(1, 6)]
    assert said == [(201, False), (202, False), (203, False), (None, True), (None, None)]
    assert memory.bias_deg == pytest.approx(-5, abs=0.4)


def test_a_radar_without_ais_does_not_take_the_ship_behind_it_but_is_recognised():
    memory = SiteMemory()
    located(seas.usual(), memory=memory)
    memory = msgspec.msgpack.decode(msgspec.msgpack.encode(memory), type=SiteMemory)
    radar, placed = located(seas.usual(body(5000, 50, None, 4, 150), [body(7000, 50, 300)]), memory=memory, seed=1)
    assert (radar.mmsi, radar.site, radar.dark, radar.likely) == (None, None, True, 200)
    assert [number for number, contact in placed.items() if contact.dark] == [DARK]


def test_with_no_echo_a_radar_has_only_a_bearing_though_one_ship_lies_on_it():
    sea = seas.usual()
    radar, placed = located(replace(sea, bodies=sea.bodies[:1]))
    assert (radar.range_m, radar.mmsi, radar.dark, placed) == (None, None, None, {})
    assert radar.bearing_deg == pytest.approx(50.5, abs=0.2)


def test_the_own_ships_radar_is_known_and_lights_the_others():
    sea = seas.usual(body(4000, 180, 200), radar=replace(seas.RADAR, body=None, power_w=500), turn_deg_s=3, velocity=5)
    radar, placed = located(sea)
    assert (radar.own, radar.mmsi, radar.dark) == (True, None, False)
    assert (placed[DARK].dark, placed[ROCK].dark) == (True, None)


def test_with_no_bearings_the_beam_places_the_echoes_of_a_radar_whose_position_is_given():
    sea = seas.usual(body(6000, 50), step_deg=360)
    radar, placed = located(sea, sites=[Site.at(6000, 50)])
    assert (radar.bearing_deg, len(placed)) == (50, 5)
    assert last_words(seas.play(sea, sites=())[2]) == ([], [])


def coast(tmp_path, kind, places):
    ring = np.transpose(to_global(ORIGIN, np.array(places))[::-1]).tolist()
    geometry = {"type": kind, "coordinates": [[*ring, ring[0]]]}
    (tmp_path / "land.json").write_text(json.dumps({"type": "Feature", "geometry": geometry}))
    return Land(tmp_path / "land.json")


def test_a_still_radar_is_dark_unless_it_is_on_land_or_has_long_been_there(tmp_path):
    sea, memory = seas.usual(body(6000, 50, kind="station")), SiteMemory()
    radar, _ = located(sea, memory=memory)
    assert radar.dark
    island = coast(tmp_path, "Polygon", position(6000, 50) + position(900, np.arange(0, 360, 60)))
    assert located(sea, land=island)[0].dark is None
    memory.saw_still([(radar.latitude, radar.longitude)], 6 * 3600)
    assert located(sea, memory=memory)[0].dark is None


@pytest.mark.parametrize("kind", ["Polygon", "MultiLineString"])
def test_land_holds_its_shore_and_a_polygon_its_inside(tmp_path, kind):
    land = coast(tmp_path, kind, [0, 2000, 2000 + 2000j, 1000 + 1000j, 2000j])
    places = np.transpose(to_global(ORIGIN, np.array([1000 + 400j, 1000 - 30j, 1000 + 1700j, 1000 - 200j])))
    assert [land.holds(*place) for place in places] == [kind == "Polygon", True, False, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,latitude", "not a GeoJSON"),
        ('{"type": "Polygon", "coordinates": [[1, 2]]}', "not a GeoJSON"),
        ('{"type": "FeatureCollection", "features": []}', "no polygon"),
        ('{"type": "Point", "coordinates": [500000, 6700000]}', "WGS 84"),
    ],
)
def test_a_bad_coastline_is_refused(tmp_path, text, cause):
    (tmp_path / "land.json").write_text(text)
    with pytest.raises(SkerryError, match=cause):
        Land(tmp_path / "land.json")


def test_memory_is_bounded_keeps_quiet_about_twins_and_follows_a_remounted_receiver(monkeypatch):
    monkeypatch.setattr(memory_module, "MAX_RADARS", 3)
    monkeypatch.setattr(memory_module, "MAX_CELLS", 5)
    memory, heard = SiteMemory(), [Signature(9410, 1, 0.3, pri_us, "fixed") for pri_us in (500, 600, 700, 700)]
    for mmsi, signature in enumerate(heard, 1):
        memory.learn_radar(mmsi, signature, 2.5)
    assert [memory.likely(signature, 2.5) for signature in heard] == [None, 2, None, None]
    memory.saw_still([(60 + i / 100, 0) for i in range(9)], 60)
    assert len(memory.still_s) == 5
    for bias_deg in [1] * 50 + [-4] * 3:
        memory.learn_bias(Bias(bias_deg, 0.1))
    assert memory.bias_deg == pytest.approx(-4, abs=0.4)


@pytest.mark.parametrize("scan_s", [1.33, 4])
def test_a_radar_that_takes_over_anothers_number_is_not_ranged_by_the_others_scan(scan_s):
    rng, locator = np.random.default_rng(0), Locator()
    radar = replace(seas.RADAR, scanner=replace(seas.RADAR.scanner, scan_s=scan_s))
    for sea, start_s, seconds in ((seas.usual(), 0, 30), (seas.usual(body(7000, 80), radar=radar), 30, 36)):
        heard = simulate_sea(sea, seconds, rng, start_s)
        findings = locator.process(heard.unlabelled(), seas.true_labels(heard))
    ranges_m = [found.range_m for found in findings if isinstance(found, Emitter) and found.time_s > 50]
    assert all(range_m == pytest.approx(7000, rel=0.1) for range_m in ranges_m if range_m)
    (found,) = last_words(findings)[0]
    assert (found.scan_s, found.range_m) == pytest.approx((scan_s, 7000), rel=0.03)

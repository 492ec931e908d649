from dataclasses import replace

import numpy as np
import pytest
from geographiclib.geodesic import Geodesic
from hypothesis import given
from hypothesis import strategies as st

import harbours
import plain_fixes
import samples
from harbours import RADARS, SHIPS, contacts, errors_m, harbour, hear, sites_of
from skerry.edge import Locator, PulseSorter, Site
from skerry.edge.radar.geometry import LIGHT_M_PER_US, position, solve
from skerry.edge.reports import Contact, Emitter, Vessel
from skerry.edge.tracking import recorded
from skerry.edge.tracking.ellipse import Ellipse
from skerry.edge.tracking.geodesy import to_global, to_local
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.nmea.ais import AisPosition
from skerry.training.radar.harbour import random_harbour
from skerry.training.radar.location_scores import LocationScores
from skerry.training.radar.scenes import CLEAN, Antenna, Errors, Radar

SITE = [Site.at(8000, 50)]


def places(found):
    return [(contact.east_m, contact.north_m) for contact in found]


@given(st.floats(100, 30_000), st.floats(10, 350), st.floats(1000, 40_000))
def test_equation_15_gives_the_scatterer_back_and_its_slopes_are_true(range_m, off_deg, emitter_m):
    ship, radar = position(range_m, 50 + off_deg), position(emitter_m, 50)
    inputs = np.array([50 + off_deg, (abs(ship - radar) + range_m - emitter_m) / LIGHT_M_PER_US, 50, emitter_m])
    assert solve(*inputs) == pytest.approx(ship, abs=1e-3)
    for slope, step in zip(plain_fixes.solve(*inputs)[1:], np.diag(1e-6 * inputs), strict=True):
        change = solve(*inputs + step) - solve(*inputs - step)
        assert change / (2 * step.sum()) == pytest.approx(slope, rel=1e-3, abs=1e-4)


def test_an_ellipse_is_a_covariance_matrix():
    errors, offset = np.array([3 + 1j, -2 + 5j]), np.array(4 - 1j)
    matrix = sum(np.outer([e.real, e.imag], [e.real, e.imag]) for e in errors)
    ellipse, (variances, axes) = Ellipse.along(*errors), np.linalg.eigh(matrix)
    assert [ellipse.minor**2, ellipse.major**2] == pytest.approx(variances)
    assert np.tan(np.radians(ellipse.major_deg)) == pytest.approx(axes[1, 1] / axes[0, 1])
    assert ellipse.squared_sigmas(offset) == pytest.approx([4, -1] @ np.linalg.solve(matrix, [4, -1]))


@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(0, 360), st.floats(10, 60_000))
def test_positions_agree_with_geographiclib(latitude, longitude, bearing_deg, range_m):
    origin, at = (latitude, longitude), position(np.array([range_m]), bearing_deg)
    truth = harbours.on_earth(at[0], origin)
    assert abs(to_local(origin, *np.array(truth)[:, None]) - at) < 0.5
    assert Geodesic.WGS84.Inverse(*truth, *np.ravel(to_global(origin, at)))["s12"] < 0.5


@pytest.mark.parametrize(
    ("errors", "metres", "share"), [(CLEAN, 100, 0.95), (Errors(loss=0.2, doa_deg=5, toa_us=0.2), 300, 0.85)]
)
def test_reaches_its_figures_on_random_harbours(errors, metres, share):
    scores, rng = LocationScores(), np.random.default_rng(31)
    for seed in range(12):
        place = random_harbour(rng, errors, 1, int(rng.integers(1, 31)))
        heard = hear(place, 1.5, seed)
        scores.add(place, heard, contacts(heard.unlabelled(), sites_of(place)))
    assert scores.within(metres) >= share
    assert scores.false <= 0.05
    assert scores.coverage >= 0.9


def test_two_radars_make_one_contact_of_each_ship_however_the_stream_is_cut():
    pulses, sites = harbours.usual().unlabelled(), sites_of(harbour(RADARS))
    found = contacts(pulses, sites)
    assert len(found) == 3
    assert errors_m(places(found)).max() < 20
    sorter, locator = PulseSorter(), Locator(sites)
    in_pieces = [f for piece in samples.cut(pulses) for f in locator.process(piece, sorter.process(piece))]
    assert in_pieces + locator.finish() == harbours.findings(pulses, sites)


def test_results_that_were_read_back_from_a_table_serve_as_well():
    pulses, sites = harbours.usual().unlabelled(), sites_of(harbour(RADARS))
    results = PulseSorter().process(pulses)
    read_back = results.astype([("emitter", "i8"), ("direct", "i8"), ("p_direct", "f8")])
    assert contacts(pulses, sites, read_back) == contacts(pulses, sites, results)


def test_follows_a_moving_ship_under_one_number():
    radar = Radar(intervals_us=(3000,), antenna=Antenna(rpm=24))
    place = harbour([radar], SHIPS[:2], velocities=position(np.array([8, 0]), 200))
    reports = [f for f in harbours.findings(hear(place, 60).pulses, SITE) if isinstance(f, Contact)]
    assert {(contact.contact, contact.status) for contact in reports} == {(1, "held"), (2, "held")}
    moving, still = sorted(reports[-2:], key=lambda contact: -contact.east_m)
    assert errors_m(places([moving, still]), place.ships(60)).max() < 20
    assert (moving.course_deg, moving.speed_kn) == (pytest.approx(200, abs=5), pytest.approx(15.55, abs=1))
    assert still.speed_kn is None


def test_contacts_are_lost_when_the_radar_falls_silent():
    pulses, locator = hear(harbour()).pulses, Locator(SITE)
    locator.process(pulses, PulseSorter().process(pulses))
    assert all(f.status == "held" for f in locator.wait(20) if isinstance(f, Contact))
    assert [(contact.status, contact.withdrawn) for contact in locator.wait(20)] == [("lost", False)] * 3


@pytest.mark.parametrize("intervals_us", [(400,), (400, 520, 460)])
@pytest.mark.parametrize("wrong", [0, 0.15])
def test_lost_direct_pulses_and_wrong_labels_invent_nothing(intervals_us, wrong):
    ships = np.append(SHIPS, position(11_000, 50.5))  # Behind the radar, so its echo looks direct.
    pulses = hear(harbour([Radar(intervals_us=intervals_us)], ships, replace(harbours.MILD, loss=0.5))).pulses
    results = PulseSorter().process(pulses)
    flipped = np.random.default_rng(0).random(len(pulses)) < wrong
    results["p_direct"] = (pulses["direct"] == 1) ^ flipped
    found = contacts(pulses, SITE, results)
    assert len(found) == 4
    assert errors_m(places(found), ships).max() < 50


def test_a_scatterer_on_the_baseline_gets_no_position():
    ships = np.append(SHIPS, position(4000, 51))
    assert len(contacts(hear(harbour(ships=ships)).pulses, SITE)) == 3


def test_a_coarse_clock_does_not_make_two_contacts_of_one():
    pulses = hear(harbour([Radar(intervals_us=(1000.37,))], errors=CLEAN)).pulses
    pulses["toa_ns"] -= pulses["toa_ns"] % 1000
    assert len(contacts(pulses, SITE)) == 3


def test_two_scatterers_closer_than_the_errors_are_told_apart():
    ships = position(6000, np.array([220, 229]))
    found = contacts(hear(harbour(ships=ships, errors=Errors(doa_deg=5, toa_us=0.2))).pulses, SITE)
    assert errors_m(places(found), ships).max() < 150


@pytest.mark.parametrize("sites", [[], [Site.at(8000, 90)], [*SITE, Site.at(3000, 51)]])
def test_with_no_site_on_the_bearing_or_two_a_contact_has_only_bearing_and_delay(sites):
    found = sorted(contacts(hear(harbour()).pulses, sites), key=lambda contact: contact.bearing_deg)
    delays_us = (np.abs(SHIPS - position(8000, 50)) + np.abs(SHIPS) - 8000) / LIGHT_M_PER_US
    assert places(found) == [(None, None)] * 3
    assert [contact.bearing_deg for contact in found] == pytest.approx([120, 200, 340], abs=0.3)
    assert [contact.delay_us for contact in found] == pytest.approx(delays_us, abs=0.02)


def test_a_strangers_pulses_in_the_same_track_invent_nothing():
    stranger = Radar(5000, 170, (777.7,), jitter=0.1)
    scenes = [*harbour().scenes, *harbour([stranger], SHIPS[:0]).scenes]
    pulses = hear(replace(harbour(), scenes=scenes), 10).pulses
    results = PulseSorter().process(pulses)
    results["p_direct"][pulses["emitter"] == 1], results["emitter"] = 0, 0
    assert len(contacts(pulses, SITE, results)) == 3


def test_a_recordings_findings_are_given_the_ships_of_each_minute_and_of_the_end():
    around = Surroundings(position=harbours.BUOY)
    around.tell(AisPosition(219000001, *harbours.on_earth(2000), 0, 0), 0)
    findings = [Emitter(1, time_s, 50, utc=f"at {time_s}") for time_s in (5, 40, 65, 70, 100, 95)]
    found = list(recorded.with_ships(findings, around))
    assert [each for each in found if isinstance(each, Emitter)] == findings
    ships = [(each.utc, each.age_s) for each in found if isinstance(each, Vessel)]
    assert ships == [("at 5", 5), ("at 65", 65), ("at 100", 100)]

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import seas
from seas import body
from skerry.edge.radar.geometry import position
from skerry.edge.radar.signature import Signature
from skerry.edge.tracking.dark import Evidence, Movers, Things
from skerry.edge.tracking.ellipse import Ellipse
from skerry.edge.tracking.geodesy import to_global
from skerry.edge.tracking.locator import last_emitters
from skerry.edge.tracking.memory import FIXED_S, SiteMemory
from skerry.edge.tracking.surroundings import Situation
from skerry.training.radar.sea_scores import ORIGIN

COAST = 3000 + 500 + 1j * np.arange(-4000, 4000, 350)
SEA = Situation(origin=ORIGIN)


def fixed_at(places):
    memory = SiteMemory()
    memory.saw_still(np.transpose(to_global(ORIGIN, np.array(places))).tolist(), FIXED_S)
    return memory


def watch(movers, draws, start=0, speed=7, still=(), steady=True, clear=True, firm=True, on_ais=False, situation=SEA):
    """Whether a contact that goes east from 3 km north is a vessel, at each of these draws."""
    said, count = [], 1 + len(still)
    errors, speed_errors = (Ellipse(np.zeros(count), np.zeros(count)).widened(sigma) for sigma in (20, 0.3))
    first = np.arange(count) == 0
    for draw in draws:
        things = Things(
            np.array([3000 + 1j * (start + 5 * speed * draw), *still]), errors, 1j * speed * first, speed_errors
        )
        looks = np.full(count, 4 + 2 * draw)
        evidence = Evidence(looks, looks if firm else np.full(count, 4), np.full(count, clear), np.full(count, steady))
        verdicts = movers.judge(list(range(count)), things, evidence, ~(first & on_ais), situation, 5 * draw, False)
        said.append(bool(verdicts.is_vessel[0]))
    return said


def test_a_ship_shows_itself_in_25_s_and_takes_longer_beside_a_coast_or_if_its_track_is_confused():
    assert watch(Movers(SiteMemory()), range(20)).index(True) == 5
    assert watch(Movers(SiteMemory()), range(20), still=COAST).index(True) == 8
    assert watch(Movers(SiteMemory()), range(20), clear=False).index(True) == 8


@pytest.mark.parametrize(
    "doubt",
    [
        {"still": COAST, "steady": False},
        {"firm": False},
        {"situation": replace(SEA, land=SimpleNamespace(holds=lambda *_: True))},
    ],
    ids=["fitful beside a coast", "fed on stray echoes", "on land"],
)
def test_no_run_however_long_makes_a_vessel_of_what_is(doubt):
    assert not any(watch(Movers(SiteMemory()), range(40), **doubt))


def test_a_run_over_what_is_fixed_counts_for_nothing_and_undoes_nothing():
    along_a_coast = watch(Movers(fixed_at(3000 + 1j * np.arange(0, 700, 100))), range(40))
    past_a_turbine = watch(Movers(fixed_at([3000 + 250j])), range(40))
    assert 5 + 600 / 35 < along_a_coast.index(True) <= 5 + 900 / 35
    assert past_a_turbine.index(True) <= 5 + 350 / 35


def test_an_ais_ship_leaves_no_proof_to_the_still_thing_that_takes_its_number():
    movers = Movers(SiteMemory())
    watch(movers, range(30), on_ais=True)
    assert not any(watch(movers, range(30, 40), start=1050, speed=0))


@pytest.mark.parametrize("on_a_turbine", [False, True])
def test_a_dark_ship_that_stops_is_still_one_unless_something_is_fixed_there(on_a_turbine):
    movers = Movers(fixed_at([3000 + 1050j] if on_a_turbine else [0j]))
    assert watch(movers, range(30))[-1]
    assert watch(movers, [30], start=1050, speed=0) == [not on_a_turbine]


def radar_of(sea, memory):
    (radar,) = last_emitters(seas.play(sea, memory=memory)[2])
    return radar


def test_a_still_radar_on_a_coast_that_others_lit_is_not_dark_but_its_own_mark_does_not_excuse_it():
    sea, place = seas.usual(body(6000, 50, kind="station")), position(6000, 50)
    assert radar_of(sea, fixed_at(place + 150 + 1j * np.arange(-2000, 2000, 300))).dark is None
    assert radar_of(sea, fixed_at(place + np.array([0, 100, 100j, -100]))).dark


@pytest.mark.parametrize(
    ("mmsi", "likely", "dark"), [(300, 300, None), (202, None, True)], ids=["in line", "elsewhere"]
)
def test_a_radar_like_that_of_a_ship_on_ais(mmsi, likely, dark):
    memory = SiteMemory()
    memory.learn_radar(mmsi, Signature(9410, 1, 0.3, 1500, "fixed"), 2)
    radar = radar_of(seas.usual(body(5000, 50, None, 4, 150), [body(7000, 50, 300)]), memory)
    assert (radar.likely, radar.dark) == (likely, dark)


def test_a_model_that_several_ships_have_must_match_more_closely():
    memory, model = SiteMemory(), Signature(9410, 1, 0.3, 1500, "fixed")
    memory.learn_radar(1, model, 2)
    assert memory.likely(model, 2.02) == 1
    memory.learn_radar(2, model, 1.9)
    assert (memory.likely(model, 2.02), memory.likely(model, 2.005)) == (None, 1)

"""The figures of docs/positions.md for radars that turn, from unlabelled pulses, on seeds that nothing was tuned on."""

from dataclasses import replace

import numpy as np
import pytest

import seas
from skerry.edge import Locator, PulseSorter
from skerry.edge.radar.geometry import position
from skerry.edge.radar.looks import Looks
from skerry.edge.reports import Contact, Emitter
from skerry.edge.tracking.memory import SiteMemory
from skerry.edge.tracking.surroundings import Surroundings
from skerry.training.radar.location_scores import mean
from skerry.training.radar.marine import random_sea
from skerry.training.radar.sea import Body, simulate_sea
from skerry.training.radar.sea_scores import SeaScores, navigation

SEED = 4_471_903
SCENES = 10
HOURS = 24
TUNED = "magnetron solid-state one-carrier sisters traffic own-radar dark-radar wind-farm coast coarse-bearings bias"
SET_ASIDE = "hopping range-scales merging long-hulls pri-only hopping+wind-farm+bias solid-state+dark-radar"


def scored(kinds, scenes=SCENES, ships=8, **options):
    total = SeaScores()
    for number, kind in enumerate(kinds.split()):
        scores = SeaScores()
        for seed in range(scenes):
            sea = random_sea(np.random.default_rng([SEED, ships, number, seed]), *kind.split("+"), ships=ships)
            played = seas.play(sea, 30, seed, sort=True, **options)
            scores.add(sea, *played)
            total.add(sea, *played)
        print(f"\n{kind}: {scores}", end="")
    print(f"\nall: {total}")
    return total


@pytest.mark.parametrize("kinds", [SET_ASIDE, TUNED], ids=["set aside", "tuned"])
def test_alarms(kinds):
    scores = scored(kinds)
    assert mean(scores.false) <= 0.02
    assert len(scores.false_dark) < scores.scenes / 20
    assert 0.9 <= mean(scores.in_ellipse) <= 0.99
    assert mean(scores.flagged) >= 0.9


def test_ranges_with_nothing_given():
    scores = scored("magnetron solid-state hopping range-scales long-hulls sisters wind-farm coast bias", sites=())
    assert mean([error < 0.05 for error in scores.range_errors]) >= 0.95
    assert np.median(scores.range_errors) < 0.01
    assert mean(scores.in_range_error) >= 0.9


def test_identities_among_30_ais_ships():
    scores = scored("magnetron traffic dark-radar bias", 2 * SCENES, ships=32)
    assert mean(scores.own_mmsi) >= 0.95
    assert mean(scores.wrong_mmsi) <= 1 / 200


def test_a_day_beside_a_coast_and_a_wind_farm():
    """Every 20 minutes another ship goes by, with AIS and a radar, and lights them."""
    rng, around, watch_s = np.random.default_rng(SEED), Surroundings(), 1200
    site = random_sea(rng, "wind-farm", "coast", ships=0)
    fixed, receiver = site.bodies[1:], replace(site.receiver, sensitivity_dbm=-85, bias_deg=2)
    sorter, locator, alarms, contacts = PulseSorter(), Locator(around.at), {}, set()
    for number in range(round(HOURS * 3600 / watch_s)):
        start_s, way = number * watch_s, position(1, rng.uniform(0, 360))
        velocity = complex(way * rng.uniform(3, 9))
        closest = complex(1j * way * rng.uniform(2000, 9000))
        ship = Body(closest - velocity * (start_s + watch_s / 2), velocity, mmsi=235_000_000 + number)
        sea = replace(random_sea(rng, ships=0), bodies=[ship, *fixed], receiver=receiver)
        for time_s, news in navigation(sea, start_s, start_s + watch_s):
            around.tell(news, time_s)
            if time_s % 60 == 55 and getattr(news, "mmsi", None) is None:
                pulses = simulate_sea(sea, 60, rng, time_s - 55).unlabelled()
                for found in locator.process(pulses, sorter.process(pulses)):
                    if isinstance(found, Contact):
                        contacts.add(found.contact)
                    if isinstance(found, Contact | Emitter) and found.dark:
                        alarms.setdefault((type(found), getattr(found, "contact", found.emitter)), found)
    print(
        f"\n{len(alarms)} false dark ships among {len(contacts)} contacts in {HOURS:g} hours",
        *alarms.values(),
        sep="\n",
    )
    assert not alarms


def test_recognising_200_radars():
    """Half are sisters of others. By the next day the frequency has drifted, and wind has changed the scan."""
    rng, memory, radars = np.random.default_rng(SEED), SiteMemory(), []
    while len(radars) < 300:
        kinds = [str(rng.choice(["magnetron", "magnetron", "solid-state"])), *["sisters"] * (rng.random() < 0.25)]
        radars += random_sea(rng, *kinds).radars

    def hear(radar):
        scanner = replace(radar.scanner, scan_s=radar.scanner.scan_s * rng.normal(1, 0.003))
        clock = rng.normal(1, 1e-5)
        scales = [replace(s, intervals_us=tuple(clock * pri for pri in s.intervals_us)) for s in radar.scales]
        radar = replace(radar, body=0, rf_mhz=rng.normal(radar.rf_mhz, 1), scanner=scanner, scales=tuple(scales))
        pulses, looks = simulate_sea(replace(random_sea(rng, ships=0), radars=[radar]), 15, rng).pulses, Looks()
        for second, lot in enumerate(np.split(pulses, np.searchsorted(pulses["toa_ns"], np.arange(1, 15) * 10**9)), 1):
            looks.add(seas.labelled(lot, lot["direct"]), second)
        return (looks.signature, looks.scan.period_s) if looks.signature and looks.scan.period_s else None

    order = rng.permutation(len(radars))
    known, strangers = order[:200].tolist(), order[200:300].tolist()
    for number in known:
        if heard := hear(radars[number]):
            memory.learn_radar(number + 1, *heard)
    said = {number: memory.likely(*heard) if (heard := hear(radars[number])) else None for number in known + strangers}
    right, wrong = sum(said[n] == n + 1 for n in known), sum(said[n] not in (None, n + 1) for n in known)
    mistaken = sum(said[n] is not None for n in strangers)
    print(f"\nof 200, {right} are recognised and {wrong} mistaken; of 100 strangers, {mistaken} are mistaken")
    assert right >= 0.95 * (right + wrong)

"""Simulated seas with turning radars, played through the locator."""

from dataclasses import replace
from functools import cache

import numpy as np

from skerry.edge import Locator, PulseSorter
from skerry.edge.radar.geometry import position
from skerry.firmware_bridge.nmea.ais import AisPosition
from skerry.kernels.arrays import SORTED
from skerry.kernels.radar.lots import LABELLED
from skerry.training.radar.marine import random_sea
from skerry.training.radar.scenes import Errors
from skerry.training.radar.sea import Body, MarineRadar, RadarSea, RangeScale, Receiver, Scanner, simulate_sea
from skerry.training.radar.sea_scores import navigation, surroundings_of
from traffic import sentences

RADAR = MarineRadar(0, scales=(RangeScale(intervals_us=(1500,)),), scanner=Scanner(2.0, 100, wobble_deg=0.2))
RECEIVER = Receiver(-88, Errors(loss=0.05, doa_deg=1.5, pa_db=1, toa_us=0.015, rf_mhz=0.7, pw_share=0.03))
CARRIER, DARK, ROCK = 0, 4, 5
KINDS = {"magnetron": 7, "solid-state": 6, "coarse-bearings": 3, "no-bearings": 5, "coast+long-hulls": 7}  # And seeds.


def body(range_m, bearing_deg, mmsi=None, speed=0, course_deg=0, **more):
    return Body(complex(position(range_m, bearing_deg)), complex(position(speed, course_deg)), mmsi=mmsi, **more)


def usual(carrier=None, more=(), radar=RADAR, **receiver):
    """A radar at 6 km on 50, three ships on AIS, one under way without, and a rock."""
    ships = [
        body(3000, 120, 201, 5, 10),
        body(4000, 200, 202, 6, 300),
        body(3500, 340, 203),
        body(2500, 270, None, 6, 90),
    ]
    bodies = [carrier or body(6000, 50, 200, 4, 150), *ships, body(2000, 160, kind="coast"), *more]
    return RadarSea([radar], bodies, replace(RECEIVER, **receiver))


def ais_of(sea, seconds):
    """Each AIS sentence, with its time."""
    positions = ((time_s, news) for time_s, news in navigation(sea, 0, seconds) if isinstance(news, AisPosition))
    return [(time_s, line) for time_s, news in positions for line in sentences(news)]


def true_labels(heard):
    results = np.zeros(len(heard.pulses), SORTED)
    results["emitter"], results["p_direct"] = heard.pulses["emitter"], heard.pulses["direct"]
    return results


def labelled(pulses, p_direct):
    own = np.zeros(len(pulses), LABELLED)
    for name in LABELLED.names:
        own[name] = p_direct if name == "p_direct" else pulses[name]
    return own


@cache
def turns(kind, count=4):
    """A sea of this kind, and its first radar's pulses, turn by turn, each with the beam's pass and period.

    One label in a hundred is wrong.
    """
    rng = np.random.default_rng(KINDS[kind])
    sea = random_sea(rng, *kind.split("+"))
    sea = replace(sea, radars=sea.radars[:1])
    period_s = sea.radars[0].scanner.scan_s
    heard = simulate_sea(sea, (count + 1.5) * period_s, rng).pulses
    pulses = labelled(heard, heard["direct"] ^ (rng.random(len(heard)) < 0.01))
    time_s, looks = pulses["toa_ns"] / 1e9, []
    first_s = time_s[np.where(np.abs(time_s - period_s) < period_s / 2, pulses["pa_dbm"], -np.inf).argmax()]
    for pass_s in first_s + period_s * np.arange(count):
        beam = (np.abs(time_s - pass_s) < 0.1) & (pulses["pa_dbm"] > pulses["pa_dbm"].max() - 10)
        looks.append((pulses[np.abs(time_s - pass_s) < period_s / 2], (time_s[beam].mean(), period_s)))
    return sea, looks


def play(sea, seconds=13, seed=0, sites=None, memory=None, sort=False, land=None):
    """What was heard, its labels, and the findings. With no `sites`, the locator has GPS and AIS."""
    heard = simulate_sea(sea, seconds, np.random.default_rng(seed))
    around, pulses = surroundings_of(sea, 0, seconds + 400), heard.unlabelled()
    if len(pulses):
        around.steer(pulses, pulses["toa_ns"] / 1e9)
    results = PulseSorter().process(pulses) if sort else true_labels(heard)
    locator = Locator((lambda time_s: replace(around.at(time_s), land=land)) if sites is None else sites, memory)
    return heard, results["emitter"], locator.process(pulses, results) + locator.finish()

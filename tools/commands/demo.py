import sys
from collections import Counter
from dataclasses import replace

import click
import numpy as np
from msgspec import structs

from skerry.edge import Locator, load_bundle
from skerry.edge.engines import Engine
from skerry.edge.radar.geometry import position
from skerry.edge.reports import AcousticPassage, Contact, Emitter, Pulse, Ship, Visit
from skerry.edge.service.latency import sensor_rate
from skerry.edge.tracking.locator import Finding, last_words
from skerry.edge.tracking.sound_matching import HeardPassage, match_passage
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.nmea.ais import AisStatic
from skerry.firmware_bridge.utc import dated
from skerry.firmware_bridge.wire.playback import audio_frames, pulse_frames
from skerry.kernels.arrays import SORTED, Array, Pulses
from skerry.tools import options
from skerry.tools.bench.loopback import Loopback
from skerry.tools.output.live_view import LiveView, visit_table
from skerry.tools.output.terminal import console, say, show_table, show_timings
from skerry.tools.visiting import joined
from skerry.training.radar.marine import FIRST_MMSI
from skerry.training.radar.scenes import Errors
from skerry.training.radar.sea import (
    Body,
    FramePulse,
    MarineRadar,
    RadarSea,
    RangeScale,
    Receiver,
    Scanner,
    SeaPulses,
    simulate_sea,
)
from skerry.training.radar.sea_scores import SeaScores, offsets_m, surroundings_of
from skerry.training.scores import macro_f1
from skerry.training.sonar import sea as sounds
from skerry.training.sonar.fleet import FLEET, Passage, design_ship, random_passage, simulate_ship

RADAR_S, AIS_S = 12, 400
NOON_S = 1_780_315_200  # The story is set on 1 June 2026.
NAMES = "NORDLYS", None, "ISLAND QUEEN", "SOLAN", "ARCTIC TERN", "HAVDIS", "FULMAR"  # One has no AIS.
BODIES = (7000, 0), (3000, 130), (2500, 50), (4000, 300), (1800, 190), (3500, 245), (2200, 85)  # Range and bearing.
FRAME = FramePulse(0.2), FramePulse(12, 60, 20, 10)
RECEIVER = Receiver(-92, Errors(loss=0.05, doa_deg=1.5, pa_db=1, toa_us=0.02, rf_mhz=0.7, pw_share=0.03), bias_deg=2)
SHOW_S = 5  # On a terminal the sensors play this slowly, to be watched.
SHIPS, WINDOWS_EACH = 6, 5
RAIN_S, RAIN_DB, STRANGER_DB = 120, 8, 14


@click.command()
@options.bundle
@options.engine
@options.seed
def demo(bundle: str | None, engine: Engine, seed: int) -> None:
    """Play simulated sensors into the real service, score it, and list the vessels that it found.

    \b
    Example:
      skerry demo --seed 7
    """
    lofar = load_bundle(bundle).sonar.card.lofar
    rate, seconds = sensor_rate(lofar, 16000), WINDOWS_EACH * lofar.window_s
    rng = np.random.default_rng([seed, 1])  # The second number keeps clear of the seeds used in training.
    say("Playing simulated radars and ships into `skerry run`, over two pseudo-terminals.")

    sea = _sea(rng)
    truth = simulate_sea(sea, RADAR_S, rng)
    ships = [(FLEET[i], random_passage(rng, seconds)) for i in rng.choice(len(FLEET), SHIPS, replace=False)]
    audio = [simulate_ship(ship, passage, seconds, rate, rng) for ship, passage in ships]
    stranger = sounds.Pass(design_ship("stranger"), rng.uniform(80, 90), STRANGER_DB, closest_m=20)
    rain = sounds.Sea([sounds.Noise("rain", RAIN_DB), stranger], seed).blocks(RAIN_S, rate)
    streams = list(pulse_frames(truth.unlabelled())), [*audio_frames(rain, rate), *audio_frames(audio, rate)]
    loopback = Loopback(bundle, engine)
    if sys.stdout.isatty():
        view = LiveView(lambda: list(loopback.heard.health.values()))
        loopback.subscriber = view.take
        with view.showing():
            heard = loopback.play(*streams, rate, SHOW_S)
    else:
        heard = loopback.play(*streams, rate)

    surroundings = surroundings_of(sea, 0, AIS_S)
    (results, findings), scores = _locate(surroundings, truth, heard.of(Pulse)), SeaScores()
    scores.add(sea, truth, results["emitter"], findings)
    emitters, contacts = last_words(findings)
    _show_radars(sea, truth.pulses, results, emitters)
    _show_contacts(sea, contacts, scores)
    _show_stranger(stranger, heard.of(AcousticPassage)[:1], heard.of(Ship)[:RAIN_S])
    labels = np.reshape([window.label for window in heard.of(Ship)[RAIN_S:]], (SHIPS, WINDOWS_EACH))
    _show_ships([(ship.label, passage) for ship, passage in ships], labels)
    say()
    show_timings("Latency, last byte to result", heard.timings)
    say(f"On the {engine} engine, with vector path {heard.vector_path}.", "bold")
    _tell_story(_visits(sea, surroundings, findings, heard.of(AcousticPassage)[:1]))


def _sea(rng: np.random.Generator) -> RadarSea:
    """Two ships with radars, and five more. The nearer radar is solid-state, and its ship has no AIS."""
    north_deg, bodies = rng.uniform(0, 360), []
    for number, (range_m, bearing_deg) in enumerate(BODIES):
        place = position(range_m * rng.uniform(0.9, 1.1), north_deg + bearing_deg + rng.uniform(-8, 8))
        velocity = position(rng.uniform(5, 8), rng.uniform(0, 360))
        bodies.append(Body(complex(place), complex(velocity), mmsi=FIRST_MMSI + number, rcs_dbsm=38))
    # It comes straight for the buoy, as one that deserves an alarm would.
    bodies[1] = replace(bodies[1], mmsi=None, velocity=-7 * bodies[1].position / abs(bodies[1].position))
    scanners = [Scanner(rng.uniform(1.3, 1.7), rng.uniform(0, 360), wobble_deg=0.2, yaw_deg=0.5) for _ in range(2)]
    radars = [
        MarineRadar(0, 9410, 12_000, (RangeScale(intervals_us=(1000,), jitter=0.02),), scanners[0]),
        MarineRadar(1, 9300, 200, (RangeScale(FRAME, (1400,)),), scanners[1]),
    ]
    return RadarSea(radars, bodies, RECEIVER)


def _locate(surroundings: Surroundings, truth: SeaPulses, found: list[Pulse]) -> tuple[Array, list[Finding]]:
    """As `skerry locate` would with a log, since a ship is dark only after minutes of AIS."""
    results = np.array([(pulse.emitter, pulse.direct, pulse.p_direct) for pulse in found], SORTED)
    locator = Locator(surroundings.at)
    return results, locator.process(truth.unlabelled(), results) + locator.finish()


def _visits(
    sea: RadarSea, surroundings: Surroundings, findings: list[Finding], passages: list[AcousticPassage]
) -> list[Visit]:
    """As `skerry vessels` would join them."""
    for body, name in zip(sea.bodies, NAMES, strict=True):
        if body.mmsi:
            surroundings.tell(AisStatic(body.mmsi, name), 0)
    ships = [
        dated(s, _utc_s, _utc_s(time_s)) for time_s in range(0, RAIN_S + 1, 60) for s in surroundings.ships(time_s)
    ]
    matched = [structs.replace(p, **match_passage(HeardPassage.of(p, float), surroundings).fields) for p in passages]
    seen = [dated(found, _utc_s) for found in findings]
    return joined([ships, seen, [dated(passage, _utc_s) for passage in matched]])


def _utc_s(time_s: float) -> float:
    return NOON_S + time_s


def _tell_story(visits: list[Visit]) -> None:
    say()
    say("Which vessels were here? All of the above, and AIS, as one row for each:")
    console().print(visit_table(visits))
    dark = [visit for visit in visits if visit.dark]
    for visit in dark:
        if visit.range_m is None:
            story = f"A stranger is heard through the rain, closest at {(visit.closest_utc or '')[11:19]}"
        else:
            sign = "its own radar" if "radar" in visit.seen_by else "its echo"
            story = f"A ship {visit.range_m / 1000:.1f} km off, on {visit.bearing_deg:03.0f}, is given away by {sign}"
        say(f"{visit.first_utc[11:19]}  {story}. Nothing in AIS fits: it is {visit.alias}.")
    say(f"Vessels: {len(visits)} rows for {len(BODIES) + 1} simulated ships, and {len(dark)} dark of 2.", "bold")


def _show_radars(sea: RadarSea, truth: Pulses, results: Array, emitters: list[Emitter]) -> None:
    rows = []
    for emitter in emitters:
        own = results["emitter"] == emitter.emitter
        radar = sea.radars[int(np.bincount(truth["emitter"][own]).argmax())]
        kind = "solid-state" if len(radar.scales[0].frame) > 1 else "magnetron"
        figures = emitter.range_m, emitter.rf_mhz, emitter.pri_us, emitter.scan_s and 60 / emitter.scan_s
        right = f"{np.mean(results['direct'][own] == truth['direct'][own]):.1%}"
        rows.append((emitter.emitter, kind, emitter.mmsi or "", *(f"{x:.0f}" if x else "" for x in figures), right))
    say()
    show_table(("Radar", "Kind", "MMSI", "Range, m", "MHz", "PRI, us", "rpm", "Right path"), rows, text_columns=3)
    score = macro_f1(truth["direct"], results["direct"])
    say(f"Pulses: macro-F1 {score:.3f} on {len(truth)} simulated pulses.", "bold")


def _show_contacts(sea: RadarSea, contacts: list[Contact], scores: SeaScores) -> None:
    rows = [
        (
            c.contact,
            c.mmsi or ("NO AIS" if c.dark else ""),
            *(f"{x:.0f}" for x in (c.east_m, c.north_m, c.major_m, np.abs(offsets_m(sea, c)).min())),
            c.speed_kn or "",
        )
        for c in contacts
        if c.east_m is not None
    ]
    say()
    show_table(("Contact", "MMSI", "East, m", "North, m", "95% within, m", "Error, m", "Knots"), rows, text_columns=2)
    say(
        f"Contacts: {sum(scores.found)} of {len(scores.found)} simulated ships placed, and {sum(scores.false)} false. "
        f"Dark ships: {sum(scores.flagged)} of 1 found, and {len(scores.false_dark)} false.",
        "bold",
    )


def _show_stranger(stranger: sounds.Pass, passages: list[AcousticPassage], windows: list[Ship]) -> None:
    say()
    say(f"{RAIN_S} s of rain, with a ship that the model has never heard (# where a vessel is heard):")
    say("".join("#" if window.vessel else "." for window in windows[::2]))
    if not (any(window.vessel for window in windows) and passages):
        say("Stranger: missed.", "bold")
        return
    (heard,), shaft_hz = passages, stranger.ship.shaft_hz * stranger.speed
    truths = stranger.closest_s, stranger.closest_m / stranger.m_per_s, shaft_hz, shaft_hz * stranger.ship.blades
    found = heard.closest_s, heard.half_width_s, heard.shaft_hz, heard.blade_hz
    rows = [(name, *(f"{x:.1f}" if x else "" for x in row)) for name, row in [("Heard", found), ("Truth", truths)]]
    show_table(("", "Closest, s", "Half width, s", "Shaft, Hz", "Blades, Hz"), rows)
    error_s = abs((heard.closest_s or 0) - stranger.closest_s)
    say(f"Stranger: heard as {heard.label}, and timed within {error_s:.1f} s.", "bold")


def _show_ships(ships: list[tuple[str, Passage]], labels: Array) -> None:
    rows, right = [], 0
    for (truth, passage), found in zip(ships, labels, strict=True):
        votes = Counter(found.tolist())
        doing = f"{'passing' if passage.speed else 'at anchor'}, {passage.closest_m:.0f} m"
        rows.append((truth, doing, votes.most_common(1)[0][0], f"{votes[truth]}/{len(found)}"))
        right += votes[truth]
    say()
    show_table(("Ship", "Doing", "Heard as", "Right"), rows, text_columns=3)
    say(f"Ships: accuracy {right / labels.size:.0%} on {labels.size} simulated windows, in fair conditions.", "bold")

"""Runs of labelled pulses to train on, from simulation or from a table. A run is one emitter, in time order."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from skerry.edge.radar.sorter import number_emitters
from skerry.firmware_bridge import SkerryError, read_pulses
from skerry.firmware_bridge.files import FilePath
from skerry.firmware_bridge.tables.text import csv_files
from skerry.kernels.arrays import NO_EMITTER, Pulses
from skerry.kernels.radar.features import FEATURES, FRAME_FEATURES, FrameFeatures
from skerry.training.radar.envelope import (
    late_errors,
    late_scene,
    random_errors,
    random_radar,
    random_scene,
    training_errors,
)
from skerry.training.radar.marine import KINDS, random_sea
from skerry.training.radar.scenes import CLEAN, WORST, Errors, degrade, in_time_order, simulate
from skerry.training.radar.sea import simulate_sea

Tables: TypeAlias = FilePath | Sequence[FilePath]  # Or folders of them.

RUN = 2048  # Pulses.
SEA_SHARE, LATE_SHARE = 0.27, 0.13  # Of the simulated runs that are trained on. The rest are from the envelope.
SEA_S = 6  # Two or three turns of an antenna.
RECENT_SEAS, REUSED_SHARE = 256, 0.75  # A sea takes fifteen times as long to simulate as any other run.
# No training sea is of all the kinds in one of these, so they show how the model does on what it has never met.
SET_ASIDE = (("coast",), ("solid-state", "sisters"), ("hopping", "long-hulls"), ("one-carrier", "range-scales"))
MOST_OVERRULED = 0.01  # Of a table's echoes.
FEWEST_OF_A_CLASS = 10  # In each part of a table.


@dataclass(frozen=True)
class PulseData:
    description: str
    draw: Callable[[Generator], Pulses]  # A new training run at each call.
    runs_an_epoch: int
    validation: list[Pulses]  # Decides when to stop.
    tests: dict[str, list[Pulses]]  # Seen only by the finished model.
    features: tuple[str, ...] = FRAME_FEATURES  # For a model that streams.


def simulated_runs(count: int, rng: Generator, errors: Callable[[Generator], Errors] = random_errors) -> list[Pulses]:
    return [simulate(random_scene(rng, errors(rng)), RUN, rng) for _ in range(count)]


def sea_run(rng: Generator) -> Pulses:
    """One emitter of a sea of up to three kinds, as the box sorts it, mistakes and all."""
    while True:
        kinds = {*rng.choice(list(KINDS), rng.integers(1, 4))}
        kinds |= {kind for kind in ("no-bearings", "main-beam", "one-carrier") if rng.random() < 0.2}  # The hardest.
        if any(kinds.issuperset(aside) for aside in SET_ASIDE):
            continue
        seconds = SEA_S * (4 if "main-beam" in kinds else 1)
        heard = simulate_sea(random_sea(rng, *kinds, seconds=seconds), seconds, rng)
        if len(heard.pulses):
            emitter = number_emitters(heard.unlabelled())["emitter"]
            run = heard.pulses.compress(emitter == rng.choice(emitter))
            run["emitter"] = 0
            return run


def reusing(draw: Callable[[Generator], Pulses]) -> Callable[[Generator], Pulses]:
    """Mostly gives a recent run again. Each use takes another part of it, and augments it afresh."""
    recent: deque[Pulses] = deque(maxlen=RECENT_SEAS)

    def draw_or_reuse(rng: Generator) -> Pulses:
        if len(recent) == RECENT_SEAS and rng.random() < REUSED_SHARE:
            return recent[rng.integers(RECENT_SEAS)]
        recent.append(draw(rng))
        return recent[-1]

    return draw_or_reuse


def training_run(rng: Generator, sea: Callable[[Generator], Pulses] = sea_run) -> Pulses:
    kind = rng.random()
    return sea(rng) if kind < SEA_SHARE else late_run(rng) if kind < SEA_SHARE + LATE_SHARE else envelope_run(rng)


def late_run(rng: Generator) -> Pulses:
    """A radar with late echoes. Halfway, it and its scatterers change all at once."""
    radar, errors, told = random_radar(rng), late_errors(rng), rng.random() < 0.5
    radar = replace(radar, antenna=radar.antenna if rng.random() < 0.3 else None)
    if rng.random() < 0.5:
        radar = replace(radar, intervals_us=radar.intervals_us[:1], jitter=0)
    halves: list[Pulses] = []
    for _ in range(2):
        half = simulate(late_scene(rng, radar, errors), RUN // 2, rng)
        half["toa_ns"] += halves[0]["toa_ns"][-1] if halves else 0
        half["pri_us"] = told * np.mean(radar.intervals_us)
        halves.append(half)
        longer = rng.uniform(0.8, 1.25)
        radar = replace(
            radar,
            range_m=radar.range_m * 3 ** rng.uniform(-1, 1),
            bearing_deg=radar.bearing_deg + rng.normal(0, 5),
            intervals_us=tuple(longer * interval_us for interval_us in radar.intervals_us),
            rf_mhz=radar.rf_mhz + rng.normal(0, 20),
            pw_us=radar.pw_us * 3 ** rng.uniform(-1, 1),
        )
    return np.concatenate(halves)


def envelope_run(rng: Generator) -> Pulses:
    scene = random_scene(rng, training_errors(rng))
    run = simulate(scene, RUN, rng)
    if rng.random() < 0.15:  # Some receivers report a PRI, and not always a good one.
        run["pri_us"] = np.mean(scene.radar.intervals_us) * (1 + rng.choice([0, 0.05]) * rng.normal(size=RUN))
    return run


def simulated_data(rng: Generator) -> PulseData:
    tests = {"clean": simulated_runs(300, rng, lambda _: CLEAN), "envelope": simulated_runs(1000, rng)}
    tests["seas"] = [sea_run(rng) for _ in range(100)]
    draw = partial(training_run, sea=reusing(sea_run))
    return PulseData("simulated scenes", draw, 1024, [training_run(rng) for _ in range(256)], tests)


def listed(tables: Tables) -> Sequence[FilePath]:
    return [tables] if isinstance(tables, str | PathLike) else tables


def named(tables: Sequence[FilePath]) -> str:
    """For a message."""
    return str(tables[0]) if len(tables) == 1 else "the data"


def read_runs(sources: Sequence[FilePath], columns: Sequence[str], labelled: bool) -> list[Pulses]:
    """Each emitter of each table, found as a box would if the table does not say. Stray pulses are left out.

    If the tables must be `labelled`, those in a folder that have no labels yet are passed over.
    """
    runs: list[Pulses] = []
    for source in map(Path, sources):
        inside = [path for path in csv_files(source) if path.name != "manifest.csv"]
        before = len(runs)
        for path in inside if source.is_dir() else [source]:
            pulses = read_pulses(path, columns)
            unlabelled = pulses["direct"] < 0
            if labelled and unlabelled.all() and source.is_dir():
                continue
            if labelled and unlabelled.any():
                raise SkerryError(f"{path} needs a `direct` column, with 1 or 0 in every row")
            pulses = number_emitters(pulses)
            order = np.lexsort((pulses["toa_ns"], pulses["emitter"]))
            ordered = pulses.take(order[pulses["emitter"][order] != NO_EMITTER])
            runs += np.split(ordered, np.flatnonzero(np.diff(ordered["emitter"])) + 1)
        if len(runs) == before:
            raise SkerryError(f"{source} holds no pulse table{' with its `direct` column filled in' * labelled}")
    return runs


def cut_in_time(runs: Sequence[Pulses], *percents: int) -> list[list[Pulses]]:
    """Cut each run at the same shares of its length, and gather the first parts, the second parts and so on."""
    parts = [np.split(run, [len(run) * percent // 100 for percent in percents]) for run in runs]
    return [[part[i] for part in parts if len(part[i])] for i in range(len(percents) + 1)]


def count_classes(runs: Sequence[Pulses]) -> tuple[int, int]:
    """Direct and scattered."""
    direct, scattered = (sum(np.count_nonzero(run["direct"] == label) for run in runs) for label in (1, 0))
    return int(direct), int(scattered)


def split_table(runs: Sequence[Pulses], name: str) -> list[list[Pulses]]:
    """Split each run in time: 70% to learn from, 15% to decide when to stop, and 15% to score."""
    parts = cut_in_time(runs, 70, 85)
    for which, part in zip(("first 70%", "next 15%", "last 15%"), parts, strict=True):
        direct, scattered = count_classes(part)
        if min(direct, scattered) < FEWEST_OF_A_CLASS:
            raise SkerryError(
                f"{name} has too few pulses of a class: its {which} holds {direct} direct and {scattered} "
                f"scattered, and needs {FEWEST_OF_A_CLASS} of each"
            )
    return parts


def table_data(runs: Sequence[Pulses], name: str) -> PulseData:
    training, validation, test = split_table(runs, name)
    runs_an_epoch = int(np.clip(sum(map(len, training)) // RUN, 64, 1024))
    description = f"{sum(map(len, runs))} labelled pulses"
    # With FRAME_FEATURES the network has no say on expected pulses, so they suit only labels that call those direct.
    expected = np.concatenate([np.delete(run["direct"], FrameFeatures().process(run)[3]) for run in training])
    features = FEATURES if np.sum(expected == 0) > MOST_OVERRULED * count_classes(training)[1] else FRAME_FEATURES
    validation = spaced(validation, RUN, 256)
    return PulseData(description, drawing(training), runs_an_epoch, validation, {"held out": test}, features)


def drawing(runs: Sequence[Pulses]) -> Callable[[Generator], Pulses]:
    """Draws pieces of the runs, and gives half of them a little more error."""
    ends = np.cumsum([len(run) for run in runs])

    def draw(rng: Generator) -> Pulses:
        run = runs[np.searchsorted(ends, rng.integers(ends[-1]), side="right")]
        first = rng.integers(max(len(run) - RUN, len(run) // 4) + 1)
        errors = WORST.scaled(0.3 * rng.random(6) ** 2) if rng.random() < 0.5 else CLEAN
        return in_time_order(degrade(run[first : first + RUN], errors, rng))

    return draw


def spaced(runs: Sequence[Pulses], length: int, most: int) -> list[Pulses]:
    """Pieces from all through the runs."""
    pieces = [run[first : first + length] for run in runs for first in range(0, len(run), length)]
    return pieces[:: len(pieces) // most + 1]


def augment(run: Pulses, rng: Generator) -> Pulses:
    """Vary a run as receivers and radars do, in ways that keep its labels true."""
    run = run.copy()
    if len(run) < 2:
        return run
    stretch = rng.uniform(0.9, 1.1)
    run["toa_ns"] = np.rint((run["toa_ns"] - run["toa_ns"][0]) * stretch)
    run["pri_us"] *= stretch
    if rng.random() < 0.15:  # Stretches of silence.
        pauses_ns = np.exp(rng.uniform(np.log(2e6), np.log(3e9), len(run))) * (rng.random(len(run)) < 0.005)
        run["toa_ns"] += np.cumsum(pauses_ns * (run["direct"] == 1)).astype(np.int64)
    if rng.random() < 0.15:  # A coarse receiver.
        run["toa_ns"] -= run["toa_ns"] % rng.choice([25, 100, 1000])
        run["pa_dbm"] = np.rint(run["pa_dbm"])
        run["doa_deg"] = np.rint(run["doa_deg"])
    if rng.random() < 0.15:  # The receiver swings, or the radar moves.
        run["doa_deg"] += rng.normal(0, 8) * run["toa_ns"] / max(run["toa_ns"][-1], 1e9)
    return run

"""Runs of labelled pulses to train on, from simulation or from a table. A run is one emitter, in time order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from skerry.firmware_bridge import SkerryError, read_pulses
from skerry.firmware_bridge.files import FilePath
from skerry.kernels.arrays import Pulses
from skerry.training.radar.envelope import random_errors, random_scene, training_errors
from skerry.training.radar.scenes import CLEAN, WORST, Errors, degrade, in_time_order, simulate

RUN = 2048  # Pulses.
FEWEST_OF_A_CLASS = 10  # In each part of a table.


@dataclass(frozen=True)
class PulseData:
    description: str
    draw: Callable[[Generator], Pulses]  # A new training run at each call.
    runs_an_epoch: int
    validation: list[Pulses]  # Decides when to stop.
    tests: dict[str, list[Pulses]]  # Seen only by the finished model.


def simulated_runs(count: int, rng: Generator, errors: Callable[[Generator], Errors] = random_errors) -> list[Pulses]:
    return [simulate(random_scene(rng, errors(rng)), RUN, rng) for _ in range(count)]


def simulated_data(rng: Generator) -> PulseData:
    def draw(rng: Generator) -> Pulses:
        scene = random_scene(rng, training_errors(rng))
        run = simulate(scene, RUN, rng)
        if rng.random() < 0.15:  # Some receivers report a PRI, and not always a good one.
            run["pri_us"] = np.mean(scene.radar.intervals_us) * (1 + rng.choice([0, 0.05]) * rng.normal(size=RUN))
        return run

    tests = {"clean": simulated_runs(300, rng, lambda _: CLEAN), "envelope": simulated_runs(1000, rng)}
    return PulseData("simulated scenes", draw, 1024, simulated_runs(256, rng, training_errors), tests)


def labelled_runs(sources: Sequence[FilePath]) -> list[Pulses]:
    """Each emitter of each table. In a folder, tables with no labels yet are passed over."""
    runs: list[Pulses] = []
    for source in map(Path, sources):
        inside = [path for path in sorted(source.rglob("*")) if path.suffix.lower() == ".csv"]
        before = len(runs)
        for path in [path for path in inside if path.name != "manifest.csv"] if source.is_dir() else [source]:
            pulses = read_pulses(path)
            unlabelled = pulses["direct"] < 0
            if unlabelled.all() and source.is_dir():
                continue
            if unlabelled.any():
                raise SkerryError(f"{path} needs a `direct` column, with 1 or 0 in every row")
            ordered = pulses.take(np.lexsort((pulses["toa_ns"], pulses["emitter"])))
            runs += np.split(ordered, np.flatnonzero(np.diff(ordered["emitter"])) + 1)
        if len(runs) == before:
            raise SkerryError(f"{source} holds no pulse table with its `direct` column filled in")
    return runs


def table_data(emitters: list[Pulses], name: str) -> PulseData:
    """Split each run in time: 70% to learn from, 15% to decide when to stop, and 15% to score."""
    parts = [np.split(run, [len(run) * 70 // 100, len(run) * 85 // 100]) for run in emitters]
    training, validation, test = ([run for run in runs if len(run)] for runs in zip(*parts, strict=True))
    for part, runs in [("first 70%", training), ("next 15%", validation), ("last 15%", test)]:
        direct = sum(int(run["direct"].sum()) for run in runs)
        scattered = sum(map(len, runs)) - direct
        if min(direct, scattered) < FEWEST_OF_A_CLASS:
            raise SkerryError(
                f"{name} has too few pulses of a class: its {part} holds {direct} direct and {scattered} "
                f"scattered, and needs {FEWEST_OF_A_CLASS} of each"
            )
    ends = np.cumsum([len(run) for run in training])

    def draw(rng: Generator) -> Pulses:
        run = training[np.searchsorted(ends, rng.integers(ends[-1]), side="right")]
        first = rng.integers(max(len(run) - RUN, len(run) // 4) + 1)
        errors = WORST.scaled(0.3 * rng.random(6) ** 2) if rng.random() < 0.5 else CLEAN
        return in_time_order(degrade(run[first : first + RUN], errors, rng))

    pieces = [run[first : first + RUN] for run in validation for first in range(0, len(run), RUN)]
    runs_an_epoch = int(np.clip(ends[-1] // RUN, 64, 1024))
    spaced = pieces[:: len(pieces) // 256 + 1]
    return PulseData(f"{sum(map(len, emitters))} labelled pulses", draw, runs_an_epoch, spaced, {"held out": test})


def augment(run: Pulses, rng: Generator) -> Pulses:
    """Vary a run as receivers and radars do, in ways that keep its labels true."""
    run = run.copy()
    if len(run) < 2:
        return run
    stretch = rng.uniform(0.9, 1.1)
    run["toa_ns"] = np.rint((run["toa_ns"] - run["toa_ns"][0]) * stretch)
    run["pri_us"] *= stretch
    if rng.random() < 0.15:  # Spells of silence.
        pauses_ns = np.exp(rng.uniform(np.log(2e6), np.log(3e9), len(run))) * (rng.random(len(run)) < 0.005)
        run["toa_ns"] += np.cumsum(pauses_ns * (run["direct"] == 1)).astype(np.int64)
    if rng.random() < 0.15:  # A coarse receiver.
        run["toa_ns"] -= run["toa_ns"] % rng.choice([25, 100, 1000])
        run["pa_dbm"] = np.rint(run["pa_dbm"])
        run["doa_deg"] = np.rint(run["doa_deg"])
    if rng.random() < 0.15:  # The receiver swings, or the radar moves.
        run["doa_deg"] += rng.normal(0, 8) * run["toa_ns"] / max(run["toa_ns"][-1], 1e9)
    return run

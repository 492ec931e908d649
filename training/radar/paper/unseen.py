"""Emitters that neither the paper's network nor the shipped one was trained on."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from skerry.kernels.arrays import Pulses
from skerry.training.radar.data import RUN, simulated_runs
from skerry.training.radar.envelope import random_errors, random_scene
from skerry.training.radar.paper.dataset import paper_pulses
from skerry.training.radar.scenes import simulate


def unseen_emitters(count: int, rng: Generator) -> dict[str, list[Pulses]]:
    """`count` runs of each kind."""
    return {
        "the paper's radar, at other bearings": [_turned(paper_pulses(rng, RUN), rng) for _ in range(count)],
        "new radars inside the envelope": simulated_runs(count, rng),
        "agile C-band radars, outside it": [_agile(rng) for _ in range(count)],
    }


def _turned(run: Pulses, rng: Generator) -> Pulses:
    run["doa_deg"] = (run["doa_deg"] + rng.uniform(0, 360)) % 360
    return run


def _agile(rng: Generator) -> Pulses:
    """A PRI that slides up from 4 ms or more, and a new frequency for each transmission."""
    scene = random_scene(rng, random_errors(rng))
    sliding_us = rng.uniform(4000, 8000) * np.linspace(1, rng.uniform(1.2, 2), 16)
    radar = replace(scene.radar, intervals_us=tuple(sliding_us), jitter=0, rf_mhz=5600)
    floor_dbm = scene.sensitivity_dbm + radar.direct_dbm - scene.radar.direct_dbm
    run = simulate(replace(scene, radar=radar, sensitivity_dbm=floor_dbm), RUN, rng)
    # Every echo is in within 3.2 ms, so a longer wait since a burst began means a new transmission.
    hops_mhz, began_ns = rng.uniform(-150, 150, RUN), -np.inf
    for i, toa_ns in enumerate(run["toa_ns"]):
        if run["direct"][i] or toa_ns - began_ns > 3.5e6:
            began_ns, hop_mhz = toa_ns, hops_mhz[i]
        run["rf_mhz"][i] += hop_mhz
    return run

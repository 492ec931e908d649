from collections import Counter

import click
import numpy as np

from skerry.edge import load_bundle
from skerry.edge.engines import Engine
from skerry.edge.latency import sensor_rate
from skerry.firmware_bridge.playback import audio_frames, pulse_frames
from skerry.kernels.arrays import Array, Pulses
from skerry.tools import rig
from skerry.tools.commands import options
from skerry.tools.display import say, show_table, show_timings
from skerry.training.radar.envelope import random_errors, random_scene
from skerry.training.radar.scenes import Scene, in_time_order, simulate
from skerry.training.scores import macro_f1
from skerry.training.sonar.fleet import FLEET, Passage, random_passage, simulate_ship

RADARS, PULSES_EACH = 5, 4000
SHIPS, WINDOWS_EACH = 6, 5


@click.command()
@options.bundle
@options.engine
@options.seed
def demo(bundle: str | None, engine: Engine, seed: int) -> None:
    """Play simulated sensors into the real service, and score it.

    \b
    Example:
      skerry demo --seed 7
    """
    lofar = load_bundle(bundle).sonar.card.lofar
    rate, seconds = sensor_rate(lofar, 16000), WINDOWS_EACH * lofar.window_s
    rng = np.random.default_rng([seed, 1])  # The second number keeps clear of the seeds used in training.
    say("Playing a simulated radar receiver and hydrophone into `skerry run`, over two pseudo-terminals.")

    scenes, runs = zip(*(_scene_with_echoes(rng) for _ in range(RADARS)), strict=True)
    pulses = np.concatenate(runs)
    pulses["emitter"] = np.repeat(np.arange(1, RADARS + 1), PULSES_EACH)
    pulses = in_time_order(pulses)
    ships = [(FLEET[i], random_passage(rng, seconds)) for i in rng.choice(len(FLEET), SHIPS, replace=False)]
    audio = [simulate_ship(ship, passage, seconds, rate, rng) for ship, passage in ships]
    heard = rig.play(list(pulse_frames(pulses)), list(audio_frames(audio, rate)), rate, bundle, engine)

    _show_radars(scenes, pulses, np.array([pulse.direct for pulse in heard.pulses]))
    labels = np.reshape([window.label for window in heard.ships], (SHIPS, WINDOWS_EACH))
    _show_ships([(ship.label, passage) for ship, passage in ships], labels)
    say()
    show_timings("Latency, last byte to result", heard.timings)
    say(f"On the {engine} engine, with vector path {heard.vector_path}.", "bold")


def _scene_with_echoes(rng: np.random.Generator) -> tuple[Scene, Pulses]:
    while True:
        scene = random_scene(rng, random_errors(rng))
        run = simulate(scene, PULSES_EACH, rng)
        if run["direct"].mean() < 0.8:
            return scene, run


def _show_radars(scenes: tuple[Scene, ...], pulses: Pulses, direct: Array) -> None:
    rows = []
    for number, scene in enumerate(scenes, 1):
        own, antenna = pulses["emitter"] == number, scene.radar.antenna
        rows.append(
            (
                number,
                f"{antenna.rpm:.0f} rpm" if antenna and antenna.rpm else "staring",
                f"{np.mean(scene.radar.intervals_us):.0f}",
                f"{scene.errors.loss:.0%}",
                direct[own].sum(),
                own.sum() - direct[own].sum(),
                f"{np.mean(direct[own] == pulses['direct'][own]):.1%}",
            )
        )
    say()
    show_table(("Radar", "Antenna", "PRI, us", "Lost", "Direct", "Echoes", "Right"), rows, text_columns=2)
    say(
        f"Pulses: macro-F1 {macro_f1(pulses['direct'], direct):.3f} on {len(pulses)} simulated pulses.",
        "bold",
    )


def _show_ships(ships: list[tuple[str, Passage]], labels: Array) -> None:
    rows, right = [], 0
    for (truth, passage), found in zip(ships, labels, strict=True):
        votes = Counter(found.tolist())
        doing = f"{'passing' if passage.speed else 'at anchor'}, {passage.closest_m:.0f} m"
        rows.append((truth, doing, votes.most_common(1)[0][0], f"{votes[truth]}/{len(found)}"))
        right += votes[truth]
    say()
    show_table(("Ship", "Doing", "Heard as", "Right"), rows, text_columns=3)
    say(f"Ships: accuracy {right / labels.size:.0%} on {labels.size} simulated windows.", "bold")

import platform

import click
import msgspec
import numpy as np

from skerry.edge import load_bundle
from skerry.edge.engines import Engine
from skerry.edge.latency import missed_budgets, sensor_rate, time_stages
from skerry.edge.self_test import run_test_vectors
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.playback import FRAME_PULSES, audio_frames, pulse_frames
from skerry.tools import rig
from skerry.tools.commands import options
from skerry.tools.display import say, show_timings
from skerry.training.radar.envelope import random_errors, random_scene
from skerry.training.radar.scenes import simulate
from skerry.training.sonar.fleet import FLEET, Passage, simulate_ship


@click.command()
@options.bundle
@options.engine
@click.option("--frames", type=click.IntRange(5, 5000), default=1000, help="To time; and a fifth as many windows.")
@options.budgets
@options.as_json
def bench(
    bundle: str | None,
    engine: Engine,
    frames: int,
    pulse_budget_ms: float | None,
    audio_budget_ms: float | None,
    as_json: bool,
) -> None:
    """Measure latency on this machine, and fail if a budget is missed.

    Times each stage, and then the real service over pseudo-terminals, with frames of 200 pulses.

    \b
    Example:
      skerry bench --bundle harbour.skerry
    """
    models = load_bundle(bundle)
    run_test_vectors(models)
    stages = time_stages(models, engine, frames)
    rate = sensor_rate(models.sonar.card.lofar)
    heard = _play(frames, rate, models.sonar.card.lofar.window_s, bundle, engine)
    budget = options.budget_of(models, pulse_budget_ms, audio_budget_ms)
    missed = missed_budgets(heard.timings, budget)
    if as_json:
        about = {"bundle": models.id, "engine": engine, "machine": platform.machine(), "audio_rate_hz": rate}
        service = {"vector_path": heard.vector_path, "memory_mib": heard.memory_mib, "start_s": heard.start_s}
        times = {"stages": stages, "end_to_end": heard.timings, "budget": budget, "missed": missed}
        click.echo(msgspec.json.encode(about | service | times))
    else:
        say(
            f"Bundle {models.id} on {platform.machine()}: {engine} engine, vector path {heard.vector_path}",
            "bold",
        )
        say(f"Frames of {FRAME_PULSES} pulses, and audio at {rate} Hz")
        show_timings("Stage", stages)
        say()
        show_timings("Last byte to result", heard.timings)
        say(f"The service started in {heard.start_s:.2f} s, and its peak memory was {heard.memory_mib or '?'} MiB.")
        if not missed:
            say(f"Within the p99 budgets of {budget.pulse_frame_ms:g} and {budget.audio_window_ms:g} ms.", "green")
    if missed:
        raise SkerryError("; ".join(missed))


def _play(frames: int, rate: int, window_s: float, bundle: str | None, engine: Engine) -> rig.Heard:
    rng = np.random.default_rng(0)
    pulses = simulate(random_scene(rng, random_errors(rng)), frames * FRAME_PULSES, rng)
    pulses["toa_ns"] //= 40  # A busy receiver, so that every frame is full.
    sound = simulate_ship(FLEET[0], Passage(), window_s, rate, rng)
    window = np.asarray(np.rint(32768 * sound) / 32768, np.float32)  # As a 16-bit converter gives it.
    audio = audio_frames([window] * (frames // 5), rate)
    return rig.play(list(pulse_frames(pulses)), list(audio), rate, bundle, engine)

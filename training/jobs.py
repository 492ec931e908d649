"""Whole training jobs: data in, a bundle out. Retraining one model carries the other over."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from skerry.edge.bundle import Budget, Bundle, BundleSource, PulseModel, SonarModel, load_bundle
from skerry.edge.engines import import_extra
from skerry.edge.lofar import LofarSettings
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.files import FilePath
from skerry.training.progress import Progress, silent
from skerry.training.pulse_data import labelled_runs, simulated_data, table_data
from skerry.training.recordings import Clip, find_clips, simulated_clips
from skerry.training.sonar_data import sonar_data

UNITS = 32
EPOCHS = 50
USUAL_RATE_HZ = 8000  # Keeps the band up to 3.2 kHz, where ships' tonals lie.
RATES_HZ = range(1000, 96001)


def train_pulses(
    tables: FilePath | Sequence[FilePath] = (),
    bundle: BundleSource = None,
    *,
    units: int = UNITS,
    epochs: int = EPOCHS,
    seed: int = 0,
    progress: Progress = silent,
) -> Bundle:
    """Train the pulse model on tables with a `direct` column, or folders of them, or else on simulated scenes."""
    tables = [tables] if isinstance(tables, str | PathLike) else tables
    return replace(load_bundle(bundle), pulses=_pulse_model(tables, units, epochs, seed, progress))


def train_sonar(
    source: FilePath,
    bundle: BundleSource = None,
    *,
    rate_hz: int | None = None,
    decimate: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Bundle:
    """Train the sonar model on a manifest, or on a folder that holds a folder for each label.

    The model listens at `rate_hz`, or at the lowest rate among the recordings divided by `decimate`.
    With neither it listens at 8 kHz, or at that lowest rate if it is less.
    """
    base, clips = load_bundle(bundle), find_clips(source)
    lowest_hz = min((clip.sample_rate for clip in clips), default=USUAL_RATE_HZ)
    if rate_hz and decimate:
        raise SkerryError("give a rate or a decimation factor, not both")
    rate_hz = rate_hz or (lowest_hz // decimate if decimate else min(lowest_hz, USUAL_RATE_HZ))
    if rate_hz not in RATES_HZ:
        raise SkerryError(f"a model listens at {RATES_HZ[0]} to {RATES_HZ[-1]} Hz, not at {rate_hz} Hz")
    about = f"{len({clip.recording for clip in clips})} recordings"
    return replace(base, sonar=_sonar_model(clips, rate_hz, about, seed, progress))


def train_simulated(*, epochs: int = EPOCHS, seed: int = 0, progress: Progress = silent) -> Bundle:
    """Train both models from simulation alone. With the defaults, this makes the shipped bundle."""
    clips = simulated_clips(np.random.default_rng(seed))
    sonar = _sonar_model(clips, USUAL_RATE_HZ, "a simulated fleet", seed, progress)
    return Bundle(_pulse_model((), UNITS, epochs, seed, progress), sonar, Budget())


def _pulse_model(tables: Sequence[FilePath], units: int, epochs: int, seed: int, progress: Progress) -> PulseModel:
    rng = np.random.default_rng(seed)
    data = table_data(labelled_runs(tables), ", ".join(map(str, tables))) if tables else None
    torch, *_ = (import_extra(name, "train") for name in ("torch", "onnx", "onnxruntime"))
    from skerry.training.pulse_export import export_network
    from skerry.training.pulse_training import fit_network

    progress("Training the LSTM", 0, epochs, "")
    data = data or simulated_data(rng)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # A network this small gains nothing from more, and one gives repeatable weights.
    try:
        return export_network(fit_network(data, units, epochs, rng, progress), data, rng)
    finally:
        torch.set_num_threads(threads)


def _sonar_model(clips: Sequence[Clip], rate_hz: int, about: str, seed: int, progress: Progress) -> SonarModel:
    for name in ("xgboost", "treelite"):
        import_extra(name, "train")
    from skerry.training.sonar_training import fit_sonar

    settings = LofarSettings.for_rate(rate_hz)
    data = sonar_data(clips, settings, np.random.default_rng(seed), progress)
    return fit_sonar(data, settings, about, seed, progress)

"""The whole job of training a pulse model: data in, a bundle out. The sonar model is carried over."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from skerry.edge.bundle import Bundle, BundleSource, load_bundle
from skerry.edge.engines import import_extra
from skerry.edge.radar.model import PulseModel
from skerry.firmware_bridge.files import FilePath
from skerry.training.progress import Progress, silent
from skerry.training.radar.data import labelled_runs, simulated_data, table_data

UNITS = 32
EPOCHS = 50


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
    return replace(load_bundle(bundle), pulses=pulse_model(tables, units, epochs, seed, progress))


def pulse_model(tables: Sequence[FilePath], units: int, epochs: int, seed: int, progress: Progress) -> PulseModel:
    rng = np.random.default_rng(seed)
    data = table_data(labelled_runs(tables), ", ".join(map(str, tables))) if tables else None
    torch, *_ = (import_extra(name, "train") for name in ("torch", "onnx", "onnxruntime"))
    from skerry.training.radar.export import export_network
    from skerry.training.radar.fitting import fit_network

    progress("Training the LSTM", 0, epochs, "")
    data = data or simulated_data(rng)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # A network this small gains nothing from more, and one gives repeatable weights.
    try:
        return export_network(fit_network(data, units, epochs, rng, progress), data, rng)
    finally:
        torch.set_num_threads(threads)

"""The whole job of training a sonar model: recordings in, a bundle out. The pulse model is carried over."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skerry.edge.bundle import Bundle, BundleSource, load_bundle
from skerry.edge.engines import import_extra
from skerry.edge.sonar.lofar import LofarSettings
from skerry.edge.sonar.model import SonarModel
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.files import FilePath
from skerry.training.progress import Progress, silent
from skerry.training.sonar.data import sonar_data
from skerry.training.sonar.recordings import Clip, find_clips, simulated_clips

USUAL_RATE_HZ = 8000  # Keeps the band up to 3.2 kHz, where ships' tonals lie.
RATES_HZ = range(1000, 96001)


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


def simulated_sonar_model(seed: int, progress: Progress) -> SonarModel:
    clips = simulated_clips(np.random.default_rng(seed))
    return _sonar_model(clips, USUAL_RATE_HZ, "a simulated fleet", seed, progress)


def _sonar_model(clips: Sequence[Clip], rate_hz: int, about: str, seed: int, progress: Progress) -> SonarModel:
    for name in ("xgboost", "treelite"):
        import_extra(name, "train")
    from skerry.training.sonar.fitting import fit_sonar

    settings = LofarSettings.for_rate(rate_hz)
    data = sonar_data(clips, settings, np.random.default_rng(seed), progress)
    return fit_sonar(data, settings, about, seed, progress)

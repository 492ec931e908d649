"""Skerry's arithmetic. No kernel does I/O, holds the GIL for long, or allocates for each sample.

An object that keeps a stream's state belongs to one thread at a time, and its `Guard` raises in any other.
"""

from skerry.kernels.arrays import PULSE, make_pulses
from skerry.kernels.errors import SkerryError
from skerry.kernels.paths import use_vector_path, vector_path
from skerry.kernels.radar.features import PulseFeatures, PulseWindows
from skerry.kernels.radar.lstm import Lstm
from skerry.kernels.simd.cpu import available_paths
from skerry.kernels.sonar.decimator import Decimator
from skerry.kernels.sonar.forest import Forest
from skerry.kernels.sonar.spectra import tpsw, tpsw_defaults, tpsw_threshold

__all__ = [
    "PULSE",
    "Decimator",
    "Forest",
    "Lstm",
    "PulseFeatures",
    "PulseWindows",
    "SkerryError",
    "available_paths",
    "make_pulses",
    "tpsw",
    "tpsw_defaults",
    "tpsw_threshold",
    "use_vector_path",
    "vector_path",
]

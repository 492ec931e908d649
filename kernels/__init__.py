"""Skerry's arithmetic. No kernel does I/O, holds the GIL while it works, or allocates for each sample.

An object that keeps a stream's state belongs to one thread at a time.
"""

from skerry.kernels.arrays import PULSE, make_pulses
from skerry.kernels.decimator import Decimator
from skerry.kernels.features import PulseFeatures, PulseWindows
from skerry.kernels.forest import Forest
from skerry.kernels.lstm import Lstm
from skerry.kernels.paths import use_vector_path, vector_path
from skerry.kernels.simd.cpu import available_paths
from skerry.kernels.whitening import tpsw, tpsw_defaults, tpsw_threshold

__all__ = [
    "PULSE",
    "Decimator",
    "Forest",
    "Lstm",
    "PulseFeatures",
    "PulseWindows",
    "available_paths",
    "make_pulses",
    "tpsw",
    "tpsw_defaults",
    "tpsw_threshold",
    "use_vector_path",
    "vector_path",
]

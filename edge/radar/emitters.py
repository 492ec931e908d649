"""Emitter numbers for a whole recording."""

import numpy as np

from skerry.kernels.arrays import Pulses
from skerry.kernels.emitters import EmitterTracks
from skerry.kernels.features import check_pulses


def number_emitters(pulses: Pulses) -> Pulses:
    """The pulses in their own order, with `emitter` as the box would fill it in. Strays keep NO_EMITTER."""
    check_pulses(pulses)
    order = np.argsort(pulses["toa_ns"], kind="stable")
    numbered = pulses.copy()
    numbered["emitter"][order] = EmitterTracks().process(pulses.take(order))["emitter"]
    return numbered

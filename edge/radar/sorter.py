"""The pulse pipeline: pulses in, direct or scattered out."""

import numpy as np
from numpy.typing import NDArray

from skerry.edge.bundle.contents import BundleSource, load_bundle
from skerry.edge.engines import Engine
from skerry.edge.radar.classifier import PulseClassifier
from skerry.kernels.arrays import SORTED, Pulses
from skerry.kernels.guard import Guard
from skerry.kernels.radar.emitters import EmitterTracks
from skerry.kernels.radar.features import check_pulses


class PulseSorter:
    """Labels each pulse of a stream, with separate state for each emitter. Pulses with no emitter are given one.

    A result is a record of `emitter`, `direct` and `p_direct`, and results keep the order of their pulses.
    Each call takes its pulses in time order. For a stream in that order, the cuts between calls change nothing.
    """

    def __init__(self, bundle: BundleSource = None, engine: Engine = "kernels") -> None:
        self._guard = Guard(self)
        self._emitters = EmitterTracks()
        self.use(bundle, engine)

    def use(self, bundle: BundleSource, engine: Engine = "kernels") -> None:
        """Go on with another model. Emitters keep their numbers."""
        with self._guard:
            self._classifier = PulseClassifier(load_bundle(bundle, ashore=False).pulses, engine)

    def process(self, pulses: Pulses) -> NDArray[np.void]:
        if not check_pulses(pulses):
            order = np.argsort(pulses["toa_ns"], kind="stable")
            results = np.empty(len(pulses), SORTED)
            results[order] = self.process(pulses.take(order))
            return results
        with self._guard:
            return self._classifier.process(self._emitters.process(pulses))

    def reset(self) -> None:
        """Forget every emitter, as after a sensor's restart."""
        with self._guard:
            self._emitters.reset()
            self._classifier.reset()


def number_emitters(pulses: Pulses) -> Pulses:
    """The pulses in their own order, with `emitter` as the box would fill it in. Strays keep NO_EMITTER."""
    check_pulses(pulses)
    order = np.argsort(pulses["toa_ns"], kind="stable")
    numbered = pulses.copy()
    numbered["emitter"][order] = EmitterTracks().process(pulses.take(order))["emitter"]
    return numbered

"""The audio pipeline: samples in, a name for each window out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.edge.bundle import BundleSource, load_bundle
from skerry.edge.engines import Engine
from skerry.edge.sonar.classifier import make_forest
from skerry.edge.sonar.lofar import describe, spectrum
from skerry.edge.sonar.model import UNKNOWN
from skerry.edge.sonar.windows import AudioWindows
from skerry.kernels.arrays import Floats


class ShipIdentifier:
    """Names the ship in each window of a stream. The results do not depend on how the stream is cut.

    A result is a record of `start_s`, `label` and `confidence`. A window that holds no sound is `unknown`.
    """

    def __init__(self, bundle: BundleSource = None, engine: Engine = "kernels") -> None:
        model = load_bundle(bundle).sonar
        self.settings = model.card.lofar
        self.labels = model.card.labels
        self._forest = make_forest(model, engine)
        self._names = np.array([*self.labels, UNKNOWN])
        self._record = np.dtype([("start_s", "f8"), ("label", self._names.dtype), ("confidence", "f4")])
        self._windows: AudioWindows | None = None
        self._start_s = 0.0
        self._done = 0

    def process(self, samples: ArrayLike, sample_rate: int) -> NDArray[np.void]:
        """Results for the windows that these samples complete. A new sample rate starts a new stream."""
        if self._windows and self._windows.sample_rate != sample_rate:
            return np.concatenate([self.finish(), self.process(samples, sample_rate)])
        self._windows = self._windows or AudioWindows(self.settings, sample_rate)
        return self._name(self._windows.process(samples))

    def finish(self, next_start_s: float = 0) -> NDArray[np.void]:
        """End the stream, at a gap or for good, and return its last results. A part window is dropped."""
        results = self._name(self._windows.finish() if self._windows else [])
        self._windows, self._start_s, self._done = None, next_start_s, 0
        return results

    def probabilities(self, rows: Floats) -> Floats:
        """For each row of features, the probability of each of `labels`."""
        found = self._forest.predict(rows)
        return found if found.ndim == 2 else np.column_stack([1 - found, found])

    def _name(self, windows: list[Floats]) -> NDArray[np.void]:
        results = np.empty(len(windows), self._record)
        if windows:
            rows = np.array([describe(spectrum(window, self.settings), self.settings) for window in windows])
            found = self.probabilities(rows)
            heard = rows[:, : self.settings.bins].any(axis=1)
            results["start_s"] = self._start_s + (self._done + np.arange(len(rows))) * self.settings.window_s
            results["label"] = self._names[np.where(heard, found.argmax(axis=1), -1)]
            results["confidence"] = found.max(axis=1) * heard
            self._done += len(rows)
        return results

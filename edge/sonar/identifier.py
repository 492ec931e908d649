"""Naming alone: samples in, a name for each window out. `pipeline.py` adds detection, passages and levels."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.edge.bundle.contents import BundleSource, load_bundle
from skerry.edge.engines import Engine
from skerry.edge.sonar.faults import SensorFault
from skerry.edge.sonar.lofar import Lofar
from skerry.edge.sonar.model import UNKNOWN, SonarModel, make_classifier, make_resemblance, site_cells
from skerry.edge.sonar.windows import AudioWindow, AudioWindows, hold_nothing
from skerry.kernels.arrays import Floats
from skerry.kernels.guard import Guard

LINE_REACH_BINS = 1.5  # A line spills so far to either side.


class Naming(NamedTuple):
    label: str
    confidence: float
    likeness: float  # The resemblance, over the least that earns a name.
    line: Floats
    probabilities: Floats  # For each label. A window with a fault rules none out, and has ones.


class ShipNamer:
    """Names one window after another. Where the site has a line, in training or here, a window has no tonal."""

    def __init__(self, model: SonarModel, engine: Engine) -> None:
        self.labels, self.classifier = model.card.labels, make_classifier(model, engine)
        self._least = model.card.least_resemblance
        self._lofar, self._resemblance = Lofar(model.card.lofar), make_resemblance(model)
        self._edges_hz = model.card.lofar.hz(model.card.lofar.cell_edges - 0.5)
        self._reach_hz = LINE_REACH_BINS * model.card.lofar.rate_hz / model.card.lofar.fft_size
        self._left_out = self._left_out_in_training = site_cells(model)
        self._site_hz: list[float] = []

    def reset(self) -> None:
        """Forget the windows so far."""
        self._resemblance.reset()

    def leave_out(self, site_hz: list[float]) -> None:
        if site_hz != self._site_hz:
            self._site_hz, hz = site_hz, np.array(site_hz)[:, None]
            touched = (hz + self._reach_hz > self._edges_hz[:-1]) & (hz - self._reach_hz < self._edges_hz[1:])
            self._left_out = np.append(self._left_out_in_training, np.flatnonzero(touched.any(axis=0)))

    def name(self, window: AudioWindow, held: str = UNKNOWN) -> Naming:
        """A name that is `held` stays while the window resembles it, if the classifier's pick earns none."""
        line = self._lofar.line(window.samples)
        row = self._lofar.describe(line)
        if len(self._left_out):
            row[self._left_out] = 1
        if window.fault:
            self.reset()
            return Naming(UNKNOWN, 0.0, 0.0, line, np.ones(len(self.labels), np.float32))
        probabilities = self.classifier.predict(row[None])[0]
        found = probabilities.tolist()
        pick = found.index(max(found))
        self._resemblance.hear(row)
        likeness = self._resemblance.to(pick) / self._least
        if likeness < 1 and held != UNKNOWN:
            pick = self.labels.index(held)
            likeness = max(likeness, self._resemblance.to(pick) / self._least)
        if likeness < 1:
            return Naming(UNKNOWN, 1 - likeness / 2, likeness, line, probabilities)  # Even odds at the threshold.
        return Naming(self.labels[pick], found[pick], likeness, line, probabilities)


class NamedWindow(NamedTuple):
    """One window, with what was made of it."""

    start_s: float
    label: str
    confidence: float
    window: AudioWindow
    line: Floats


class ShipIdentifier:
    """Names the ship in each window of a stream. The results do not depend on how the stream is cut.

    A result is a record of `start_s`, `label`, `confidence` and `fault`. A window is `unknown` unless it resembles
    the ship that the classifier picks. With a `fault` (dead, stuck or clipped) it is unknown, at confidence 0.
    `listener` is told more of each window.

    Columns of samples are channels. A window comes from one that is sound, and has a `fault` only if none is.
    `failed_channels` counts the windows of this stream in which a (channel from 1, fault) was passed over.
    """

    def __init__(
        self,
        bundle: BundleSource = None,
        engine: Engine = "kernels",
        listener: Callable[[NamedWindow], object] | None = None,
    ) -> None:
        model = load_bundle(bundle).sonar
        self.settings, self.labels = model.card.lofar, model.card.labels
        self._namer = ShipNamer(model, engine)
        self._listener = listener
        self._guard = Guard(self)
        self.failed_channels: Counter[tuple[int, SensorFault]] = Counter()
        label = np.array([*self.labels, UNKNOWN]).dtype
        self._nothing = np.empty(0, [("start_s", "f8"), ("label", label), ("confidence", "f4"), ("fault", "U7")])
        self._windows: AudioWindows | None = None
        self._hold: Callable[[ArrayLike, float], bool] = hold_nothing
        self._start_s, self._done = 0.0, 0

    def process(self, samples: ArrayLike, sample_rate: float) -> NDArray[np.void]:
        """Results for the windows that these samples complete. A new sample rate starts a new stream."""
        if self._hold(samples, sample_rate):
            return self._nothing
        with self._guard:
            self._hold = hold_nothing  # So that any other thread meets the guard.
            if self._windows is not None and self._windows.sample_rate != sample_rate:
                self.restart()
            if self._windows is None:
                self._windows = AudioWindows(self.settings, sample_rate)
            results = list(map(self._hear, self._windows.process(samples)))
            self._hold = self._windows.hold if self._windows else hold_nothing
            return np.array(results, self._nothing.dtype) if results else self._nothing

    def restart(self, start_s: float = 0.0) -> None:
        """Begin a new stream, as after a gap. A part window is dropped."""
        with self._guard:
            self._windows, self._hold, self._start_s, self._done = None, hold_nothing, start_s, 0
            self._namer.reset()
            self.failed_channels = Counter()

    def probabilities(self, rows: Floats) -> Floats:
        """For each row of features, the classifier's probability of each of `labels`."""
        return self._namer.classifier.predict(rows)

    def _hear(self, window: AudioWindow) -> tuple[float, str, float, str]:
        start_s = self._start_s + self._done
        self._done += 1
        for failed in window.failed_channels:
            self.failed_channels[failed] += 1
        label, confidence, _, line, _ = self._namer.name(window)
        if self._listener:
            self._listener(NamedWindow(start_s, label, confidence, window, line))
        return start_s, label, confidence, window.fault or ""

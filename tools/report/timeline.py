"""Which labels were heard when, as a lane for each, in memory that does not grow with time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from skerry.edge.sonar.model import UNKNOWN
from skerry.kernels.arrays import Array
from skerry.tools.report.drawing import BLUE, GREY, INK, LINE, brief, time_unit
from skerry.tools.report.page import Section

BINS = 768  # Fewer than the pixels across, so that the browser drops no lone window in scaling.
MAX_LANES = 16
MAX_LABELS = 2000
OTHERS = "(all others)"


class Timeline:
    def __init__(self) -> None:
        self._bin_s = 1.0
        self._counts: dict[str, Array] = {}  # Windows in each bin.
        self._confidence: dict[str, float] = {}  # Summed.
        self._used = 0

    def add(self, start_s: Array, labels: Array, confidence: Array) -> None:
        """Times count from zero."""
        if not self._used and len(start_s) > 1:  # A bin narrower than a window would leave stripes.
            self._bin_s = max(float(np.median(np.diff(start_s))), 0.1)
        while start_s.max() >= (BINS - 1) * self._bin_s:
            self._bin_s, self._used = 2 * self._bin_s, (self._used + 1) // 2
            for counts in self._counts.values():
                counts[:] = np.append(counts[::2] + counts[1::2], np.zeros(BINS // 2, int))
        bins = (start_s.clip(0) / self._bin_s + 0.01).astype(int)
        self._used = max(self._used, int(bins.max()) + 1)
        names, which = np.unique(labels, return_inverse=True)
        for i, name in enumerate(names.tolist()):
            label = name if name in self._counts or len(self._counts) < MAX_LABELS else OTHERS
            self._counts[label] = self._counts.get(label, 0) + np.bincount(bins[which == i], minlength=BINS)
            self._confidence[label] = self._confidence.get(label, 0) + float(confidence[which == i].sum())

    @property
    def windows(self) -> dict[str, int]:
        """For each label, the commonest first."""
        return dict(sorted(((label, int(n.sum())) for label, n in self._counts.items()), key=lambda pair: -pair[1]))

    @property
    def inches(self) -> float:
        return 0.24 * min(len(self._counts), MAX_LANES)

    def draw(self, axes: Axes, seconds: float = 0) -> None:
        """A lane is solid where its label took every window, and paler where it took some. `seconds` picks the unit."""
        unit, size = time_unit(seconds or self._used * self._bin_s)
        labels = list(self.windows)
        lanes = {label: self._counts[label] for label in labels[:MAX_LANES]}
        if len(labels) > MAX_LANES:
            del lanes[labels[MAX_LANES - 1]]
            lanes[OTHERS] = np.sum([self._counts[label] for label in labels[MAX_LANES - 1 :]], axis=0)
        counts = np.array(list(lanes.values()))[:, : self._used]
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        image = np.repeat([[to_rgba(GREY if label == UNKNOWN else BLUE)] for label in lanes], self._used, axis=1)
        image[..., 3] = np.where(counts, 0.15 + 0.85 * shares, 0)
        end = self._used * self._bin_s / size
        axes.imshow(image, aspect="auto", interpolation="none", extent=(0, end, len(lanes) - 0.5, -0.5))
        axes.hlines(np.arange(len(lanes)) - 0.5, 0, end, LINE, linewidth=0.8)
        axes.set_yticks(range(len(lanes)), map(brief, lanes), color=INK)
        axes.tick_params(axis="y", length=0)
        axes.set_xlabel(f"Time, {unit}")

    def tabulate(self, section: Section) -> None:
        windows = self.windows
        total = sum(windows.values())
        rows = [
            (label, f"{n:,}", f"{n / total:.1%}", f"{self._confidence[label] / n:.2f}") for label, n in windows.items()
        ]
        section.table(("Label", "Windows", "Share", "Mean confidence"), rows)

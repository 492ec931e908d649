"""Pulses by time and bearing, from a fair sample of any number of them."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from skerry.tools.report.drawing import BLUE, GREY, ORANGE, WIDTH, time_unit
from skerry.tools.report.page import Section

MAX_POINTS = 40_000
BATCH = 1 << 14
SCATTERED, DIRECT, STRAY = range(3)
PATHS = {STRAY: ("from no emitter", GREY, "x"), SCATTERED: ("scattered", ORANGE, "o"), DIRECT: ("direct", BLUE, "s")}


class Bearings:
    def __init__(self) -> None:
        self._taken = 0
        self._waiting: list[tuple[float, float, int]] = []
        self._kept = np.zeros((0, 3))
        self._chance = 1.0
        self._rng = np.random.default_rng(0)  # Taking every nth pulse would beat with the radars' own rhythms.

    @property
    def count(self) -> int:
        return self._taken + len(self._waiting)

    def add_one(self, time_s: float, bearing_deg: float, path: int) -> None:
        self._waiting.append((time_s, bearing_deg, path))
        if len(self._waiting) == BATCH:
            self._take_waiting()

    def add(self, time_s: ArrayLike, bearing_deg: ArrayLike, path: ArrayLike) -> None:
        columns = np.broadcast_arrays(time_s, bearing_deg, path)
        chosen = np.flatnonzero(self._rng.random(len(columns[0])) < self._chance)
        self._taken += len(columns[0])
        self._kept = np.concatenate([self._kept, np.column_stack([column[chosen] for column in columns])])
        while len(self._kept) > MAX_POINTS:
            self._kept, self._chance = self._kept[self._rng.random(len(self._kept)) < 0.8], 0.8 * self._chance

    def show(self, section: Section, caption: str) -> None:
        self._take_waiting()
        sample = f" These are a random {len(self._kept):,} of {self.count:,}." if self._chance < 1 else ""
        section.picture(self._draw(), caption + sample)

    def _take_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        self.add(*np.reshape(waiting, (-1, 3)).T)

    def _draw(self) -> Figure:
        figure = Figure((WIDTH, 4.6))
        axes, totals = figure.subplots(1, 2, sharey=True, width_ratios=[7, 1])
        time_s, bearing_deg, paths = self._kept.T
        unit, size = time_unit(time_s.max())
        dot = float(np.clip(120 / np.sqrt(len(paths)), 1.3, 4))
        for path, (name, colour, marker) in PATHS.items():
            if (these := paths == path).any():
                times, degrees = time_s[these] / size, bearing_deg[these] % 360
                axes.plot(times, degrees, marker, color=colour, ms=dot, mew=0.5 * (path == STRAY), rasterized=True)
                axes.plot([], [], marker, color=colour, label=name)
                counts, edges = np.histogram(degrees, 180, (0, 360))
                totals.stairs(np.sqrt(counts), edges, orientation="horizontal", fill=True, color=colour, alpha=0.85)
        axes.set(xlabel=f"Time, {unit}", ylabel="Bearing, degrees", ylim=(0, 360), yticks=range(0, 361, 45))
        axes.margins(x=0.005)
        axes.grid(axis="y")
        totals.set(xticks=[], xlabel="√count")
        figure.legend(loc="outside upper right", ncols=3)
        return figure

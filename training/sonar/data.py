"""Gathers the features of many clips, balances them, and splits them for a score."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from skerry.edge.sonar.lofar import LofarSettings
from skerry.edge.sonar.model import MAX_LABELS
from skerry.edge.sonar.windows import check_rate
from skerry.firmware_bridge.errors import SkerryError, explain
from skerry.firmware_bridge.progress import Progress
from skerry.kernels.arrays import Array, Floats
from skerry.training.sonar.duplicates import duplicates
from skerry.training.sonar.features import FeatureCache
from skerry.training.sonar.recordings import Clip, refuse

FEWEST_WINDOWS = 3  # For a label.
GAP_WINDOWS = 1  # Left out on each side of a test block that is cut from the middle of a recording.
OVERLAP = 4

ROW = np.dtype(
    [
        ("label", "i4"),
        ("group", "i4"),
        ("clip", "i4"),
        ("time", "f8"),  # In windows, along the group's clips.
        ("scored", "?"),  # A window as the box would cut it, and not one that overlaps those.
        ("mark", "u8"),  # Tells this audio from any other.
    ]
)

log = logging.getLogger("skerry")


@dataclass(frozen=True)
class SonarData:
    labels: tuple[str, ...]
    settings: LofarSettings
    features: Floats
    rows: Array  # A ROW for each row of features.

    def only(self, which: Array) -> Self:
        return replace(self, features=self.features[which], rows=self.rows[which])

    def groups_of(self, label: int) -> Array:
        return np.unique(self.rows["group"][self.rows["label"] == label])

    def heard_once(self) -> Array:
        """For each label, whether it has only one group."""
        return np.array([len(self.groups_of(label)) == 1 for label in range(len(self.labels))])

    def stretches(self) -> list[Array]:
        """Where each clip's scored windows are."""
        scored = np.flatnonzero(self.rows["scored"])
        return np.split(scored, np.flatnonzero(np.diff(self.rows["clip"][scored])) + 1)

    def balanced(self, windows: int) -> Self:
        """The paper's section 2.4: for each label, the first window of every group, then the second, and so on."""
        kept = []
        for label in range(len(self.labels)):
            own = np.flatnonzero(self.rows["label"] == label)
            kept.append(own[np.lexsort((self.rows["group"][own], self.rows["time"][own]))[:windows]])
        return self.only(np.sort(np.concatenate(kept)))

    def held_out_folds(self, count: int, rng: Generator) -> Iterator[tuple[Array, Array]]:
        """Masks of the rows to learn from and to score on.

        Whole groups are held out. A label with only one is split in time instead, with a gap.
        """
        rows, once, reach = self.rows, self.heard_once(), 1 + GAP_WINDOWS
        fold_of: dict[int, int] = {}
        for label in np.flatnonzero(~once).tolist():
            for group in rng.permutation(self.groups_of(label)):
                fold_of.setdefault(group, len(fold_of) % count)
        turns = rng.integers(count, size=len(self.labels))
        for fold in range(count):
            test = np.isin(rows["group"], [group for group in fold_of if fold_of[group] == fold])
            test &= ~once[rows["label"]]
            left_out = test.copy()
            for label in np.flatnonzero(once).tolist():
                own = rows["label"] == label
                block = np.array_split(rows["time"][own & rows["scored"]], count)[(fold + turns[label]) % count]
                if len(block):
                    test |= own & (block[0] <= rows["time"]) & (rows["time"] <= block[-1])
                    left_out |= own & (block[0] - reach < rows["time"]) & (rows["time"] < block[-1] + reach)
            yield from self._usable(~left_out, test & rows["scored"])

    def random_folds(self, count: int, rng: Generator) -> Iterator[tuple[Array, Array]]:
        """The paper's protocol: each label's windows are dealt at random, whatever their group."""
        fold_of = np.empty(len(self.rows), int)
        fold_of[np.lexsort((rng.random(len(fold_of)), self.rows["label"]))] = np.arange(len(fold_of)) % count
        for fold in range(count):
            yield from self._usable(fold_of != fold, fold_of == fold)

    def _usable(self, learn: Array, test: Array) -> Iterator[tuple[Array, Array]]:
        if test.any() and 1 < len(np.unique(self.rows["label"][learn])) < learn.sum():
            yield learn, test


def sonar_data(
    clips: Sequence[Clip], settings: LofarSettings, cache: Path | None, progress: Progress, plenty_s: float = 0
) -> SonarData:
    """Windows overlap for a label with less than `plenty_s` of audio. Those with a sensor fault are left out."""
    by_label: dict[str, list[Clip]] = {label: [] for label in sorted({clip.label for clip in clips})}
    for clip in clips:
        by_label[clip.label].append(clip)
        with explain(clip.name):
            check_rate(settings, clip.sample_rate)
    if not 2 <= len(by_label) <= MAX_LABELS:
        raise SkerryError(f"training needs audio for two labels or more, up to {MAX_LABELS}, and found {len(by_label)}")
    seconds = {label: sum(clip.seconds for clip in own) for label, own in by_label.items()}
    labels = {label: i for i, label in enumerate(by_label)}
    groups = {group: i for i, group in enumerate(dict.fromkeys(clip.group for clip in clips))}

    store, features, rows, marks = FeatureCache(cache), [], [], []
    clocks: dict[tuple[str, str], float] = {}
    for i, clip in enumerate(clips):
        with explain(clip.name):
            windows = store.windows(clip, settings, OVERLAP if seconds[clip.label] < plenty_s else 1)
        _warn_of_unused(clip, windows)
        windows = windows[~windows["fault"]]
        own, scored = np.empty(len(windows), ROW), windows["time"] % 1 == 0
        own["label"], own["group"], own["clip"], own["scored"] = labels[clip.label], groups[clip.group], i, scored
        own["time"], own["mark"] = clocks.get((clip.group, clip.label), 0) + windows["time"], windows["marks"][:, 0]
        if len(own):
            clocks[clip.group, clip.label] = own["time"][-1] + 1
        features.append(windows["features"])
        rows.append(own)
        marks.append(windows["marks"][scored])
        progress(f"Reading audio at {settings.rate_hz} Hz", i + 1, len(clips), "")
    store.trim()

    data = SonarData(tuple(labels), settings, np.concatenate(features), np.concatenate(rows))
    counts = np.bincount(data.rows["label"][data.rows["scored"]], minlength=len(labels))
    too_little = [
        f"{own[0].name}: the label {label!r} has too little audio: {count} s of sound, and it needs {FEWEST_WINDOWS}"
        for (label, own), count in zip(by_label.items(), counts, strict=True)
        if count < FEWEST_WINDOWS
    ]
    refuse(too_little + duplicates(clips, marks))
    return data


def _warn_of_unused(clip: Clip, windows: Array) -> None:
    if not len(windows):
        log.warning("%s: left out, since it is shorter than a window", clip.name)
    elif faulty_s := np.sum(windows["fault"] & (windows["time"] % 1 == 0)):
        log.warning("%s: left out %d s in which the sensor is dead, stuck or clipped", clip.name, faulty_s)

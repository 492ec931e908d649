"""Turns clips into rows of features, by the box's own code, and splits them for an honest score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from skerry.edge.sonar.lofar import LOWEST_BIN, LofarSettings, describe, spectrum
from skerry.edge.sonar.windows import AudioWindows
from skerry.firmware_bridge.errors import SkerryError, explain
from skerry.kernels.arrays import Array, Floats
from skerry.training.progress import Progress
from skerry.training.sonar.recordings import Clip

FOLDS = 3
GAP_WINDOWS = 1  # Left out on each side of a test block that is cut from the middle of a recording.
PLENTY_S = 150  # With less audio than this for a label, windows overlap and get a varied copy.

ROW = np.dtype(
    [
        ("label", "i4"),
        ("recording", "i4"),
        ("time", "f8"),  # In windows, along the recording.
        ("scored", "?"),  # A window as the box would cut it: not overlapping, and not varied.
    ]
)


@dataclass(frozen=True)
class SonarData:
    labels: tuple[str, ...]
    features: Floats
    rows: Array  # A ROW for each row of features.

    def recordings_of(self, label: int) -> Array:
        return np.unique(self.rows["recording"][self.rows["label"] == label])

    def heard_once(self) -> Array:
        """For each label, whether it has only one recording."""
        return np.array([len(self.recordings_of(label)) == 1 for label in range(len(self.labels))])

    def folds(self) -> Iterator[tuple[Array, Array]]:
        """Masks of the rows to learn from and to score on.

        Whole recordings are held out. A label with only one is split in time instead, with a gap.
        """
        rows = self.rows
        fold_of: dict[int, int] = {}
        once = self.heard_once()
        for label in np.flatnonzero(~once).tolist():
            for recording in self.recordings_of(label):
                fold_of.setdefault(recording, len(fold_of) % FOLDS)
        for fold in range(FOLDS):
            test = np.isin(rows["recording"], [key for key in fold_of if fold_of[key] == fold])
            test &= ~once[rows["label"]]
            left_out = test.copy()
            for label in np.flatnonzero(once).tolist():
                own = rows["label"] == label
                block = np.array_split(rows["time"][own & rows["scored"]], FOLDS)[fold]
                test |= own & (block[0] <= rows["time"]) & (rows["time"] <= block[-1])
                reach = 1 + GAP_WINDOWS
                left_out |= own & (block[0] - reach < rows["time"]) & (rows["time"] < block[-1] + reach)
            yield ~left_out, test & rows["scored"]


def sonar_data(clips: Sequence[Clip], settings: LofarSettings, rng: Generator, progress: Progress) -> SonarData:
    labels = sorted({clip.label for clip in clips})
    if len(labels) < 2:
        raise SkerryError(f"training needs audio for at least two labels, and found {len(labels)}")
    scarce = {label: sum(c.seconds for c in clips if c.label == label) < PLENTY_S for label in labels}
    recordings = {name: i for i, name in enumerate(dict.fromkeys(clip.recording for clip in clips))}
    clock = dict.fromkeys(recordings, 0.0)
    features, rows = [], []
    for done, clip in enumerate(clips, 1):
        overlap = 4 if scarce[clip.label] else 1
        start = clock[clip.recording]
        with explain(clip.name):
            for i, window in enumerate(_windows(clip, settings, overlap)):
                line, time = spectrum(window, settings), start + i / overlap
                clock[clip.recording] = time + 1
                if line.any():
                    versions = [line, _varied(line, rng)] if scarce[clip.label] else [line]
                    for version in versions:
                        scored = version is line and i % overlap == 0
                        features.append(describe(version, settings))
                        rows.append((labels.index(clip.label), recordings[clip.recording], time, scored))
        progress("Reading audio", done, len(clips), "")

    windows = Counter(labels[label] for label, _, _, scored in rows if scored)
    if short := [label for label in labels if windows[label] < FOLDS]:
        raise SkerryError(
            f"the label {short[0]!r} has {windows[short[0]]} windows of {settings.window_s:g} s with sound in "
            f"them, and needs at least {FOLDS}"
        )
    return SonarData(tuple(labels), np.array(features), np.array(rows, ROW))


def _windows(clip: Clip, settings: LofarSettings, overlap: int) -> Iterator[Floats]:
    cutter = AudioWindows(settings, clip.sample_rate, settings.window_size // overlap)
    for block in clip.blocks():
        yield from cutter.process(block)
    yield from cutter.finish()


def _varied(line: Floats, rng: Generator) -> Floats:
    """The spectrum a little further along the passage: shifted by Doppler, and tilted by the water."""
    bins = LOWEST_BIN + np.arange(len(line))
    octaves = np.log(bins / bins[0]) / np.log(bins[-1] / bins[0])
    tilt_db = rng.normal(0, 1.25, 3) @ np.cos(np.pi * np.outer([1, 2, 3], octaves))
    return np.asarray(np.interp(bins * rng.normal(1, 0.002), bins, line) * 10 ** (tilt_db / 20), np.float32)

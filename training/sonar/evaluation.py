"""Scores a finished bundle on labelled audio, just as a box would hear it."""

from dataclasses import dataclass

import numpy as np

from skerry.edge import ShipIdentifier
from skerry.edge.bundle import BundleSource
from skerry.edge.sonar.model import UNKNOWN
from skerry.firmware_bridge.errors import explain
from skerry.firmware_bridge.files import FilePath
from skerry.kernels.arrays import Array
from skerry.training.progress import Progress, silent
from skerry.training.sonar.recordings import find_clips


@dataclass(frozen=True)
class SonarScore:
    truths: tuple[str, ...]  # The labels of the audio.
    answers: tuple[str, ...]  # The labels of the bundle, then `unknown`.
    confusion: Array  # Windows, with a row for each truth and a column for each answer.

    @property
    def right(self) -> Array:
        """Windows for each truth. For a ship that the bundle was never taught, the right answer is `unknown`."""
        columns = [self.answers.index(truth) if truth in self.answers else -1 for truth in self.truths]
        return np.asarray(self.confusion[np.arange(len(columns)), columns])

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / max(self.confusion.sum(), 1))


def score_sonar(bundle: BundleSource, source: FilePath, progress: Progress = silent) -> SonarScore:
    """`source` is a manifest, or a folder with a folder for each label."""
    identifier, clips = ShipIdentifier(bundle), find_clips(source)
    truths, answers = sorted({clip.label for clip in clips}), (*identifier.labels, UNKNOWN)
    confusion = np.zeros((len(truths), len(answers)), int)
    for done, clip in enumerate(clips, 1):
        with explain(clip.name):
            found = [identifier.process(block, clip.sample_rate)["label"] for block in clip.blocks()]
        labels = np.concatenate([*found, identifier.finish()["label"]])
        confusion[truths.index(clip.label)] += [np.sum(labels == answer) for answer in answers]
        progress("Scoring audio", done, len(clips), "")
    return SonarScore(tuple(truths), answers, confusion)

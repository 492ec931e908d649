"""Scores two bundles on the same labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from skerry.edge import PulseSorter
from skerry.edge.bundle import Bundle, ModelName
from skerry.edge.sonar.model import UNKNOWN
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.audio_file import audio_files
from skerry.firmware_bridge.progress import Progress
from skerry.firmware_bridge.tables import open_table
from skerry.firmware_bridge.time_order import stream_pulses
from skerry.kernels.arrays import Array
from skerry.training.sonar.evaluation import score_sonar

PATHS = ("scattered", "direct")
LEAST_CHANGE = 0.002  # In the mean of the classes.
LEAST_FALL = 0.05  # In one class.


class Answers(NamedTuple):
    labels: Sequence[str]
    confusion: Array  # As [truth][answer].


@dataclass(frozen=True)
class Contest:
    """One model of each bundle, on one data set. Pairs are (old, new)."""

    model: ModelName
    source: Path
    truths: Sequence[str]
    answers: tuple[Answers, Answers]

    @property
    def counts(self) -> Array:
        return np.asarray(self.answers[0].confusion.sum(axis=1))

    @property
    def shares(self) -> Array:
        """Right answers, as [bundle][truth]. `unknown` is right only for a ship that neither bundle was taught."""
        taught = {label for answers in self.answers for label in answers.labels}
        wanted = np.array([truth if truth in taught else UNKNOWN for truth in self.truths])
        right = [(confusion * (wanted[:, None] == np.array(labels))).sum(axis=1) for labels, confusion in self.answers]
        return np.asarray(right / np.maximum([answers.confusion.sum(axis=1) for answers in self.answers], 1))

    @property
    def margins(self) -> Array:
        """Two standard errors of each class's change. Agresti and Caffo's extra counts keep it wide for few cases."""
        shares = (self.shares * self.counts + 1) / (self.counts + 2)
        return np.asarray(2 * np.sqrt((shares * (1 - shares)).sum(axis=0) / (self.counts + 2)))

    @property
    def gain(self) -> Literal[-1, 0, 1]:
        """Whether the mean of the classes rises or falls by more than chance would explain."""
        old, new = self.shares.mean(axis=1)
        margin = max(np.linalg.norm(self.margins) / len(self.truths), LEAST_CHANGE)
        return 1 if new > old + margin else -1 if new < old - margin else 0

    @property
    def fallen(self) -> list[int]:
        old, new = self.shares
        return [int(i) for i in np.flatnonzero(old - new > np.maximum(self.margins, LEAST_FALL))]


def hold_contests(old: Bundle, new: Bundle, source: Path, columns: Sequence[str], progress: Progress) -> list[Contest]:
    """`source` is a manifest, a labelled pulse table, or a folder of either kind, such as `pull` fills."""
    if not source.is_dir():
        manifest, tables = (source, []) if _is_manifest(source) else (None, [source])
    elif (source / "manifest.csv").exists():
        manifest, tables = source / "manifest.csv", _tables(source / "pulses")
    else:
        manifest, tables = (source, []) if audio_files(source) else (None, _tables(source))
    contests = [_pulse_contest(old, new, source, tables, columns, progress)] if tables else []
    contests = [contest for contest in contests if contest.counts.any()]
    if manifest and not (contests and _is_unlabelled(manifest)):
        contests.append(_sonar_contest(old, new, manifest, progress))
    if not contests:
        raise SkerryError(f"{source} holds no labels; give a manifest, or a pulse table with its direct column filled")
    return contests


def _sonar_contest(old: Bundle, new: Bundle, manifest: Path, progress: Progress) -> Contest:
    first, second = (score_sonar(bundle, manifest, progress) for bundle in (old, new))
    heard = first.confusion.any(axis=1) & second.confusion.any(axis=1)
    if not heard.any():
        raise SkerryError(f"{manifest} has no clip as long as a window")
    answers = Answers(first.answers, first.confusion[heard]), Answers(second.answers, second.confusion[heard])
    return Contest("sonar", manifest, np.array(first.truths)[heard].tolist(), answers)


def _pulse_contest(
    old: Bundle, new: Bundle, source: Path, tables: Sequence[Path], columns: Sequence[str], progress: Progress
) -> Contest:
    counts = np.zeros((2, 4), int)
    for table in tables:
        sorters = PulseSorter(old), PulseSorter(new)
        for pulses in stream_pulses(table, columns, progress):
            known = pulses["direct"] >= 0
            for tally, sorter in zip(counts, sorters, strict=True):
                tally += np.bincount((2 * pulses["direct"] + sorter.process(pulses)["direct"])[known], minlength=4)
    first, second = counts.reshape(2, 2, 2)
    heard = first.any(axis=1)
    return Contest(
        "pulses", source, np.array(PATHS)[heard].tolist(), (Answers(PATHS, first[heard]), Answers(PATHS, second[heard]))
    )


def _tables(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".csv")


def _is_manifest(path: Path) -> bool:
    try:
        with open_table(path, ["path", "label"]):
            return True
    except SkerryError:
        return False


def _is_unlabelled(manifest: Path) -> bool:
    with open_table(manifest, ["path", "label"]) as (table, body):
        return not any(cells[table.columns["label"]] for _, cells in table.rows(body, table.header_line))

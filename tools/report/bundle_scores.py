"""Scores two bundles on the same labelled data, and decides whether the new should replace the old."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from skerry.edge import PulseSorter
from skerry.edge.bundle.contents import MODELS, Bundle, ModelName, real_ships
from skerry.edge.sonar.model import UNKNOWN
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.audio.recording import audio_files
from skerry.firmware_bridge.progress import Progress
from skerry.firmware_bridge.tables.text import csv_files, open_table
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
class BundleScores:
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


def score_bundles(
    old: Bundle, new: Bundle, source: Path, columns: Sequence[str], progress: Progress
) -> list[BundleScores]:
    """`source` is a manifest, a labelled pulse table, or a folder of either kind, such as `pull` fills."""
    if not source.is_dir():
        manifest, tables = (source, []) if _is_manifest(source) else (None, [source])
    elif (source / "manifest.csv").exists():
        manifest, tables = source / "manifest.csv", csv_files(source / "pulses")
    else:
        manifest, tables = (source, []) if audio_files(source) else (None, csv_files(source))
    all_scores = [_pulse_scores(old, new, source, tables, columns, progress)] if tables else []
    all_scores = [scores for scores in all_scores if scores.counts.any()]
    if manifest and not (all_scores and _is_unlabelled(manifest)):
        all_scores.append(_sonar_scores(old, new, manifest, progress))
    if not all_scores:
        raise SkerryError(f"{source} holds no labels; give a manifest, or a pulse table with its direct column filled")
    return all_scores


def _sonar_scores(old: Bundle, new: Bundle, manifest: Path, progress: Progress) -> BundleScores:
    first, second = (score_sonar(bundle, manifest, progress) for bundle in (old, new))
    heard = first.confusion.any(axis=1) & second.confusion.any(axis=1)
    if not heard.any():
        raise SkerryError(f"{manifest} has no clip as long as a window")
    answers = Answers(first.answers, first.confusion[heard]), Answers(second.answers, second.confusion[heard])
    return BundleScores("sonar", manifest, np.array(first.truths)[heard].tolist(), answers)


def _pulse_scores(
    old: Bundle, new: Bundle, source: Path, tables: Sequence[Path], columns: Sequence[str], progress: Progress
) -> BundleScores:
    counts = np.zeros((2, 4), int)
    for table in tables:
        sorters = PulseSorter(old), PulseSorter(new)
        for pulses in stream_pulses(table, columns, progress):
            known = pulses["direct"] >= 0
            for tally, sorter in zip(counts, sorters, strict=True):
                tally += np.bincount((2 * pulses["direct"] + sorter.process(pulses)["direct"])[known], minlength=4)
    first, second = counts.reshape(2, 2, 2)
    heard = first.any(axis=1)
    return BundleScores(
        "pulses", source, np.array(PATHS)[heard].tolist(), (Answers(PATHS, first[heard]), Answers(PATHS, second[heard]))
    )


def _is_manifest(path: Path) -> bool:
    try:
        with open_table(path, ["path", "label"]):
            return True
    except SkerryError:
        return False


def _is_unlabelled(manifest: Path) -> bool:
    with open_table(manifest, ["path", "label"]) as (table, body):
        return not any(cells[table.columns["label"]] for _, cells in table.rows(body, table.header_line))


NEEDS = {"pulses": "a labelled pulse table", "sonar": "a manifest of labelled audio"}
TRENDS = {-1: "falls", 0: "moves, by no more than chance,", 1: "rises"}
MAX_NAMED = 10


class Advice(NamedTuple):
    tone: Literal["good", "bad", "unsure"]
    answer: str
    reasons: list[str]


def judge(old: Bundle, new: Bundle, all_scores: Sequence[BundleScores], too_slow: Sequence[str]) -> Advice:
    if old.id == new.id:
        return Advice("unsure", "No need: they are the same bundle", [])
    changed = [model for model in MODELS if old.model_ids[model] != new.model_ids[model]]
    telling = [scores for scores in all_scores if scores.model in changed]
    reasons = [f"The {model} model is the same in both." for model in MODELS if model not in changed]
    doubts = []
    for scores in telling:
        (before, after), trend = scores.shares, TRENDS[scores.gain]
        reasons.append(
            f"On {scores.source.name}, the mean of the classes {trend} from {before.mean():.1%} to {after.mean():.1%}."
        )
        fallen = scores.fallen[:MAX_NAMED]
        doubts += [f"{scores.truths[i]} falls from {before[i]:.1%} to {after[i]:.1%}." for i in fallen]
    if forgotten := [label for label in real_ships(old.sonar.card) if label not in new.sonar.card.labels]:
        others = " and others" if len(forgotten) > MAX_NAMED else ""
        doubts.append(f"The new bundle cannot name {', '.join(forgotten[:MAX_NAMED])}{others}.")
    untried = [
        f"The {model} model differs, and nothing here tries it: add {NEEDS[model]}."
        for model in changed
        if not any(scores.model == model for scores in telling)
    ]
    reasons = [*too_slow, *reasons, *doubts, *untried]
    gains = [scores.gain for scores in telling]
    if too_slow or -1 in gains:
        return Advice("bad", "No: keep the old one", reasons)
    if untried:
        return Advice("unsure", "This data cannot say", reasons)
    if 1 not in gains:
        return Advice("unsure", "No need: it is no better on this data", reasons)
    if doubts:
        return Advice("unsure", "Only if you can bear its losses", reasons)
    return Advice("good", "Yes: flash the new one", reasons)

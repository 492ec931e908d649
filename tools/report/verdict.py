"""Decides from their contests whether a new bundle should replace an old one."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from skerry.edge.bundle import MODELS, Bundle
from skerry.edge.sonar.model import UNKNOWN
from skerry.tools.report.contest import Contest
from skerry.training.sonar.fleet import FLEET

NEEDS = {"pulses": "a labelled pulse table", "sonar": "a manifest of labelled audio"}
TRENDS = {-1: "falls", 0: "moves, by no more than chance,", 1: "rises"}
MAX_NAMED = 10


class Verdict(NamedTuple):
    tone: Literal["good", "bad", "unsure"]
    answer: str
    reasons: list[str]


def judge(old: Bundle, new: Bundle, contests: Sequence[Contest], too_slow: Sequence[str]) -> Verdict:
    if old.id == new.id:
        return Verdict("unsure", "No need: they are the same bundle", [])
    changed = [model for model in MODELS if old.model_ids[model] != new.model_ids[model]]
    telling = [contest for contest in contests if contest.model in changed]
    reasons = [f"The {model} model is the same in both." for model in MODELS if model not in changed]
    doubts = []
    for contest in telling:
        (before, after), trend = contest.shares, TRENDS[contest.gain]
        reasons.append(
            f"On {contest.source.name}, the mean of the classes {trend} from {before.mean():.1%} to {after.mean():.1%}."
        )
        fallen = contest.fallen[:MAX_NAMED]
        doubts += [f"{contest.truths[i]} falls from {before[i]:.1%} to {after[i]:.1%}." for i in fallen]
    kept = {*new.sonar.card.labels, UNKNOWN, *(ship.label for ship in FLEET)}  # Nobody misses the simulated ships.
    if forgotten := [label for label in old.sonar.card.labels if label not in kept]:
        others = " and others" if len(forgotten) > MAX_NAMED else ""
        doubts.append(f"The new bundle cannot name {', '.join(forgotten[:MAX_NAMED])}{others}.")
    untried = [
        f"The {model} model differs, and nothing here tries it: add {NEEDS[model]}."
        for model in changed
        if not any(contest.model == model for contest in telling)
    ]
    reasons = [*too_slow, *reasons, *doubts, *untried]
    gains = [contest.gain for contest in telling]
    if too_slow or -1 in gains:
        return Verdict("bad", "No: keep the old one", reasons)
    if untried:
        return Verdict("unsure", "This data cannot say", reasons)
    if 1 not in gains:
        return Verdict("unsure", "No need: it is no better on this data", reasons)
    if doubts:
        return Verdict("unsure", "Only if you can bear its losses", reasons)
    return Verdict("good", "Yes: flash the new one", reasons)

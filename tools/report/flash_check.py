"""The page that answers "should I flash this one?"."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skerry.edge.bundle import MODELS, load_bundle
from skerry.edge.self_test import run_test_vectors
from skerry.firmware_bridge.errors import explain
from skerry.firmware_bridge.progress import Progress
from skerry.tools.report.bundles import LATENCY_CAPTION, latency_rows, size_of, time_bundle
from skerry.tools.report.charts import confusions, latencies, paired_shares
from skerry.tools.report.contest import Contest, hold_contests
from skerry.tools.report.page import Section
from skerry.tools.report.verdict import judge


def flash_section(old: Path, new: Path, data: Sequence[Path], columns: Sequence[str], progress: Progress) -> Section:
    both = load_bundle(old), load_bundle(new)
    for path, bundle in zip((old, new), both, strict=True):
        with explain(path):
            run_test_vectors(bundle)
    contests = [contest for source in data for contest in hold_contests(*both, source, columns, progress)]
    old_rows, new_rows = (latency_rows(bundle, time_bundle(bundle)) for bundle in both)
    # The median, because a workstation's p99 says more of its other work than of the bundle.
    too_slow = [
        f"Even here, one {name} takes {timing.p50_ms:.3g} ms, and the new bundle's budget is {limit:g} ms."
        for name, timing, limit in new_rows
        if limit and timing.p50_ms > limit
    ]

    section = Section("Should I flash this one?", f"{new} (new) against {old} (old)")
    section.verdict(*judge(*both, contests, too_slow))
    section.note("The answer holds only if neither bundle was trained on these recordings.")
    rows = [("Id", *(bundle.id for bundle in both)), ("Size", *map(size_of, both))]
    rows += [(f"The {name} model was trained on", *(getattr(b, name).card.trained_on for b in both)) for name in MODELS]
    rows.append(("Ships that it names", *(str(len(bundle.sonar.card.labels)) for bundle in both)))
    timed = []
    for pair in zip(old_rows, new_rows, strict=True):
        cells = (f"{t.p50_ms:.3f} / {t.p99_ms:.3f} / {limit:g}" for _, t, limit in pair)
        rows.append((f"One {pair[0][0]}: median / p99 / budget, ms", *cells))
        timed += [(f"{name}, {age}", t, limit) for age, (name, t, limit) in zip(("old", "new"), pair, strict=True)]
    section.table(("", "Old", "New"), rows, 3)
    for contest in contests:
        _show_contest(section, contest)
    section.heading("Latency")
    section.picture(latencies(timed), LATENCY_CAPTION)
    return section


def _show_contest(section: Section, contest: Contest) -> None:
    section.heading(f"The {contest.model} model on {contest.source}")
    (old, new), cases = contest.shares, "Pulses" if contest.model == "pulses" else "Windows"
    strangers = " For a ship that neither bundle was taught, the right answer is unknown." * (contest.model == "sonar")
    section.picture(
        paired_shares(contest.truths, ("old", old), ("new", new)), f"Right answers in each class.{strangers}"
    )
    scores = [("Mean of the classes", contest.counts.sum(), old.mean(), new.mean())]
    scores += zip(contest.truths, contest.counts, old, new, strict=True)
    rows = [(name, f"{count:,}", f"{a:.1%}", f"{b:.1%}", f"{100 * (b - a):+z.1f}") for name, count, a, b in scores]
    section.table(("Class", cases, "Old", "New", "Change, points"), rows)
    # The truths come first among the answers, so that the right ones lie on the diagonal.
    given = [label for labels, counts in contest.answers for label in np.array(labels)[counts.any(axis=0)].tolist()]
    columns = list(dict.fromkeys([*contest.truths, *given]))
    matrices = {
        age: (counts @ (np.array(labels)[:, None] == np.array(columns)), contest.truths, columns)
        for age, (labels, counts) in zip(("Old", "New"), contest.answers, strict=True)
    }
    section.picture(confusions(matrices), "Confusion matrices, in per cent of each row.")

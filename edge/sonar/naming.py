"""Names a whole passage, from its lines and from what the classifier made of its windows.

The classifier ranks the labels, but cannot tell a stranger. So a name stands only if the passage's signature matches
one that the label was taught. A label that has no signature must instead have been given to enough of the windows.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skerry.edge.reports import Candidate
from skerry.edge.sonar.model import UNKNOWN, SonarModel, taught_signatures
from skerry.edge.sonar.pooling import Pool
from skerry.edge.sonar.signature import MOST_LINES, Lines, same_lines, without
from skerry.kernels.arrays import Array, Floats

CANDIDATES = 3
NAMED_SHARE = 1 / 3  # Of the windows in the loud part of a passage. A stranger's get a name far less often.
LEAD = 1.3  # Over the next label's match. A stranger matches several about as well.
CLEAR = 1.5  # Times the least match. Chance never gives so much.
SURE = 0.9  # With this probability, the classifier may choose between sister ships.
SECOND_SHIP = 1.2  # Times the least match, for the lines that the first ship leaves.
EXPLAINING = 3  # Of a label's signatures. More would account for another ship's lines by chance.
UNHEARD_SHARE = 0.25  # A ship that lacks more of its taught lines has changed, and may have new ones.
STRANGERS_WORTH = 4  # In independent lines.
FLOOR = 1e-6  # On a window's probabilities, so that no one window can rule a label out.


class Verdict(NamedTuple):
    label: str
    confidence: float
    candidates: tuple[Candidate, ...]
    second_label: str | None


def evidence_of(probabilities: Floats) -> Floats:
    """What windows add up to."""
    return np.asarray(np.log(probabilities + np.float32(FLOOR)))


def pooled(mean_evidence: Array) -> Array:
    """A mean and not a sum, since the windows of one passage make the same mistakes."""
    odds = np.exp(mean_evidence - mean_evidence.max())
    return np.asarray(odds / odds.sum())


class PassageNamer:
    def __init__(self, model: SonarModel) -> None:
        self.labels, self.top_hz = model.card.labels, model.card.lofar.top_hz
        self._known = taught_signatures(model)
        self._taught: list[list[Lines]] = [[] for _ in self.labels]
        for lines, owner in zip(_lines_of(self._known.signatures.tobytes()), self._known.owners, strict=True):
            self._taught[owner].append(lines)
        self._by_lines = np.array([bool(own) for own in self._taught])
        self._needed = np.where(self._by_lines, self._known.least_match, NAMED_SHARE)

    def name(self, signature: Floats, loud: Pool, shares: Array) -> Verdict:
        """`shares` says, for each label, how many of the loud part's windows were given it."""
        probabilities = pooled(loud.evidence / loud.seconds)
        heard = Lines(without(signature, same_lines(signature[0], self._known.site_hz)))
        likeness = np.where(self._by_lines, [_best(heard, own) for own in self._taught], shares)
        scores = likeness + self._known.classifier_share * (probabilities - likeness)
        margins, ranking = likeness / self._needed, np.argsort(-scores, kind="stable").tolist()
        first, *others = ranking
        second = self._second(heard, first, others[:CANDIDATES], margins)
        rival = max((margins[other] for other in others if self.labels[other] != second), default=0)
        sure = margins[first] >= CLEAR and probabilities[first] >= SURE
        label, confidence = UNKNOWN, max(1 - margins[first] / 2, 0.5)  # An even chance at the threshold.
        if margins[first] >= 1 and (margins[first] >= LEAD * rival or sure):
            label, confidence = self.labels[first], min(0.5 + (margins[first] - 1) / (CLEAR - 1) / 2, 1)
        elif probabilities[first] >= self._known.least_probability:
            label, confidence, second = self.labels[first], probabilities[first], None
        best = [Candidate(self.labels[at], round(float(scores[at]), 3)) for at in ranking if self.labels[at] != UNKNOWN]
        return Verdict(
            label, round(float(confidence), 3), tuple(best[:CANDIDATES]), None if label == UNKNOWN else second
        )

    def _second(self, heard: Lines, first: int, others: list[int], margins: Array) -> str | None:
        """Another ship in the lines that the first leaves unexplained: by name, or `unknown` for a stranger."""
        others = [other for other in others if self.labels[other] != UNKNOWN]
        if not self._taught[first]:
            return next((self.labels[other] for other in others if margins[other] >= 1), None)
        nearest = sorted(self._taught[first], key=heard.match, reverse=True)[:EXPLAINING]
        left = heard.unexplained(nearest)
        match, other = max(((_best(left, self._taught[other]), other) for other in others), default=(0, 0))
        if match >= SECOND_SHIP * self._known.least_match:
            return self.labels[other]
        taught = Lines(nearest[0].signature)  # A copy, so that its table of shifts is not kept.
        as_taught = taught.unexplained([heard]).worth <= UNHEARD_SHARE * taught.worth
        return UNKNOWN if as_taught and left.worth >= STRANGERS_WORTH and _as_loud(left, heard) else None


@lru_cache(maxsize=1)
def _lines_of(signatures: bytes) -> list[Lines]:
    """They take as long to make as a minute of audio takes to hear, and each recording has a namer of its own."""
    return [Lines(signature) for signature in np.frombuffer(signatures, np.float32).reshape(-1, 2, MOST_LINES)]


def _best(heard: Lines, taught: Sequence[Lines]) -> float:
    return max(map(heard.match, taught), default=0)


def _as_loud(part: Lines, whole: Lines) -> bool:
    """Faint lines may be a known ship's own, which were under the noise when it was taught."""
    return bool(np.sum(part.signature[1] >= whole.signature[1, len(whole.signature[1]) // 3]) >= STRANGERS_WORTH)

"""Finds the same audio in two clips, which would let a model be scored on what it has learnt."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from skerry.kernels.arrays import Array, Floats
from skerry.training.sonar.recordings import Clip

SHARED = 0.25  # Of the shorter clip's windows. Copies keep most of their marks, and chance matches next to none.


def waveform_mark(raw: Floats) -> int:
    """The shape that follows a window's peak. A copy keeps it when it is trimmed, scaled or packed without loss."""
    step = len(raw) // 500
    peak = raw[: -24 * step].argmax()
    shape = raw[peak::step][:24].astype(float) - raw[peak]
    steps = np.rint(1000 * shape / (np.abs(shape).max() or 1)).astype("<i2")
    return int.from_bytes(hashlib.blake2b(steps.tobytes(), digest_size=8).digest())


def spectrum_mark(tonals: Floats) -> int:
    """The ups and downs of a window's tonals. A copy keeps them when it is resampled or given fewer bits."""
    some = tonals[:: max(len(tonals) // 65, 1)][:65]
    return int.from_bytes(np.packbits(some[1:] > some[:-1]).tobytes())


def duplicates(clips: Sequence[Clip], marks: Sequence[Array]) -> list[str]:
    """`marks` has a row for each window of each clip. Clips of one group and label may overlap."""
    owners: dict[int, int] = {}
    problems = []
    for i, clip in enumerate(clips):
        shared: Counter[int] = Counter()
        for window in marks[i].tolist():
            shared.update({owners.setdefault(mark, i) for mark in window} - {i})
        for other, count in shared.items():
            apart = (clip.group, clip.label) != (clips[other].group, clips[other].label)
            if apart and count >= SHARED * min(len(marks[i]), len(marks[other])):
                problems.append(f"{clip.name} holds the same audio as {clips[other].name}")
    return problems

"""Finds labelled audio: in a manifest, in a folder for each label, or by simulation."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from skerry.edge.sonar.model import MAX_LABEL
from skerry.firmware_bridge.audio_file import AudioFile, audio_files
from skerry.firmware_bridge.errors import SkerryError, explain
from skerry.firmware_bridge.files import FilePath
from skerry.firmware_bridge.tables import open_table
from skerry.kernels.arrays import Floats
from skerry.training.sonar.fleet import FLEET, Ship, random_passage, simulate_ship

log = logging.getLogger("skerry")


@dataclass(frozen=True)
class Clip:
    """An unbroken piece of audio. Clips that share a `recording` never fall on both sides of a score."""

    name: str  # For messages.
    label: str
    recording: str
    sample_rate: int
    seconds: float  # As the header has it, which is good enough to plan by.
    blocks: Callable[[], Iterator[Floats]]


def find_clips(source: FilePath) -> list[Clip]:
    source = Path(source)
    clips = _from_folders(source) if source.is_dir() else _from_manifest(source)
    spellings: dict[str, str] = {}
    for clip in clips:
        if (first := spellings.setdefault(clip.label.casefold(), clip.label)) != clip.label:
            raise SkerryError(f"{clip.name}: the labels {clip.label!r} and {first!r} differ only in letter case")
    return clips


def simulated_clips(rng: np.random.Generator, passages: int = 200, seconds: int = 2) -> list[Clip]:
    def blocks(ship: Ship, seed: int) -> Iterator[Floats]:
        rng = np.random.default_rng(seed)
        yield simulate_ship(ship, random_passage(rng, seconds), seconds, 16000, rng)

    return [
        Clip(ship.label, ship.label, f"{ship.label}-{i}", 16000, seconds, partial(blocks, ship, int(seed)))
        for ship in FLEET
        for i, seed in enumerate(rng.integers(1 << 62, size=passages))
    ]


def _from_folders(root: Path) -> list[Clip]:
    paths = audio_files(root)
    if not paths:
        raise SkerryError(f"{root} holds no audio; give a manifest, or a folder with a folder for each label")
    if loose := [path for path in paths if path.parent == root]:
        raise SkerryError(f"{loose[0]} has no label; move it into its label's folder, or give a manifest")
    return [_clip(str(path), path, path.relative_to(root).parts[0], str(path)) for path in paths]


def _from_manifest(manifest: Path) -> list[Clip]:
    clips, unlabelled = [], []
    with open_table(manifest, ("path", "label"), ("recording",)) as (table, body):
        for number, cells in table.rows(body, table.header_line):
            row = {name: cells[position] for name, position in table.columns.items()}
            if not row["label"]:
                unlabelled.append(number)
                continue
            if not row["path"]:
                raise SkerryError(f"{manifest} line {number}: the path is empty")
            path = manifest.parent / row["path"].replace("\\", "/")
            name = f"{manifest} line {number} ({row['path']})"
            clips.append(_clip(name, path, row["label"], row.get("recording") or str(path.resolve())))
    if unlabelled and not clips:
        raise SkerryError(f"{manifest} has no labels yet; fill in its label column")
    if unlabelled:
        log.warning("%s: left out %d rows with no label, from line %d", manifest, len(unlabelled), unlabelled[0])
    return clips


def _clip(name: str, path: Path, label: str, recording: str) -> Clip:
    def blocks() -> Iterator[Floats]:
        with AudioFile(path) as audio:
            yield from audio.blocks()

    if len(label) > MAX_LABEL:
        raise SkerryError(f"{name}: a label may have up to {MAX_LABEL} characters")
    with explain(name), AudioFile(path) as audio:
        return Clip(name, label, recording, audio.sample_rate, audio.stated_seconds, blocks)

"""Writes the passages in some recordings: as CSV, or as a selection table for Raven."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from skerry.edge.reports import Passage
from skerry.tools.cli import printable
from skerry.tools.results import write_rows

CSV_HEADER = ("file", "start_s", "end_s", "label", "confidence", "tonals_hz", "shaft_hz", "blade_hz")
RAVEN_HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin Path", "File Offset (s)", "Annotation", "Confidence", "Tonals (Hz)", "Shaft (Hz)", "Blade (Hz)"),
)


class FilePassage(NamedTuple):
    path: Path
    earlier_s: float  # The length of the files before it. Raven lays a set of files end to end.
    passage: Passage


def write_passages(file: BinaryIO, found: Iterable[FilePassage]) -> None:
    rows = [(str(path), passage.start_s, passage.end_s, passage.label, *_about(passage)) for path, _, passage in found]
    write_rows(file, [CSV_HEADER, *rows])


def write_raven(file: BinaryIO, found: Iterable[FilePassage], channel: int, top_hz: float) -> None:
    """Raven knows no quoting, so tabs and line breaks in text are spelt out."""
    rows: list[tuple[object, ...]] = [RAVEN_HEADER]
    for number, (path, earlier_s, passage) in enumerate(found, 1):
        times = round(earlier_s + passage.start_s, 6), round(earlier_s + passage.end_s, 6)
        source = printable(str(path.resolve())), passage.start_s
        rows.append(
            (number, "Spectrogram 1", channel, *times, 0, top_hz, *source, printable(passage.label), *_about(passage))
        )
    write_rows(file, rows, "\t")


def _about(passage: Passage) -> tuple[object, ...]:
    return f"{passage.confidence:.3f}", " ".join(map(str, passage.tonals_hz)), passage.shaft_hz, passage.blade_hz

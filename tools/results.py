"""Writes results as CSV."""

import csv
import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

import numpy as np

from skerry.firmware_bridge.files import whole_file
from skerry.firmware_bridge.sorted_rows import spell_sorted
from skerry.kernels.arrays import Array, Pulses

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def open_output(path: Path | None) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdout.buffer) if path is None or str(path) == "-" else whole_file(path)


def write_rows(file: BinaryIO, rows: Iterable[Sequence[object]], separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    file.write(_spell(rows, separator))


def write_pulses(file: BinaryIO, pulses: Pulses) -> None:
    """A pulse table to be labelled: `direct` is empty, and the pulses' own label stands beside it."""
    names = ("rf_mhz", "pw_us", "pa_dbm", "doa_deg", "emitter", "pri_us")
    toa_us = [Decimal(toa_ns).scaleb(-3) for toa_ns in pulses["toa_ns"].tolist()]
    rows = zip(toa_us, *(pulses[name] for name in names), [""] * len(pulses), pulses["direct"], strict=True)
    write_rows(file, [("toa_us", *names, "direct", "heard_as_direct"), *rows])


def write_sorted(file: BinaryIO, blocks: Iterable[Array], emitter_names: Mapping[str, int]) -> None:
    """The blocks are results from `PulseSorter`. An emitter that had a name in its table gets it back."""
    spelt = {number: _spell([[name]], ",").removesuffix(b"\n") for name, number in emitter_names.items()}
    names = [spelt.get(number, b"%d" % number) for number in range(max(spelt, default=-1) + 1)]
    write_rows(file, [("emitter", "direct", "p_direct")])
    for results in blocks:
        file.write(spell_sorted(results["emitter"], results["direct"].view(np.uint8), results["p_direct"], names))


def _spell(rows: Iterable[Sequence[object]], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode(errors="backslashreplace")

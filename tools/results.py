"""Writes results as CSV."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

import numpy as np

from skerry.firmware_bridge.files import whole_file
from skerry.kernels.arrays import Array, Pulses

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 1 << 16


def open_output(path: Path | None) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdout.buffer) if path is None or str(path) == "-" else whole_file(path)


def write_rows(file: BinaryIO, rows: Iterable[Sequence[object]], separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell for cell in row]
        for row in rows
    )
    file.write(text.getvalue().encode(errors="backslashreplace"))


def write_pulses(file: BinaryIO, pulses: Pulses) -> None:
    """A pulse table to be labelled: `direct` is empty, and the pulses' own label stands beside it."""
    names = ("rf_mhz", "pw_us", "pa_dbm", "doa_deg", "emitter", "pri_us")
    toa_us = [Decimal(toa_ns).scaleb(-3) for toa_ns in pulses["toa_ns"].tolist()]
    rows = zip(toa_us, *(pulses[name] for name in names), [""] * len(pulses), pulses["direct"], strict=True)
    write_rows(file, [("toa_us", *names, "direct", "heard_as_direct"), *rows])


def write_sorted(file: BinaryIO, results: Array) -> None:
    """Millions of rows are usual, so their bytes are laid out in arrays."""
    write_rows(file, [("emitter", "direct", "p_direct")])
    thousand = np.array([b"%03d" % i for i in range(1000)])
    for first in range(0, len(results), ROWS_AT_ONCE):
        part = results[first : first + ROWS_AT_ONCE]
        emitters, which = np.unique(part["emitter"], return_inverse=True)
        millionths = (part["p_direct"].astype(float) * 1e6).astype(np.int32)  # Down, so 0.5 still divides them.
        columns = [
            np.array([b"%d," % emitter for emitter in emitters])[which],
            np.array([b"0,0.", b"1,0.", b"1,1."])[part["direct"] + millionths // 1_000_000],
            thousand[millionths // 1000 % 1000],
            thousand[millionths % 1000],
            np.full(len(part), b"\n"),
        ]
        file.write(np.rec.fromarrays(columns).tobytes().replace(b"\0", b""))

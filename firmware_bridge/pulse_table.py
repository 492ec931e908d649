"""Reads a table of pulses."""

from itertools import islice

import numpy as np

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.files import FilePath
from skerry.firmware_bridge.tables import Table, open_table
from skerry.firmware_bridge.ticks import parse_ticks
from skerry.kernels.arrays import PULSE, Array, Pulses, make_pulses

REQUIRED = ("toa_us", "rf_mhz", "pw_us", "pa_dbm", "doa_deg")
OPTIONAL = ("emitter", "pri_us", "direct")
LINES_AT_ONCE = 16384
MAX_VALUE = 1e11
TOA_CELL = "S40"

# What may stand for a number in the columns that need not be filled in.
WORDS = {"pri_us": {"": "0"}, "direct": {"": "-1", "true": "1", "false": "0"}}
EXPECTED = {"emitter": "a whole number", "direct": "1 or 0"}


def read_pulses(path: FilePath) -> Pulses:
    """The table's rows as `PULSE` records, in the order of the file.

    The columns are toa_us, rf_mhz, pw_us, pa_dbm and doa_deg, and if wanted emitter, pri_us and direct.
    """
    parts = [np.zeros(0, PULSE)]
    with open_table(path, REQUIRED, OPTIONAL) as (table, body):
        lines_before = table.header_line
        while lines := list(islice(body, LINES_AT_ONCE)):
            parts.append(read_lines(table, lines, lines_before))
            lines_before += len(lines)
    return np.concatenate(parts)


def read_lines(table: Table, lines: list[str], lines_before: int = 0) -> Pulses:
    try:
        return _read_plain(table, lines)
    except ValueError:
        return _read_by_cell(table, lines, lines_before)


def _read_plain(table: Table, lines: list[str]) -> Pulses:
    """The quick way, for full rows of numbers. Raises ValueError on anything else."""
    if not lines[0].strip():
        raise ValueError("an empty line")
    names = {position: name for name, position in table.columns.items()}
    kinds = dict.fromkeys(table.columns, "f8") | {"toa_us": TOA_CELL}
    record = [(names.get(i, f"#{i}"), kinds[names[i]] if i in names else "U1") for i in range(table.width)]
    cells = np.loadtxt(lines, record, comments=None, delimiter=table.separator, quotechar='"', ndmin=1)
    return _gather({name: _column(name, cells[name]) for name in table.columns})


def _read_by_cell(table: Table, lines: list[str], lines_before: int) -> Pulses:
    """The patient way: skips empty rows, reads decimal commas and words, and names the first bad cell."""
    rows = list(table.rows(lines, lines_before))

    def read(name: str, rows: list[tuple[int, list[str]]]) -> Array:
        cells = [cells[table.columns[name]] for _, cells in rows]
        words = WORDS.get(name, {})
        numbers = [words.get(cell.lower(), cell).replace("\N{MINUS SIGN}", "-") for cell in cells]
        if table.separator != ",":
            numbers = [number.replace(",", ".") for number in numbers]
        try:
            return _column(name, np.array(numbers, TOA_CELL if name == "toa_us" else "f8"))
        except ValueError:
            if len(rows) > 1:  # Halve the rows until the bad one stands alone.
                read(name, rows[: len(rows) // 2])
                read(name, rows[len(rows) // 2 :])
            cause = "NaN" if cells[0].lower() == "nan" else repr(cells[0][:40]) if cells[0] else "empty"
            expected = EXPECTED.get(name, "a finite number in range")
            raise SkerryError(f"{table.name} line {rows[0][0]}: {name} is {cause}, and must be {expected}") from None

    return _gather({name: read(name, rows) for name in table.columns})


def _column(name: str, cells: Array) -> Array:
    if name == "toa_us":
        return parse_ticks(cells, 3)
    if name == "emitter":
        usable = (cells == np.rint(cells)) & (np.abs(cells) < 2**31)
    else:
        usable = np.isin(cells, (-1, 0, 1)) if name == "direct" else np.abs(cells) < MAX_VALUE
    if not usable.all():
        raise ValueError(name)
    return cells


def _gather(columns: dict[str, Array]) -> Pulses:
    return make_pulses(columns.pop("toa_us"), **columns)

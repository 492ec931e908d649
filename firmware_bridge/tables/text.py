"""Finds the header of a table as people save one: any usual separator or letter case, under any title."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.files import FilePath, note_table_read

SEPARATORS = (",", ";", "\t", "|", " ")
MAX_TITLE_LINES = 100
MAX_ROW = 100_000  # Characters.
NO_BREAK_SPACES = re.compile("[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{FIGURE SPACE}]")


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, int]  # The position of each wanted column that is there.
    width: int  # How many cells the header has.
    separator: str
    header_line: int  # Counted from 1.

    def rows(self, lines: Iterable[str], lines_before: int) -> Iterator[tuple[int, list[str]]]:
        """The line number and stripped cells of each row that is not empty, padded to the header's width."""
        for number, row in _split(lines, self.separator, self.name):
            number, cells = lines_before + number, [plain_spaces(cell) for cell in row]
            if any(cells[self.width :]):
                raise SkerryError(f"{self.name} line {number} has {len(cells)} cells, and the header {self.width}")
            if any(cells):
                yield number, cells + [""] * (self.width - len(cells))


@contextmanager
def open_table(path: FilePath, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tuple[Table, TextIO]]:
    """Yield the table's layout, and the lines after its header."""
    with open_text(path) as file:
        yield find_header(file, str(path), required, optional), file


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    note_table_read(path)
    try:
        with (gzip.open if Path(path).suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise SkerryError(f"{path} is not a whole gzip file: {error}") from error
    except UnicodeDecodeError as error:
        raise SkerryError(f"{path} is not UTF-8 text; unpack it if it is packed, or save it as CSV UTF-8") from error


def csv_files(folder: Path) -> list[Path]:
    """The tables under a folder, at any depth. A gzipped one is left out if it lies unpacked beside itself."""
    tables = [path for path in sorted(folder.rglob("*")) if path.name.lower().endswith((".csv", ".csv.gz"))]
    return [path for path in tables if path.suffix.lower() == ".csv" or not path.with_suffix("").exists()]


def first_lines(file: TextIO, count: int, name: str) -> list[str]:
    lines = []
    for line in islice(iter(lambda: file.readline(MAX_ROW + 1), ""), count):
        if len(line) > MAX_ROW:
            raise SkerryError(f"{name} is not a table: it has a line of more than {MAX_ROW:,} characters")
        lines.append(line)
    return lines


def join_quoted(lines: Iterable[str]) -> list[str]:
    """Makes one line of a row in which a quoted cell holds line breaks, as a wrapped heading does."""
    rows: list[list[str]] = []
    inside = False
    for line in lines:
        if not inside:
            rows.append([])
        rows[-1].append(line)
        if line.count('"') % 2:
            inside = not inside and bool(re.search(r'(^|[,;\t|])"', line))
    return ["".join(row) for row in rows]


def split_line(line: str, separator: str, name: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line.replace("\n", " ")
    _, row = next(_split([line], separator, name))
    return [cell.strip() for cell in row]


def plain_spaces(cell: str) -> str:
    """Stripped, and with the no-break spaces that spreadsheets and web pages leave as ordinary ones."""
    return cell.strip() if cell.isascii() else NO_BREAK_SPACES.sub(" ", cell.strip())


class HeaderLine(NamedTuple):
    cells: list[str]
    separator: str
    number: int  # Counted from 1.
    missing: list[str]


def nearest_header(
    lines: Iterable[str],
    required: Sequence[str],
    headings: Callable[[str, str], list[str]],
    has: Callable[[str, list[str]], object],
) -> HeaderLine:
    """The first line whose `headings`, with some separator, have all that is required. Or else the nearest to that."""
    nearest = HeaderLine([], SEPARATORS[0], 0, list(required))
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
        for separator in SEPARATORS:
            cells = headings(line, separator)
            missing = [column for column in required if not has(column, cells)]
            if not missing:
                return HeaderLine(cells, separator, number, missing)
            if len(missing) < len(nearest.missing):
                nearest = HeaderLine(cells, separator, number, missing)
    return nearest


def find_header(lines: Iterable[str], name: str, required: Sequence[str], optional: Sequence[str]) -> Table:
    def headings(line: str, separator: str) -> list[str]:
        row = split_line(line.lstrip("#"), separator, name)
        return ["_".join(cell.lower().replace("-", " ").split()) for cell in row]

    cells, separator, number, missing = nearest_header(lines, required, headings, lambda column, row: column in row)
    if missing:
        raise SkerryError(f"{name} has no column {', '.join(missing)}; its header must name {', '.join(required)}")
    wanted = [column for column in (*required, *optional) if column in cells]
    if twice := [column for column in wanted if cells.count(column) > 1]:
        raise SkerryError(f"{name} has two columns named {twice[0]}")
    return Table(name, {column: cells.index(column) for column in wanted}, len(cells), separator, number)


def _split(lines: Iterable[str], separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise SkerryError(f"{name} is not a table: {error}") from error

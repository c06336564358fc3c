"""Find the table in a CSV file: its separator, its header and the columns that are wanted."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from adbandit.errors import UserError
from adbandit.importers.text import read_text

SEPARATORS = ",\t;|"
MAX_TITLE_ROWS = 100

# A row with another separator is one cell that holds its numbers.
RUN_TOGETHER = re.compile(r"[,;|] ?\d[\d.]*[,;|] ?\d| \d[\d.,]* \d+$")


@dataclass(frozen=True)
class Column:
    """How to recognise a column.

    `headings` are groups of spellings, the likeliest first. The first group with a match
    decides, and two matches within it are ambiguous. `option` lets the user name the column.
    """

    headings: tuple[str, ...]
    required: bool = True
    option: str | None = None
    named: str | None = None

    def find(self, header: list[str]) -> list[int]:
        """The positions in `header` that could be this column."""
        folded = [fold(cell) for cell in header]
        if self.named is not None:
            exact = [at for at, cell in enumerate(header) if cell == self.named.strip()]
            return exact or [at for at, cell in enumerate(folded) if cell == fold(self.named)]
        for group in self.headings:
            spellings = {fold(spelling) for spelling in group.split(",")}
            if found := [at for at, cell in enumerate(folded) if cell in spellings]:
                return found
        return []


@dataclass(frozen=True, slots=True)
class Row:
    """A line under the header. `values` has the wanted columns that the file has."""

    path: Path
    line: int
    values: dict[str, str]
    cells: list[str]

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.path}, line {self.line}: {cause}")


def fold(heading: str) -> str:
    """A heading without its case, accents, spacing and punctuation."""
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKD", heading).casefold())


def read_table(path: Path, columns: Mapping[str, Column]) -> list[Row]:
    """The rows of the table, without titles, notes, blank rows and repeats of the header."""
    text = read_text(path)
    separator, header = _find_header(path, text, columns)
    positions = _positions(header, columns)
    rows = []
    for line, record in _records(path, text, separator):
        if line <= header.line:
            continue
        if any(_holds_a_row(cell, separator, header) for cell in record if "\n" in cell):
            raise UserError(f"{path}, line {line}: a quote is never closed")
        cells = _tidy(record)
        if _is_note(cells, header) or _is_repeat(cells, header):
            continue
        values = {name: cells[at] for name, at in positions.items() if at < len(cells)}
        row = Row(path, line, values, cells)
        if len(values) < len(positions) or any(cells[len(header.cells) :]):
            raise row.error(
                f"the header has {len(header.cells)} cells and this line has {len(cells)}; "
                f"give every column a value, and quote any that holds {separator!r}"
            )
        rows.append(row)
    if not rows:
        raise header.error("no rows under the header")
    return rows


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its cells."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise UserError(f"{path}, line {line}: a quote is never closed") from None


def _tidy(cells: list[str]) -> list[str]:
    """Text that looks the same is the same: one kind of space, one form of each accent."""
    return [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]


def _find_header(path: Path, text: str, columns: Mapping[str, Column]) -> tuple[str, Row]:
    """The earliest line, under any separator, that names most of the required columns."""
    required = [column for column in columns.values() if column.required]
    candidates = [
        (separator, Row(path, line, {}, _tidy(cells)))
        for separator in SEPARATORS
        for line, cells in islice(_records(path, text[:65_536], separator), MAX_TITLE_ROWS)
        if "".join(cells).strip()
    ]
    if not candidates:
        raise UserError(f"{path}: the file is empty")

    def likeness(candidate: tuple[str, Row]) -> tuple[int, bool, int]:
        row = candidate[1]
        found = sum(bool(column.find(row.cells)) for column in required)
        return found, len(row.cells) >= len(required), -row.line

    return max(candidates, key=likeness)


def _positions(header: Row, columns: Mapping[str, Column]) -> dict[str, int]:
    positions: dict[str, int] = {}
    taken = {at for column in columns.values() if column.named for at in column.find(header.cells)}
    unclaimed = ["" if at in taken else cell for at, cell in enumerate(header.cells)]
    for name, column in columns.items():
        found = column.find(header.cells if column.named else unclaimed)
        remedy = f"; name it with {column.option}" if column.option else ""
        if len(found) > 1:
            rivals = " or ".join(repr(header.cells[at]) for at in found)
            if len({header.cells[at] for at in found}) == 1:
                remedy = "; rename one of them"
            raise header.error(f"the {name} column could be {rivals}{remedy}")
        if found:
            positions[name] = found[0]
        elif column.required or column.named:
            seen = ", ".join(repr(cell[:40]) for cell in header.cells[:20] if cell)
            raise header.error(f"no {column.named or name!r} column among {seen}{remedy}")
    return positions


def _holds_a_row(cell: str, separator: str, header: Row) -> bool:
    """A stray quote swallows the lines below it, which would lose their counts unnoticed."""
    return any(
        line.count(separator) >= len(header.cells) - 1 and re.search(r"\d", line)
        for line in cell.split("\n")[1:]
    )


def _is_note(cells: list[str], header: Row) -> bool:
    """A blank row, a comment, or a remark such as "Exported on Monday" in the first cell."""
    if any(cells[1:]):
        return cells[0].startswith("#") and len(cells) < len(header.cells)
    return not cells or not RUN_TOGETHER.search(cells[0])


def _is_repeat(cells: list[str], header: Row) -> bool:
    """Files joined end to end repeat the header, and its byte-order mark with it."""
    return cells[1:] == header.cells[1:] and fold(cells[0]) == fold(header.cells[0])

"""Find the table in a CSV file or a workbook: its separator or sheet, header and columns."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from adbandit.errors import UserError
from adbandit.importers.text import MAX_MEGABYTES, decode, read_bytes
from adbandit.importers.workbook import SIGNATURE, Record, read_sheets

SEPARATORS = ",\t;|"
MAX_TITLE_ROWS = 100
DASHES = "-\u2013\u2014"
API_PREFIX = re.compile(r"^(dimension(attribute)?|column|metrics)\.(?=\w)")

# A row with another separator is one cell that holds its numbers.
RUN_TOGETHER = re.compile(r"[,;|] ?\d[\d.]*[,;|] ?\d| \d[\d.,]* \d+$")


@dataclass(frozen=True)
class Column:
    """How to recognise a column.

    `headings` are groups of spellings, the likeliest first. The first group with a match
    decides, and two matches within it are ambiguous. Where `first_filled`, every match counts,
    in the order of the spellings. `option` lets the user name the column.
    """

    headings: tuple[str, ...]
    required: bool = True
    option: str | None = None
    named: str | None = None
    first_filled: bool = False

    def find(self, header: list[str]) -> list[int]:
        """The positions in `header` that could be this column, the best first."""
        folded = [fold(cell) for cell in header]
        if self.named is not None:
            exact = [at for at, cell in enumerate(header) if cell == self.named.strip()]
            return exact or [at for at, cell in enumerate(folded) if cell == fold(self.named)]
        for group in [",".join(self.headings)] if self.first_filled else self.headings:
            ranks = _ranks(group)
            if found := [at for at, cell in enumerate(folded) if cell in ranks]:
                return sorted(found, key=lambda at: ranks[folded[at]])
        return []


@dataclass(frozen=True, slots=True)
class Row:
    """A line under the header. `values` has the wanted columns that the file has."""

    path: Path
    line: int
    values: dict[str, str]
    cells: list[str]

    def first_filled(self, positions: Iterable[int]) -> int | None:
        """The first of these cells that holds more than dashes."""
        cells = self.cells
        return next((at for at in positions if at < len(cells) and cells[at].strip(DASHES)), None)

    def message(self, cause: str) -> str:
        return f"{self.path}, line {self.line}: {cause}"

    def error(self, cause: str) -> UserError:
        return UserError(self.message(cause))


def fold(heading: str) -> str:
    """A heading without its case, accents, spacing and punctuation."""
    plain = unicodedata.normalize("NFKD", heading).casefold()
    return re.sub(r"[^\w%]|_", "", API_PREFIX.sub("", plain))


@cache
def _ranks(spellings: str) -> dict[str, int]:
    return {name: rank for rank, name in enumerate(dict.fromkeys(map(fold, spellings.split(","))))}


class Table:
    """A file's table, under the line that is most like a header with the `required` columns."""

    def __init__(
        self, path: Path, required: Iterable[Column], megabytes: int = MAX_MEGABYTES
    ) -> None:
        self._path = path
        self._required = list(required)
        self._separator = ""
        self._records: Iterable[Record]
        if (data := read_bytes(path, megabytes)).startswith(SIGNATURE):
            sheets = read_sheets(path, data)
            headers = self._headers(sheets)
            whole = [name for name, row in headers.items() if all(self._found_in(row))]
            if len(whole) > 1:
                raise UserError(
                    f"{path}: the sheets {whole[0]!r} and {whole[1]!r} both hold such a table; "
                    "hide or delete all but one"
                )
            name, self.header = next(iter(headers.items()))
            self._records = sheets[name]
        else:
            text = decode(path, data)
            tops = {each: _records(path, text[:65_536], each) for each in SEPARATORS}
            self._separator, self.header = next(iter(self._headers(tops).items()))
            self._records = _records(path, text, self._separator)

    def rows(self, columns: Mapping[str, Column]) -> list[Row]:
        """The rows, without titles, notes, blank rows and repeats of the header."""
        header, separator = self.header, self._separator
        positions = find_columns(header, columns)
        least = max(found[0] for found in positions.values()) + 1
        rows = []
        for line, record in self._records:
            if line <= header.line:
                continue
            row = Row(self._path, line, {}, cells := _tidy(record))
            if separator and any(_holds_a_row(c, separator, header) for c in record if "\n" in c):
                raise row.error("a quote is never closed")
            if _is_note(cells, header) or _is_repeat(cells, header):
                continue
            if separator and (len(cells) < least or any(cells[len(header.cells) :])):
                raise row.error(
                    f"the header has {len(header.cells)} cells and this line has {len(cells)}; "
                    f"give every column a value, and quote any that holds {separator!r}"
                )
            for name, found in positions.items():
                at = row.first_filled(found) if found[1:] else None
                row.values[name] = cells[found[0] if at is None else at]
            rows.append(row)
        if not rows:
            raise header.error("no rows under the header")
        return rows

    def records(self) -> Iterator[Record]:
        """The same lines as `rows`, untidied and one at a time, for a table of millions."""
        header, width = self.header, len(self.header.cells)
        for line, record in self._records:
            if line <= header.line:
                continue
            if len(record) != width or not record[-1] or record[-1] == header.cells[-1]:
                cells = _tidy(record)
                if _is_note(cells, header) or _is_repeat(cells, header):
                    continue
                if len(cells) < width or any(cells[width:]):
                    cause = f"the header has {width} cells and this line has {len(cells)}"
                    raise Row(self._path, line, {}, cells).error(cause)
            yield line, record

    def _headers(self, readings: Mapping[str, Iterable[Record]]) -> dict[str, Row]:
        """The likeliest header of each sheet or separator, and the likeliest of them first."""
        headers = {}
        for name, records in readings.items():
            top = [(line, _tidy(cells)) for line, cells in islice(records, MAX_TITLE_ROWS)]
            if rows := [Row(self._path, line, {}, cells) for line, cells in top if any(cells)]:
                headers[name] = max(rows, key=self._likeness)
        if not headers:
            raise UserError(f"{self._path}: the file is empty")
        return dict(sorted(headers.items(), key=lambda item: self._likeness(item[1]), reverse=True))

    def _found_in(self, row: Row) -> list[bool]:
        return [bool(column.find(row.cells)) for column in self._required]

    def _likeness(self, row: Row) -> tuple[int, bool, int]:
        return sum(self._found_in(row)), sum(map(bool, row.cells)) >= len(self._required), -row.line


def read_table(path: Path, columns: Mapping[str, Column]) -> list[Row]:
    return Table(path, (column for column in columns.values() if column.required)).rows(columns)


def _records(path: Path, text: str, separator: str) -> Iterator[Record]:
    """Each record's first line, and its cells."""
    # A StringIO would hold four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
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


def find_columns(header: Row, columns: Mapping[str, Column]) -> dict[str, list[int]]:
    positions = {}
    taken = {at for column in columns.values() if column.named for at in column.find(header.cells)}
    unclaimed = ["" if at in taken else cell for at, cell in enumerate(header.cells)]
    for name, column in columns.items():
        found = column.find(header.cells if column.named else unclaimed)
        remedy = f"; name it with {column.option}" if column.option else ""
        headings = [header.cells[at] for at in found]
        if column.first_filled and not column.named:
            headings = [heading for heading in headings if heading == headings[0]]
        if len(headings) > 1:
            remedy = remedy if len(set(headings)) > 1 else "; rename one of them"
            rivals = " or ".join(map(repr, headings))
            raise header.error(f"the {name} column could be {rivals}{remedy}")
        if found:
            positions[name] = found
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

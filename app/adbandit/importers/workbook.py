"""The sheets of an Excel workbook, as rows of text."""

import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from adbandit.errors import UserError
from adbandit.importers.text import SAVE_AS

SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_MEGABYTES = 500
# A sheet is held as a full rectangle, so one stray cell in a far corner would exhaust the memory.
MAX_CELLS = 20_000_000
EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:(([A-Z]{1,3})(\d{1,7}))"')

Record = tuple[int, list[str]]


def read_sheets(path: Path, data: bytes) -> dict[str, list[Record]]:
    """Each visible sheet's rows, with their numbers."""
    try:
        _check_size(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {
            sheet.name: list(_records(book.get_sheet_by_name(sheet.name, load_merged_cells=True)))
            for sheet in book.sheets_metadata
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        }
    except (CalamineError, BadZipFile, zlib.error, RuntimeError, EOFError):
        raise UserError(f"{path}: not a workbook that can be read; {SAVE_AS}") from None


def _check_size(path: Path, data: bytes) -> None:
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 2**20:
            raise UserError(f"{path}: unpacks to over the limit of {MAX_UNPACKED_MEGABYTES} MB")
        if "xl/workbook.xml" not in archive.namelist():
            raise BadZipFile
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = EXTENT.search(part.read(4096))
            if extent and _column_number(extent[2]) * int(extent[3]) > MAX_CELLS:
                raise UserError(
                    f"{path}: a sheet reaches to cell {extent[1].decode()}, past the limit of "
                    f"{MAX_CELLS:,} cells; copy the table to a new workbook"
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    top, left = sheet.start or (0, 0)
    rows = [list(map(_text, row)) for row in sheet.to_python(preserve_errors=True)]
    # A name in cells that are merged downwards belongs to each of their rows.
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        merged = rows[first - top : last - top + 1] if first >= top else []
        if merged and 0 <= (at := column - left) < sheet.width and not merged[0][at].isdecimal():
            for row in merged:
                row[at] = merged[0][at]
    return enumerate(rows, top + 1)


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        # With exactly three decimals, 12.345 would be read as a count with a thousands mark.
        return f"{cell:.0f}" if cell.is_integer() else re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell))
    return str(cell)

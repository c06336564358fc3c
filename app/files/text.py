"""A file's text, however it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from app.errors import UserError

MAX_MEGABYTES = 50

# Left to choose among all code pages, the detector reads a short "Café" as Czech or Arabic.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_MEGABYTES * 2**20 + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_MEGABYTES * 2**20:
        raise UserError(f"{path}: larger than the limit of {MAX_MEGABYTES} MB")
    text = from_bytes(data, cp_isolation=ENCODINGS).best()
    if text is None:
        raise UserError(f"{path}: not a text file; save it as UTF-8 (a spreadsheet as CSV)")
    return str(text)

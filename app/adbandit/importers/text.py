"""A file's text, however it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from adbandit.errors import UserError

MAX_MEGABYTES = 50

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SAVE_AS = "save it as UTF-8 (a spreadsheet as CSV or .xlsx, with no password)"


def read_bytes(path: Path, megabytes: int = MAX_MEGABYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(megabytes * 2**20 + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    if len(data) > megabytes * 2**20:
        raise UserError(f"{path}: larger than the limit of {megabytes} MB")
    return data


def read_text(path: Path) -> str:
    return decode(path, read_bytes(path))


def decode(path: Path, data: bytes) -> str:
    # With no sample to study, only the byte-order mark and valid decoding decide. Judged by
    # how the text looks, a short "Brand™" in UTF-8 would be read as Windows-1252.
    text = from_bytes(data, steps=1, chunk_size=0, cp_isolation=ENCODINGS).best()
    if text is None or "\0" in str(text):
        raise UserError(f"{path}: not a text file; {SAVE_AS}")
    return str(text)

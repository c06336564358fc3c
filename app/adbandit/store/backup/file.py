"""A backup on disk: gzipped JSON lines, from a header to an end line. gzip holds the checksum."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from pydantic import BaseModel

from adbandit.errors import UserError
from adbandit.store.backup.records import RECORD, VERSION, Header, Record, Versions
from adbandit.store.keys import FORMAT

START = b'{"adbandit_backup":'
END = b'{"kind":"end"}\n'
GZIP_LEVEL = 2
"""At level 6 a backup takes twice the CPU, for a file that is a fifth smaller."""
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, ValueError)


@contextmanager
def writing(path: Path) -> Iterator[Callable[[BaseModel], object]]:
    """Yields a function that adds a line. The file appears whole, with mode 0600, or not at all."""
    try:
        _refuse_other_file(path)
        with (
            _replacing(path.resolve()) as file,
            gzip.GzipFile("", "wb", GZIP_LEVEL, file) as packed,
        ):
            yield lambda line: packed.write(line.model_dump_json().encode() + b"\n")
            packed.write(END)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


class BackupFile:
    """An open backup. Every pass reads the same file, even if a newer backup takes its name."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path = path
        self._file = file
        if not _is_backup(file):
            raise UserError(f"{path} is not an adbandit backup, or its start is damaged")
        with self._unpacked() as lines:
            line = lines.readline()
            versions = Versions.model_validate_json(line)
            if versions.adbandit_backup > VERSION or versions.format > FORMAT:
                raise UserError(f"{path} comes from a newer adbandit; upgrade this one")
            self.header = Header.model_validate_json(line)

    def records(self) -> Iterator[Record]:
        """Yield the records in order. Damage may be reported only after the last one."""
        with self._unpacked() as lines:
            lines.readline()
            while (line := lines.readline()) != END:
                yield RECORD.validate_json(line)
            if lines.read(1):
                raise self.damaged()

    def damaged(self) -> UserError:
        return UserError(f"{self._path} is damaged or cut short")

    @contextmanager
    def _unpacked(self) -> Iterator[gzip.GzipFile]:
        self._file.seek(0)
        try:
            with gzip.GzipFile(fileobj=self._file) as lines:
                yield lines
        except DAMAGE:
            raise self.damaged() from None


@contextmanager
def reading(path: Path) -> Iterator[BackupFile]:
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a regular file")
        file = path.open("rb")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    with file:
        yield BackupFile(path, file)


def _is_backup(file: IO[bytes]) -> bool:
    with suppress(*DAMAGE), gzip.GzipFile(fileobj=file) as lines:
        return lines.read(len(START)) == START
    return False


def _refuse_other_file(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise UserError(f"{path} is not a regular file")
    with path.open("rb") as file:
        if file.peek() and not _is_backup(file):
            raise UserError(f"{path} exists and is not a backup; choose another name")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    descriptor, name = mkstemp(prefix=".adbandit-", suffix=".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)

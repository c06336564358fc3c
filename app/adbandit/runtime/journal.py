"""The private Redis's append-only files: the two things that Redis cannot be left to do."""

import os
from collections.abc import Iterator
from contextlib import suppress
from mmap import mmap
from pathlib import Path

BEGIN = b"*1\r\n$5\r\nMULTI\r\n"
END = b"*1\r\n$4\r\nEXEC\r\n"


def flush(directory: Path) -> None:
    """Put what Redis has written on the disk.

    With `appendfsync everysec` Redis would do this itself, but during each flush it answers
    without writing, and a kill then loses counts that were acknowledged.
    """
    for path in _files(directory):
        with suppress(FileNotFoundError), path.open("rb") as file:
            os.fsync(file)


def drop_torn_commit(directory: Path) -> None:
    """Remove a last commit that a crash left half written, and that so was never acknowledged.

    Redis skips it at this start but leaves it in the file, and counts it at the next.
    """
    for path in _files(directory):
        if not path.stat().st_size:
            continue
        with path.open("r+b") as file, mmap(file.fileno(), 0) as commands:
            begin, end = commands.rfind(BEGIN), commands.rfind(END)
        if begin > end:
            os.truncate(path, begin)


def _files(directory: Path) -> Iterator[Path]:
    return directory.glob("appendonlydir/*.incr.aof")

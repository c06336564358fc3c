"""The private Redis's append-only files: the three things that Redis cannot be left to do."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from mmap import mmap
from pathlib import Path

BEGIN = b"*1\r\n$5\r\nMULTI\r\n"
END = b"*1\r\n$4\r\nEXEC\r\n"
RESERVE_BYTES = 16 * 2**20
"""Twice the largest write, which is an admin call's body."""


def flush(directory: Path) -> None:
    """Put what Redis has written on the disk.

    With `appendfsync everysec` Redis would do this itself, but during each flush it answers
    without writing, and a kill then loses counts that were acknowledged.
    """
    for path in _files(directory):
        with suppress(FileNotFoundError), path.open("rb") as file:
            os.fsync(file)


def drop_torn_commit(directory: Path) -> None:
    """Remove a last commit that a crash left half written, which was never acknowledged.

    Redis skips it at this start but leaves it in the file, and counts it at the next.
    """
    for path in _files(directory):
        if not path.stat().st_size:
            continue
        with path.open("r+b") as file, mmap(file.fileno(), 0) as commands:
            begin, end = commands.rfind(BEGIN), commands.rfind(END)
        if begin > end:
            os.truncate(path, begin)


class Reserve:
    """Disk space that is held back for Redis's last write.

    Redis acknowledges the write that finds the disk full, and has it only in memory until there
    is room. Giving up the reserve makes that room.
    """

    def __init__(self, directory: Path) -> None:
        self.path = directory / "reserve"
        self._size = min(RESERVE_BYTES, shutil.disk_usage(directory).total // 16)

    def hold(self) -> bool:
        """Whether the reserve is in place, with room to spare. It is made if it is missing."""
        try:
            free = shutil.disk_usage(self.path.parent).free
            if self.path.exists() and self.path.stat().st_size >= self._size:
                return free >= self._size // 4
            if free < 2 * self._size:
                return False
            # Random bytes take their room on a file system that compresses, too.
            self.path.write_bytes(os.urandom(self._size))
        except OSError:
            return False
        return True

    def release(self) -> None:
        self.path.unlink(missing_ok=True)


def _files(directory: Path) -> Iterator[Path]:
    return directory.glob("appendonlydir/*.incr.aof")

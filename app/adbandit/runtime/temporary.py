"""Temporary directories that a process can keep for months."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

PREFIX = "adbandit-scratch-"
# Writing to a mapped file on a full disk kills the process, so such files are kept in memory.
MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
ABANDONED_SECONDS = 60


@contextmanager
def scratch_directory(parent: str | None) -> Iterator[Path]:
    """Private, and removed on exit. The lock tells systemd-tmpfiles, and us, that it is in use."""
    with (
        TemporaryDirectory(prefix=PREFIX, dir=parent, ignore_cleanup_errors=True) as name,
        _locked(Path(name), fcntl.LOCK_SH),
    ):
        _remove_abandoned(Path(name).parent)
        yield Path(name)


def _remove_abandoned(parent: Path) -> None:
    """A process that is killed leaves its directory behind."""
    for path in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                with _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(path)


@contextmanager
def _locked(directory: Path, how: int) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)

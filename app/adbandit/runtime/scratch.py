"""A temporary directory that a process can keep for months."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def scratch_directory(parent: str | None = None) -> Iterator[Path]:
    """Private, and removed on exit. The lock tells systemd-tmpfiles not to clean it up."""
    with TemporaryDirectory(prefix="adbandit-", dir=parent, ignore_cleanup_errors=True) as name:
        descriptor = os.open(name, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield Path(name)
        finally:
            os.close(descriptor)

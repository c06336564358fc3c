"""Finds a Redis server program, installing conda-forge's build where there is none."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from adbandit.errors import UserError

CHANNEL = "conda-forge"
PACKAGE = "redis-server >=7"
BY_HAND = "`apt install redis-server`, `dnf install valkey` or `brew install redis`"


def find_server() -> Path:
    """`redis-server` or `valkey-server` from PATH if new enough, else the user's cached copy."""
    for name in ("redis-server", "valkey-server"):
        for directory in os.get_exec_path():
            if (found := shutil.which(name, path=directory)) and not _is_too_old(found):
                return Path(found).absolute()
    prefix = user_cache_path("adbandit") / "redis"
    program, complete = prefix / "bin" / "redis-server", prefix / "complete"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.with_suffix(".lock")):
            if not (complete.exists() and program.exists()):
                print(
                    "No redis-server or valkey-server on PATH of version 7 or later; "
                    f"installing conda-forge's redis-server in {prefix}",
                    file=sys.stderr,
                )
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(prefix))
                complete.touch()
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"could not install Redis ({cause}); install it with {BY_HAND}, "
            "or set ADBANDIT_REDIS_URL"
        ) from None
    return program


def _is_too_old(program: str) -> bool:
    try:
        version = subprocess.run([program, "--version"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False  # Starting it will name the cause.
    return bool(re.search(rb"\bv=[1-6]\.", version))


async def _install(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve([CHANNEL], [PACKAGE], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)

"""Commands that a test talks to while they run, and what their output should look like."""

import re
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def running(*arguments, **options):
    command = [sys.executable, "-m", "adbandit.cli", *map(str, arguments)]
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def one_line(result):
    """The message of a command that failed as it should: one line, and nothing else."""
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
    return result.stderr


def cells(result):
    """Each line of a successful command's output, split where two spaces part its columns."""
    assert result.returncode == 0, result.stderr
    return [re.split(r"  +", line.strip()) for line in result.stdout.splitlines()]

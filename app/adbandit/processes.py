"""Running adbandit's modules as processes, and ending a child process."""

import asyncio
import sys
from contextlib import suppress
from subprocess import PIPE, Popen, TimeoutExpired

GC_THRESHOLDS = 4_000, 2, 400
"""Set before the imports, they save a tenth of a start. In `benchmarks.speed sold`, collections
take 2% of the CPU. With 20,000 they take 1%, but the longest is twice as long."""


def module_command(name: str) -> tuple[str, ...]:
    """The option -P keeps the files of the working directory from being imported."""
    return sys.executable, "-P", "-m", name


def wait_or_kill(process: Popen[bytes], seconds: float) -> bool:
    """Give a process this long to end, and then kill it. Return whether it ended by itself."""
    try:
        process.wait(seconds)
    except TimeoutExpired:
        process.kill()
        process.wait()
        return False
    return True


async def run_module(name: str, order: bytes, stderr: int | None = None) -> tuple[int, str]:
    """Send an order on standard input, and return the status and output. Cancelling kills it."""
    process = await asyncio.create_subprocess_exec(
        *module_command(name),
        stdin=PIPE,
        stdout=PIPE,
        stderr=stderr,
        start_new_session=True,
    )
    try:
        output, _ = await process.communicate(order)
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        raise
    return await process.wait(), output.decode(errors="replace").strip()

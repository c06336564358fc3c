"""A service that shares nothing with the user's own, and leaves nothing behind."""

import asyncio
import re
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from adbandit.errors import UserError
from adbandit_loadtest.launch import SERVE, environment, free_port

USUAL_PORT = 8000
STOP_SECONDS = 20
SERVING = re.compile(r"Serving on (http://[\d.:]+);")


class Throwaway:
    """`adbandit serve` as a child process, and the file that it logs to."""

    def __init__(self, process: asyncio.subprocess.Process, log: Path) -> None:
        self._process = process
        self._log = log

    async def url(self) -> str:
        """Where it serves, once it does. The first start may have to install Redis."""
        while self._process.returncode is None:
            if serving := SERVING.search(self._output()):
                return serving[1]
            await asyncio.sleep(0.1)
        raise UserError(f"the service did not start: {self._last_words()}")

    async def watch(self) -> None:
        """Raise when it stops."""
        await self._process.wait()
        raise UserError(f"the service stopped: {self._last_words()}")

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.terminate()
        try:
            await asyncio.wait_for(self._process.wait(), STOP_SECONDS)
        except TimeoutError:
            self._process.kill()
            await self._process.wait()

    def _output(self) -> str:
        return self._log.read_text(errors="replace")

    def _last_words(self) -> str:
        line = self._output().strip().rpartition("\n")[2]
        return line.removeprefix("adbandit: ") or "it printed nothing"


@asynccontextmanager
async def throwaway_service(key: str, port: int | None) -> AsyncIterator[Throwaway]:
    """Run the service on a temporary data directory."""
    port = _usual_port_if_free() if port is None else port
    with (
        TemporaryDirectory(prefix="adbandit-demo-") as folder,
        NamedTemporaryFile(dir=folder, suffix=".log") as log,
    ):
        settings = {"ADBANDIT_DATA_DIR": folder, "ADBANDIT_ADMIN_KEY": key, "ADBANDIT_DEMO": "1"}
        process = await asyncio.create_subprocess_exec(
            *[*SERVE, "--port", str(port)],
            env=environment(settings),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        server = Throwaway(process, Path(log.name))
        try:
            yield server
        finally:
            await server.stop()


def _usual_port_if_free() -> int:
    try:
        return free_port(USUAL_PORT)
    except OSError:
        return 0

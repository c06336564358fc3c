"""A service that shares nothing with the user's own, and leaves nothing behind."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from app.errors import UserError

HOST, USUAL_PORT = "127.0.0.1", 8000
START_SECONDS = 300  # The first start may have to install Redis.
STOP_SECONDS = 20


@asynccontextmanager
async def throwaway_service(key: str) -> AsyncIterator[str]:
    """Run `adbandit serve` on a temporary data directory, and yield its URL."""
    port = _free_port()
    with TemporaryDirectory(prefix="adbandit-demo-") as folder:
        settings = {"ADBANDIT_DATA_DIR": folder, "ADBANDIT_ADMIN_KEY": key, "ADBANDIT_DEMO": "1"}
        # Settings are read in any case, so `adbandit_redis_url` must not get through either.
        inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith("ADBANDIT_")}
        log = Path(folder, "serve.log")
        with log.open("wb") as output:  # noqa: ASYNC230
            # -P keeps an `app` package in the user's working directory from standing in for ours.
            server = await asyncio.create_subprocess_exec(
                *[sys.executable, "-P", "-m", "app.cli", "serve", "--port", str(port)],
                env=inherited | settings,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            url = f"http://{HOST}:{port}"
            await _until_ready(server, url, key, log)
            yield url
        finally:
            await _stop(server)


def _free_port() -> int:
    try:
        probe = socket.create_server((HOST, USUAL_PORT))
    except OSError:
        probe = socket.create_server((HOST, 0))
    with probe:
        return int(probe.getsockname()[1])


async def _until_ready(server: asyncio.subprocess.Process, url: str, key: str, log: Path) -> None:
    """Only our own service takes the key, so another that won the port is never mistaken for it."""
    give_up = asyncio.get_running_loop().time() + START_SECONDS
    async with httpx.AsyncClient(
        headers={"Authorization": f"Bearer {key}"}, trust_env=False
    ) as http:
        while server.returncode is None and asyncio.get_running_loop().time() < give_up:
            with suppress(httpx.HTTPError):
                if (await http.get(f"{url}/admin/slots")).is_success:
                    return
            await asyncio.sleep(0.1)
    raise UserError(f"the service did not start: {_last_line(log)}")


def _last_line(log: Path) -> str:
    line = log.read_text(errors="replace").strip().rpartition("\n")[2]
    return line.removeprefix("adbandit: ") or "it printed nothing"


async def _stop(server: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        server.terminate()
    try:
        await asyncio.wait_for(server.wait(), STOP_SECONDS)
    except TimeoutError:
        server.kill()
        await server.wait()

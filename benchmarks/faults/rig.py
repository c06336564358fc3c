"""The processes of a fault run: an append-only Redis, and two instances that reach it by proxy."""

import asyncio
import os
import re
import secrets
import signal
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from adbandit_loadtest.launch import SERVE, durable_redis, environment, free_port
from benchmarks.faults.proxy import Proxy

WORKERS = 2
PATIENCE = 120.0
# A missed deadline puts a request in doubt, and doubt could hide a double count.
DEADLINE_MS = 10_000


class RigError(Exception):
    """The run could not be carried out, so it shows nothing."""


async def until(condition: Callable[[], object], what: str) -> None:
    deadline = monotonic() + PATIENCE
    while not condition():
        if monotonic() > deadline:
            raise RigError(f"waited {PATIENCE:g} s for {what}")
        await asyncio.sleep(0.01)


class Process:
    """A server on a free loopback port, which it keeps across restarts."""

    def __init__(self, command: list[str], ready: str, log: Path, settings: dict[str, str]) -> None:
        self.port = free_port()
        self._command = [*command, "--port", str(self.port)]
        self._ready = ready
        self._log = log
        self._environment = environment(settings)

    @property
    def workers(self) -> list[int]:
        log = self._log.read_text()
        started = re.findall(r"Worker (\d+) started", log)
        return [int(pid) for pid in started if f"Worker {pid} ended" not in log]

    async def start(self) -> None:
        with self._log.open("w") as log:
            # In a group of its own, which holds its workers and nothing else.
            process = self._process = subprocess.Popen(  # noqa: ASYNC220
                self._command, env=self._environment, stdout=log, stderr=log, process_group=0
            )
        await until(
            lambda: process.poll() is not None or self._ready in self._log.read_text(),
            f"{self._log.stem} to start",
        )
        if process.poll() is not None:
            raise RigError(f"{self._log.stem} did not start: {self._log.read_text()[-300:]}")

    async def stop(self) -> None:
        self._process.terminate()
        await until(lambda: self._process.poll() is not None, f"{self._log.stem} to stop")

    def kill(self) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


@dataclass(frozen=True)
class Rig:
    redis: Process
    redis_proxy: Proxy
    instances: list[Process]
    http_proxies: list[Proxy]
    key: str


@asynccontextmanager
async def running_rig(redis_server: str) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        directory = stack.enter_context(TemporaryDirectory(prefix="adbandit-faults-"))

        async def start(name: str, command: list[str], ready: str, **settings: str) -> Process:
            process = Process(command, ready, Path(directory, f"{name}.log"), settings)
            stack.callback(process.kill)
            await process.start()
            return process

        durable = durable_redis(redis_server, directory)
        redis = await start("Redis", durable, "Ready to accept", LC_ALL="C")
        redis_proxy = await stack.enter_async_context(Proxy(redis.port))
        key = secrets.token_hex()
        serve = [*SERVE, "--workers", str(WORKERS)]
        settings = {
            "ADBANDIT_REDIS_URL": f"redis://127.0.0.1:{redis_proxy.port}",
            "ADBANDIT_ADMIN_KEY": key,
            "ADBANDIT_DEADLINE_MS": str(DEADLINE_MS),
            "TMPDIR": directory,
        }
        instances = [await start(f"instance {n}", serve, "Serving on", **settings) for n in (1, 2)]
        proxies = [await stack.enter_async_context(Proxy(each.port)) for each in instances]
        yield Rig(redis, redis_proxy, instances, proxies, key)

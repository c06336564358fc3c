"""The processes of a fault run: a Redis with its default `everysec`, and two instances."""

import asyncio
import os
import re
import secrets
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from redis import BusyLoadingError

from adbandit.runtime.throwaway import ServiceProcess
from benchmarks.faults.proxy import Proxy
from benchmarks.servers import RedisServer, SentinelServer, free_port, url_of

WORKERS = 2
PATIENCE = 120.0
PUT_BACK = r"put back (\d+) impressions and (\d+) later events"
LOG_MB = 1024  # The decision log must hold a whole run.
# The run rewrites the append-only file itself, at times when that disturbs no fault.
REDIS_CONFIG = ("appendfsync everysec", "auto-aof-rewrite-percentage 0")


class RigError(Exception):
    """The run could not be carried out, so it shows nothing."""


async def until(condition: Callable[[], object], what: str) -> None:
    deadline = monotonic() + PATIENCE
    while not condition():
        if monotonic() > deadline:
            raise RigError(f"waited {PATIENCE:g} s for {what}")
        await asyncio.sleep(0.01)


class Rig:
    """The instances find `redis` through a Sentinel, or else each through a proxy of its own."""

    def __init__(self, directory: Path, stack: AsyncExitStack) -> None:
        self.key = secrets.token_hex()
        self.instances: list[ServiceProcess] = []
        self.redis_proxies: list[Proxy] = []
        self.http_proxies: list[Proxy] = []
        self._directory = directory
        self._stack = stack
        self._numbers = count()

    async def start(self, *, sentinel: bool) -> None:
        self.redis = await self._start_redis(RedisServer, *REDIS_CONFIG)
        if sentinel:
            self.sentinel = await self._start_redis(
                SentinelServer,
                f"sentinel monitor ads 127.0.0.1 {self.redis.port} 1",
                # A replica that has lagged for ten times as long is not promoted.
                "sentinel down-after-milliseconds ads 3000",
            )
        for number in range(2):
            if sentinel:
                url = url_of([self.sentinel], "+sentinel", "/ads")
            else:
                self.redis_proxies.append(await self._proxy(self.redis.port))
                url = self.redis_proxies[-1].redis_url
            log = self._directory / f"instance{number}.log"
            settings = {"redis_url": url, "admin_key": self.key, "data_dir": self._directory}
            instance = ServiceProcess(log, free_port(), WORKERS, decision_log_mb=LOG_MB, **settings)
            instance.launch()
            self._stack.push_async_callback(asyncio.to_thread, instance.stop)
            self.instances.append(instance)
            self.http_proxies.append(await self._proxy(instance.port))
        for instance in self.instances:
            await until(instance.is_serving, "an instance to start")

    async def start_replica(self) -> RedisServer:
        follow = f"replicaof 127.0.0.1 {self.redis.port}"
        replica = await self._start_redis(RedisServer, *REDIS_CONFIG, follow)
        await until(lambda: _has_synced(replica), "the replica to catch up")
        return replica

    async def compact_aof(self) -> Path:
        """Keep a restart short. Returns the file that Redis appends to from now on."""
        self.redis.call("BGREWRITEAOF")
        await until(lambda: not _is_rewriting(self.redis), "Redis to rewrite its file")
        return max(self.redis.directory.glob("appendonlydir/*.incr.aof"), key=os.path.getmtime)

    def put_back(self) -> int:
        """The events that the workers have logged as sent again."""
        logs = "".join(instance.log for instance in self.instances)
        return sum(int(a) + int(b) for a, b in re.findall(PUT_BACK, logs))

    async def _start_redis(self, kind: type[RedisServer], *config: str) -> RedisServer:
        server = kind(self._directory / f"redis{next(self._numbers)}", *config)
        await asyncio.to_thread(server.start)
        self._stack.callback(server.kill)
        return server

    async def _proxy(self, port: int) -> Proxy:
        return await self._stack.enter_async_context(Proxy(port))


def signal_workers(instance: ServiceProcess, number: signal.Signals) -> None:
    for pid in instance.worker_pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@asynccontextmanager
async def running_rig(*, sentinel: bool) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        rig = Rig(Path(stack.enter_context(TemporaryDirectory(prefix="adbandit-faults-"))), stack)
        await rig.start(sentinel=sentinel)
        yield rig


def _has_synced(replica: RedisServer) -> bool:
    with suppress(BusyLoadingError):
        return replica.call("INFO")["master_link_status"] == "up" and not _is_rewriting(replica)
    return False


def _is_rewriting(server: RedisServer) -> bool:
    info = server.call("INFO")
    return bool(info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"])

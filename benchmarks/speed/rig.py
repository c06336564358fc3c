"""The processes under test, all on loopback: an append-only Redis, the service, the baselines."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from redis import Redis

from adbandit.runtime.throwaway import throwaway_service
from benchmarks.servers import RedisServer, free_port, is_listening, wait_until

START_SECONDS = 60
IDLE_LOOKS = 200


@dataclass(frozen=True)
class Process:
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def await_idle(self) -> None:
        """Wait out background work that an earlier run left, or the next would pay for it."""
        for _ in range(IDLE_LOOKS):
            before = self.cpu_seconds()
            time.sleep(0.3)
            if self.cpu_seconds() - before < 0.015:
                return
        raise SystemExit("the worker is busy with no requests")

    def megabytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


@dataclass(frozen=True)
class Rig:
    folder: Path
    worker: Process
    baselines: Process
    redis_server: Process
    redis: Redis
    admin: httpx.Client


@contextmanager
def start_rig() -> Iterator[Rig]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="adbandit-speed-")))
        store = stack.enter_context(RedisServer(folder / "redis"))
        service = stack.enter_context(throwaway_service(redis_url=store.url))
        service.wait_until_serving()
        headers = {"Authorization": f"Bearer {service.key}"}
        admin = httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False)
        stack.enter_context(admin).get("/readyz").raise_for_status()
        yield Rig(
            folder=folder,
            worker=Process(service.port, service.worker_pids[0]),
            baselines=stack.enter_context(_baselines(store.url)),
            redis_server=Process(store.port, store.process.pid),
            redis=stack.enter_context(Redis.from_url(store.url, decode_responses=True)),
            admin=admin,
        )


@contextmanager
def _baselines(redis_url: str) -> Iterator[Process]:
    port = free_port()
    options = (
        f"-m uvicorn --factory benchmarks.speed.baselines:create_app --port {port} "
        "--log-level error --no-access-log --no-proxy-headers --no-server-header "
        "--timeout-keep-alive 65"
    )
    environment = os.environ | {"REDIS_URL": redis_url, "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen([sys.executable, *options.split()], env=environment) as process:
        try:
            wait_until(lambda: is_listening(port), START_SECONDS)
            yield Process(port, process.pid)
        finally:
            process.terminate()

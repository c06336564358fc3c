"""The processes under test, all on loopback: an append-only Redis, the service, the baselines."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from redis import Redis

from adbandit_loadtest.launch import SERVE, durable_redis, environment, free_port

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
        folder = stack.enter_context(TemporaryDirectory(prefix="adbandit-speed-"))
        store = stack.enter_context(_run(durable_redis("redis-server", folder), {}))
        url, key = f"redis://127.0.0.1:{store.port}", secrets.token_hex()

        settings = {"ADBANDIT_REDIS_URL": url, "ADBANDIT_ADMIN_KEY": key}
        service = stack.enter_context(_run(SERVE, settings))
        headers = {"Authorization": f"Bearer {key}"}
        admin = httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False)
        stack.enter_context(admin).get("/readyz").raise_for_status()
        children = Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text()

        uvicorn = [
            sys.executable,
            "-m",
            "uvicorn",
            "--factory",
            "benchmarks.speed.baselines:create_app",
        ]
        lean = ["--no-access-log", "--no-proxy-headers", "--no-server-header"]
        baselines = stack.enter_context(
            _run([*uvicorn, *lean, "--timeout-keep-alive", "65"], {"REDIS_URL": url})
        )
        redis = stack.enter_context(Redis.from_url(url, decode_responses=True))
        yield Rig(
            Path(folder), Process(service.port, int(children)), baselines, store, redis, admin
        )


@contextmanager
def _run(command: Sequence[str], settings: Mapping[str, str]) -> Iterator[Process]:
    port = free_port()
    with subprocess.Popen(
        [*command, "--port", str(port)],
        env=environment({**settings, "OPENBLAS_NUM_THREADS": "1"}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            _await_port(process, port)
            yield Process(port, process.pid)
        finally:
            process.terminate()


def _await_port(process: subprocess.Popen[bytes], port: int) -> None:
    give_up = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < give_up:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise SystemExit(f"could not start {process.args!r}")

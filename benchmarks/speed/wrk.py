"""Full load, from wrk."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.rig import Process, Rig

CONNECTIONS = 64
SCRIPT = Path(__file__).with_name("replay.lua")


class Run(NamedTuple):
    requests: int
    seconds: float
    worker_cpu: float
    redis_cpu: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def flood(
    rig: Rig, target: Process, requests: Sequence[bytes], seconds: int, tokens: Path | None = None
) -> Run:
    """Send the requests round and round. Any that fails ends the benchmark."""
    listed = rig.folder / "requests"
    listed.write_bytes(b"\0".join(requests))
    command = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{seconds}",
        "-s",
        str(SCRIPT),
        target.url,
        "--",
    ]
    rig.worker.await_idle()
    worker, redis = target.cpu_seconds(), rig.redis_server.cpu_seconds()
    output = subprocess.check_output([*command, listed, *([tokens] if tokens else [])], text=True)
    worker, redis = target.cpu_seconds() - worker, rig.redis_server.cpu_seconds() - redis
    answered, microseconds, failed = map(int, output.splitlines()[-1].split())
    if failed:
        raise SystemExit(f"{failed} of {answered} failed: {requests[0].splitlines()[0].decode()}")
    return Run(answered, microseconds / 1e6, worker, redis)

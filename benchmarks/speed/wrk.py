"""Full load, from wrk."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.rig import Process, Rig

CONNECTIONS = 64
SCRIPT = Path(__file__).with_name("replay.lua")


class Run(NamedTuple):
    """CPU times are microseconds a request, with the background work that the run caused."""

    requests: int
    rate: float
    worker_cpu: float
    planner_cpu: float
    redis_cpu: float


def flood(rig: Rig, target: Process, requests: Sequence[bytes], seconds: int) -> Run:
    """Send the requests round and round. Any that fails ends the benchmark."""
    clocks = target.cpu_seconds, rig.planner_seconds, rig.redis_server.cpu_seconds
    rig.settle()
    before = [clock() for clock in clocks]
    answered, taken = send(rig, target, requests, seconds)
    rig.settle()
    spent = (1e6 * (clock() - then) / answered for clock, then in zip(clocks, before, strict=True))
    return Run(answered, answered / taken, *spent)


def send(
    rig: Rig, target: Process, requests: Sequence[bytes], seconds: int, *tokens: Path
) -> tuple[int, float]:
    """Returns the number of answers, and the seconds that they took."""
    listed = rig.folder / "requests"
    listed.write_bytes(b"\0".join(requests))
    options = f"wrk -t1 -c{CONNECTIONS} -d{seconds} --timeout 30".split()
    command = [*options, "-s", str(SCRIPT), target.url, "--", str(listed), *map(str, tokens)]
    output = subprocess.check_output(command, text=True)
    answered, microseconds, failed = map(int, output.splitlines()[-1].split())
    if failed:
        raise SystemExit(f"{failed} of {answered} failed: {requests[0].splitlines()[0].decode()}")
    return answered, microseconds / 1e6


def flood_with_selects(rig: Rig, requests: Sequence[bytes], seconds: int, each: int = 1) -> Run:
    """Each request must get so many ads."""
    before = _total(rig, "impressions")
    run = flood(rig, rig.worker, requests, seconds)
    _check_counted(rig, "impressions", before, each * run.requests)
    return run


def flood_with_events(
    rig: Rig,
    selects: Sequence[bytes],
    request: Callable[[str], bytes],
    metric: str,
    seconds: int,
    expected: int,
) -> Run:
    """A run in which every token is fresh. One that uses them all up is repeated with more."""
    while True:
        tokens: list[str] = []
        while len(tokens) < 1.6 * expected:
            send(rig, rig.worker, selects, 1, rig.folder / "tokens")
            tokens += (rig.folder / "tokens").read_text().split()
        before = _total(rig, metric)
        run = flood(rig, rig.worker, [request(token) for token in tokens], seconds)
        if run.requests + CONNECTIONS < len(tokens):
            _check_counted(rig, metric, before, run.requests)
            return run
        expected = run.requests


def _check_counted(rig: Rig, metric: str, before: float, answered: int) -> None:
    """Redis must have acknowledged every answer, as a quick uncounted one would flatter us."""
    if (counted := _total(rig, metric) - before) < answered:
        raise SystemExit(f"only {counted:.0f} of {answered} {metric} were counted")


def _total(rig: Rig, metric: str) -> float:
    text = rig.admin.get("/metrics").text
    return float(text.partition(f"\nadbandit_{metric}_total ")[2].split()[0])

"""One checkout's service on a Redis of its own, and what a piece of work costs the two."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from adbandit.runtime.throwaway import environment
from benchmarks.servers import RedisServer, free_port, wait_until

KEY = "a-key-for-the-benchmark"
PREFIX = "adbandit:{default}:"
LONGEST_SECONDS = 1800

Work = Callable[[], object]


@dataclass
class Build:
    folder: Path
    command: list[str]
    environment: dict[str, str]
    redis: RedisServer
    admin: httpx.Client
    pids: list[int]
    """Of the service's processes."""

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        return self.admin.request(method, f"/admin/{path}", **options).raise_for_status()

    def run(self, *arguments: str, namespace: str = "default") -> None:
        subprocess.run(
            [*self.command, *arguments],
            env=self.environment | {"ADBANDIT_NAMESPACE": namespace},
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            timeout=LONGEST_SECONDS,
            check=True,
        )

    def cpu_seconds(self) -> float:
        """Of the service, Redis and the commands that have ended."""
        commands = resource.getrusage(resource.RUSAGE_CHILDREN)
        # Linux numbers a process's CPU clock like this.
        clocks = (~pid << 3 | 2 for pid in (*self.pids, self.redis.process.pid))
        return sum(map(time.clock_gettime, clocks)) + commands.ru_utime + commands.ru_stime

    def await_idle(self) -> None:
        def is_idle() -> bool:
            before = self.cpu_seconds()
            time.sleep(0.3)
            return self.cpu_seconds() - before < 0.015

        wait_until(lambda: is_idle() and self._has_planned() and is_idle(), LONGEST_SECONDS)

    def _has_planned(self) -> bool:
        """For the last edit, in a build that plans."""
        head = self.redis.call("HGET", f"{PREFIX}plan", ":head")
        version = self.redis.call("HGET", f"{PREFIX}site", "version")
        return head is None or json.loads(head)["catalog_version"] == version

    def cost(self, work: Work) -> float:
        self.await_idle()
        before = self.cpu_seconds()
        work()
        return self.cpu_seconds() - before

    def aftermath(self) -> float:
        """The CPU seconds from now until it is idle."""
        before = self.cpu_seconds()
        self.await_idle()
        return self.cpu_seconds() - before

    def megabytes(self, field: str) -> float:
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in self.pids)
        return max(int(each.partition(f"{field}:")[2].split()[0]) for each in statuses) / 1000

    def forget_peak(self) -> None:
        for pid in self.pids:
            Path(f"/proc/{pid}/clear_refs").write_text("5")

    def longest_wait(self, work: Work, slot: str) -> float:
        """The most CPU seconds that went by during one `/select`, sent again and again meanwhile.

        Unlike the time on a clock, that leaves out other programs' turns on the cores.
        """
        with httpx.Client(timeout=LONGEST_SECONDS, trust_env=False) as visitor:
            visitor.headers["user-agent"] = "Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0"
            url, longest = self.admin.base_url.join(f"/select?slot={slot}"), 0.0
            visitor.get(url)
            with ThreadPoolExecutor(1) as pool:
                working = pool.submit(work)
                while True:
                    ended, before = working.done(), self.cpu_seconds()
                    visitor.get(url)
                    longest = max(longest, self.cpu_seconds() - before)
                    if ended:
                        working.result()
                        return longest
                    time.sleep(0.01)


@contextmanager
def start_build(checkout: Path | None) -> Iterator[Build]:
    """Another checkout runs from its own `.venv`."""
    with TemporaryDirectory(prefix="adbandit-scale-") as name, RedisServer(Path(name)) as redis:
        settings, port = environment(redis_url=redis.url, admin_key=KEY, data_dir=name), free_port()
        command = [sys.executable, "-P", "-m", "adbandit.cli"]
        if checkout:
            command = [str(checkout.resolve() / ".venv/bin/adbandit")]
            settings.pop("PYTHONPATH", None)
        serve = [*command, "serve", "--port", str(port), "--workers", "1"]
        admin = httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"authorization": f"Bearer {KEY}"},
            timeout=LONGEST_SECONDS,
            trust_env=False,
        )
        with (
            Path(name, "serve.log").open("w") as log,
            subprocess.Popen(serve, env=settings, cwd=name, stdout=log, stderr=log) as process,
            admin,
        ):
            try:
                wait_until(lambda: _is_ready(admin), 120)
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                pids = [process.pid, *map(int, children.split())]
                yield Build(Path(name), command, settings, redis, admin, pids)
            finally:
                process.terminate()


def _is_ready(admin: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return admin.get("/readyz").is_success
    time.sleep(0.2)
    return False

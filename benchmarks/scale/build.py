"""One checkout's service on a Redis of its own, and what a piece of work costs the two."""

import gc
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from operator import sub
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from adbandit.runtime.throwaway import environment
from benchmarks.servers import RedisServer, free_port, wait_until

KEY = "a-key-for-the-benchmark"
PREFIX = "adbandit:{default}:"
LONGEST_SECONDS = 1800
IDLE = 0.15
"""Of a core. With 2,000 campaigns, an older build's polling for counts takes about a tenth."""
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

Work = Callable[[], object]
Figures = dict[str, float | None]
"""By column."""
CPU = "CPU, s"


@dataclass
class Build:
    folder: Path
    command: list[str]
    environment: dict[str, str]
    redis: RedisServer
    admin: httpx.Client
    pids: list[int]
    """Of the supervisor and its worker."""
    _seconds: dict[int, float] = field(default_factory=dict)

    @property
    def is_recent(self) -> bool:
        """Whether it has named keys, and so all the calls that came with them."""
        return self.admin.get("/admin/keys").is_success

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

    def visitor(self) -> httpx.Client:
        return httpx.Client(
            base_url=self.admin.base_url,
            headers={"user-agent": BROWSER},
            timeout=LONGEST_SECONDS,
            trust_env=False,
        )

    def measure(self, work: Work) -> Figures:
        """It is done twice: alone, and then while a visitor asks for ads."""
        self.await_idle()
        for pid in self.pids:
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
        held, seconds = self._megabytes("VmRSS"), self.cost(work)
        further = max(self._megabytes("VmHWM") - held, 0)
        return self.figures(seconds, self.longest_wait(work), further)

    @staticmethod
    def figures(seconds: float, wait: float | None = None, further: float | None = None) -> Figures:
        return {CPU: seconds, "`/select` waits, ms": wait, "Further MB": further}

    def cpu_seconds(self) -> float:
        """Of Redis and the service, with any process that it has had for planning."""
        for pid in self.redis.process.pid, self.pids[0], *_descendants(self.pids[0]):
            with suppress(OSError):
                self._seconds[pid] = _cpu_of(pid)
        return sum(self._seconds.values())

    def await_idle(self) -> None:
        def is_idle() -> bool:
            before = self.cpu_seconds()
            time.sleep(0.3)
            return self.cpu_seconds() - before < 0.3 * IDLE

        wait_until(lambda: is_idle() and self._has_planned() and is_idle(), LONGEST_SECONDS)

    def await_plan(self) -> None:
        """Unlike `await_idle`, it also returns while ads are being served."""
        wait_until(self._has_planned, LONGEST_SECONDS)
        time.sleep(2)  # For the worker to take the plan up.

    def _has_planned(self) -> bool:
        """For the last edit, in a build that plans."""
        head = self.redis.call("HGET", f"{PREFIX}plan", ":head")
        version = self.redis.call("HGET", f"{PREFIX}site", "version")
        return head is None or json.loads(head)["catalog_version"] == version

    def cost(self, work: Work) -> float:
        """The CPU seconds of the service, Redis and any command that it runs."""
        self.await_idle()
        before = self.cpu_seconds() + _cpu_of_commands()
        work()
        return self.cpu_seconds() + _cpu_of_commands() - before

    def aftermath(self) -> float:
        """The CPU seconds from now until it is idle."""
        before = self.cpu_seconds()
        self.await_idle()
        return self.cpu_seconds() - before

    def _megabytes(self, name: str) -> float:
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in self.pids)
        return max(int(each.partition(f"{name}:")[2].split()[0]) for each in statuses) / 1000

    def longest_wait(self, work: Work) -> float:
        """The most milliseconds that one `/select` took, sent again and again meanwhile.

        Where other programs take turns on the cores, the CPU time that the worker and Redis used
        in that while is the lesser, and is taken.
        """

        def clocks() -> tuple[float, float]:
            return time.monotonic(), sum(map(_cpu_of, [*self.pids, self.redis.process.pid]))

        with self.visitor() as visitor, ThreadPoolExecutor(1) as pool:
            visitor.get("/select?slot=s0")
            gc.freeze()  # Or this process's own pauses would be taken for the service's.
            self.await_idle()
            working, longest = pool.submit(work), 0.0
            while True:
                ended, before = working.done(), clocks()
                visitor.get("/select?slot=s0").raise_for_status()
                longest = max(longest, min(map(sub, clocks(), before)))
                if ended:
                    working.result()
                    return 1000 * longest
                time.sleep(0.005)


def _descendants(pid: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                found += child, *_descendants(child)
    return found


def _cpu_of(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # How Linux numbers a process's CPU clock.


def _cpu_of_commands() -> float:
    """Of those that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def start_build(checkout: Path | None) -> Iterator[Build]:
    """Another checkout runs from its own `.venv`."""
    with TemporaryDirectory(prefix="adbandit-scale-") as name, RedisServer(Path(name)) as redis:
        url = f"http://127.0.0.1:{(port := free_port())}"
        settings = environment(redis_url=redis.url, admin_key=KEY, data_dir=name, url=url)
        command = [sys.executable, "-P", "-m", "adbandit.cli"]
        if checkout:
            command = [str(checkout.resolve() / ".venv/bin/adbandit")]
            settings.pop("PYTHONPATH", None)
        serve = [*command, "serve", "--port", str(port), "--workers", "1"]
        admin = httpx.Client(
            base_url=url,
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
                pids = [process.pid, *_descendants(process.pid)]
                yield Build(Path(name), command, settings, redis, admin, pids)
            except httpx.HTTPError as error:
                process.terminate()
                process.wait()
                error.add_note(f"The service's log:\n{Path(log.name).read_text()}")
                raise
            finally:
                process.terminate()


def _is_ready(admin: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return admin.get("/readyz").is_success
    time.sleep(0.2)
    return False

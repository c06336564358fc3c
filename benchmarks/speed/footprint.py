"""Memory over a million requests, and pauses on a large slot with a long past."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.speed.arrivals import latencies
from benchmarks.speed.catalog import book, invent_a_month
from benchmarks.speed.figures import Figure
from benchmarks.speed.requests import get
from benchmarks.speed.rig import Rig
from benchmarks.speed.wrk import flood

READS = ["/admin/slots/{}/stats", "/admin/report?by=day,ad&slot={}", "/admin/gain?slot={}"]


def measure_memory(rig: Rig, rounds: int, seconds: int) -> Iterator[Figure]:
    book(rig, ["small"], 10, 2)
    served, sizes = 0, []
    for mark in (100_000, 1_000_000):
        while served < mark:
            served += flood(rig, rig.worker, [get("/select?slot=small")], seconds).requests
        sizes.append(rig.worker.megabytes())
    yield Figure("worker memory after 1,000,000 requests", sizes[1:], " MB")
    yield Figure("the same / after 100,000", [sizes[1] / sizes[0]])

    # A stream's bits take memory only up to its last marked impression, so mark the last.
    token = rig.admin.get("/select?slot=small").json()["token"]
    rig.admin.post("/feedback", json={"token": token}).raise_for_status()
    dedupe = _redis_bytes(rig, "*:stream:*")
    yield Figure("Redis memory for dedupe, an impression", [dedupe / served], " B")


def measure_pauses(rig: Rig, rounds: int, seconds: int) -> Iterator[Figure]:
    """The slowest `/healthz` while a slot is first served and studied, then reported on."""

    def use(slot: str) -> None:
        for path in ["/select?slot={}"] * 200 + READS:
            rig.admin.get(path.format(slot)).raise_for_status()

    pauses = []
    with ThreadPoolExecutor(1) as background:
        for slot in (f"aged{number}" for number in range(min(rounds, 3))):
            invent_a_month(rig, slot, book(rig, [slot], 100, 10))
            using, longest = background.submit(use, slot), 0.0
            while not using.done():
                longest = max(longest, *latencies(rig.worker, get("/healthz"), 200))
            using.result()
            pauses.append(1000 * longest)
            if len(pauses) == 1:
                peak = rig.worker.megabytes("VmHWM")
                stored = _redis_bytes(rig, "*")
    yield Figure("longest pause, a month of hours on 1,000 ads", pauses, " ms")
    yield Figure("peak worker memory with that slot", [peak], " MB")
    yield Figure("Redis memory for that slot", [stored / 1e6], " MB")


def _redis_bytes(rig: Rig, pattern: str) -> int:
    return sum(rig.redis.memory_usage(key) or 0 for key in rig.redis.scan_iter(pattern))

"""Memory, and how long a plan holds up a request."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmarks.speed.arrivals import latencies
from benchmarks.speed.catalog import book, invent_a_month
from benchmarks.speed.figures import Figure, Options
from benchmarks.speed.requests import get
from benchmarks.speed.rig import Rig
from benchmarks.speed.sold import SoldSite
from benchmarks.speed.wrk import CONNECTIONS, send

READS = ["/admin/slots/{}/stats", "/admin/report?by=day,ad&slot={}", "/admin/gain?slot={}"]
PAGES_PER_SECOND = 500


def measure_memory(rig: Rig, options: Options) -> Iterator[Figure]:
    book(rig, ["small"], 10, 2)
    served, sizes = 0, []
    for mark in (100_000, 1_000_000):
        while served < mark:
            served += send(rig, rig.worker, [get("/select?slot=small")], options.seconds)[0]
        sizes.append(rig.worker.megabytes())
    yield Figure("worker memory after 1,000,000 requests", sizes[1:], " MB")
    yield Figure("the same / after 100,000", [sizes[1] / sizes[0]])

    # A stream's bits take memory only up to its last marked impression, so mark the last.
    token = rig.admin.get("/select?slot=small").json()["token"]
    rig.admin.post("/feedback", json={"token": token}).raise_for_status()
    dedupe = _redis_bytes(rig, "*:stream:*")
    yield Figure("Redis memory for dedupe, an impression", [dedupe / served], " B")


def measure_wide_site(rig: Rig, options: Options) -> Iterator[Figure]:
    """Every segment of every slot is visited, before a new plan and after it."""
    site = SoldSite(slot_count=500, segment_count=64)
    site.book(rig.admin)
    rig.settle()
    pages = site.pages_for_every_place()
    latencies(rig.worker, pages, len(pages), connections=CONNECTIONS)
    pause = _longest_wait(rig, pages, plans=1)
    latencies(rig.worker, pages, len(pages), connections=CONNECTIONS)
    name, [planner] = "500 slots of 64 segments", rig.worker.children
    yield Figure(f"{name}: peak worker memory", [rig.worker.megabytes("VmHWM")], " MB")
    yield Figure(f"{name}: peak planner memory", [planner.megabytes("VmHWM")], " MB")
    yield Figure(f"{name}: longest wait around a plan", [pause], " ms")


def measure_pauses(rig: Rig, options: Options) -> Iterator[Figure]:
    """The first site is about the largest that is planned in a thread."""
    for site in SoldSite(slot_count=15, segment_count=2), SoldSite():
        site.book(rig.admin)
        send(rig, rig.worker, site.pages(), options.seconds)
        rig.settle()
        name = f"{site.slot_count} slots of {site.segment_count} segments"
        pause = _longest_wait(rig, site.pages(), plans=3)
        yield Figure(f"{name}: longest wait around a plan", [pause], " ms")


def measure_aged_slot(rig: Rig, options: Options) -> Iterator[Figure]:
    """The slowest `/select` while another slot is first served and studied, then reported on."""

    def use() -> None:
        for path in ["/select?slot={}"] * 200 + READS:
            rig.admin.get(path.format("aged")).raise_for_status()

    book(rig, ["small"], 10, 2)
    invent_a_month(rig, "aged", book(rig, ["aged"], 100, 10))
    with ThreadPoolExecutor(1) as background:
        using, longest = background.submit(use), 0.0
        while not using.done():
            longest = max(longest, *latencies(rig.worker, [get("/select?slot=small")], 200))
        using.result()
    name = "a month of hours on 1,000 ads"
    yield Figure(f"{name}: longest wait", [1000 * longest], " ms")
    yield Figure(f"{name}: peak worker memory", [rig.worker.megabytes("VmHWM")], " MB")
    yield Figure(f"{name}: Redis memory", [_redis_bytes(rig, "*") / 1e6], " MB")


def _longest_wait(rig: Rig, pages: Sequence[bytes], plans: int) -> float:
    """In milliseconds, of pages at a steady rate, until so many plans have been made and used."""
    longest, seen, sent = 0.0, {rig.planned_at()}, 0
    while True:
        is_last = len(seen) > plans
        count = 2 * PAGES_PER_SECOND
        some = [pages[at % len(pages)] for at in range(sent, sent + count)]
        sent += count
        longest = max(longest, *latencies(rig.worker, some, count, PAGES_PER_SECOND, CONNECTIONS))
        if is_last:
            return 1000 * longest
        seen.add(rig.planned_at())


def _redis_bytes(rig: Rig, pattern: str) -> int:
    return sum(rig.redis.memory_usage(key) or 0 for key in rig.redis.scan_iter(pattern))

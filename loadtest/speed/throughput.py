"""Requests a second at full load, and the CPU time that each one takes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from loadtest.speed.catalog import BUSY_SLOTS, PAGE_SLOTS, book
from loadtest.speed.figures import Figure, ratios
from loadtest.speed.requests import get, post
from loadtest.speed.rig import Rig
from loadtest.speed.wrk import Run, flood

SELECT = "/select, 20 ads"
TARGETS = [
    (SELECT, "constant route", 1.0),
    (SELECT, "plain design", 7.0),
    ("/select, 1,000 ads", SELECT, 0.7),
    ("/select, 200 busy slots", SELECT, 0.7),
    ("/select/page, three slots", "constant route", 0.5),
    ("/feedback", "constant route", 0.9),
    ("/click", "constant route", 0.9),
]


def measure_throughput(rig: Rig, rounds: int, seconds: int) -> Iterator[Figure]:
    for slots, campaigns, ads_each in [(["small"], 10, 2), (["large"], 100, 10)]:
        book(rig, slots, campaigns, ads_each)
    for slots in (PAGE_SLOTS, ["clicked"], *([slot] for slot in BUSY_SLOTS)):
        book(rig, slots, 10, 2)

    _round(rig, 2)  # Warms every process up.
    runs: dict[str, list[Run]] = defaultdict(list)
    for _ in range(rounds):
        for name, run in _round(rig, seconds).items():
            runs[name].append(run)

    rates = {name: [run.rate for run in each] for name, each in runs.items()}
    for name, baseline, target in TARGETS:
        yield Figure(f"{name} / {baseline}", ratios(rates[name], rates[baseline]), at_least=target)
    shares = [run.redis_cpu / run.worker_cpu for run in runs[SELECT]]
    yield Figure("Redis CPU / worker CPU, 20 ads", shares, at_most=0.2)
    for name, each in runs.items():
        yield Figure(f"{name}: requests", rates[name], "/s")
        yield Figure(f"{name}: worker CPU", [1e6 * r.worker_cpu / r.requests for r in each], " µs")
        if name != "constant route":
            yield Figure(
                f"{name}: Redis CPU", [1e6 * r.redis_cpu / r.requests for r in each], " µs"
            )


def _round(rig: Rig, seconds: int) -> dict[str, Run]:
    def selects(*slots: str) -> Run:
        requests = [get(f"/select?slot={slot}") for slot in slots]
        return _counted(rig, requests, seconds, "impressions")

    page = post("/select/page", slots=PAGE_SLOTS)
    runs = {
        "plain design": flood(rig, rig.baselines, [get("/plain")], seconds),
        "/select, 1,000 ads": selects("large"),
        "/select, 200 busy slots": selects(*BUSY_SLOTS),
        SELECT: selects("small"),
    }
    enough = int(1.6 * runs[SELECT].requests)
    beacons = [post("/feedback", token=token) for token in _fresh_tokens(rig, enough)]
    links = [get(f"/click/{token}") for token in _fresh_tokens(rig, enough)]
    return runs | {
        "constant route": flood(rig, rig.baselines, [get("/constant")], seconds),
        "/feedback": _counted(rig, beacons, seconds, "clicks"),
        "/click": _counted(rig, links, seconds, "clicks"),
        "/select/page, three slots": _counted(rig, [page], seconds, "impressions", each=3),
    }


def _counted(rig: Rig, requests: Sequence[bytes], seconds: int, metric: str, each: int = 1) -> Run:
    """A run in which Redis acknowledged every answer, as a quick uncounted one would flatter us."""
    before = _total(rig, metric)
    run = flood(rig, rig.worker, requests, seconds)
    if (counted := _total(rig, metric) - before) < each * run.requests:
        raise SystemExit(f"only {counted:.0f} {metric} were counted for {run.requests} requests")
    return run


def _total(rig: Rig, metric: str) -> float:
    text = rig.admin.get("/metrics").text
    return float(text.partition(f"\nadbandit_{metric}_total ")[2].split()[0])


def _fresh_tokens(rig: Rig, count: int) -> list[str]:
    tokens: list[str] = []
    while len(tokens) < count:
        flood(rig, rig.worker, [get("/select?slot=clicked")], 1, rig.folder / "tokens")
        tokens += (rig.folder / "tokens").read_text().split()
    return tokens

"""Requests a second at full load, and the CPU time that each one takes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from benchmarks.speed.catalog import BUSY_SLOTS, PAGE_SLOTS, book
from benchmarks.speed.figures import Figure, ratios
from benchmarks.speed.requests import get, post
from benchmarks.speed.rig import Rig
from benchmarks.speed.wrk import CONNECTIONS, Run, flood

SELECT = "/select, 20 ads"
COMPARISONS = [
    (SELECT, "constant route"),
    (SELECT, "plain design"),
    ("/select, 1,000 ads", SELECT),
    ("/select, 200 busy slots", SELECT),
    ("/select/page, three slots", "constant route"),
    ("/feedback", "constant route"),
    ("/click", "constant route"),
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
    for name, baseline in COMPARISONS:
        yield Figure(f"{name} / {baseline}", ratios(rates[name], rates[baseline]))
    shares = [run.redis_cpu / run.worker_cpu for run in runs[SELECT]]
    yield Figure("Redis CPU / worker CPU, 20 ads", shares)
    for name, each in runs.items():
        yield Figure(f"{name}: requests", rates[name], "/s")
        yield Figure(f"{name}: worker CPU", [1e6 * r.worker_cpu / r.requests for r in each], " µs")
        if name != "constant route":
            yield Figure(
                f"{name}: Redis CPU", [1e6 * r.redis_cpu / r.requests for r in each], " µs"
            )


def _round(rig: Rig, seconds: int) -> dict[str, Run]:
    def selects(*slots: str) -> Run:
        return _impressions(rig, [get(f"/select?slot={slot}") for slot in slots], seconds)

    page = post("/select/page", slots=PAGE_SLOTS)
    runs = {
        "plain design": flood(rig, rig.baselines, [get("/plain")], seconds),
        "/select, 1,000 ads": selects("large"),
        "/select, 200 busy slots": selects(*BUSY_SLOTS),
        SELECT: selects("small"),
    }
    expected = runs[SELECT].requests
    return runs | {
        "constant route": flood(rig, rig.baselines, [get("/constant")], seconds),
        "/feedback": _clicks(rig, lambda token: post("/feedback", token=token), seconds, expected),
        "/click": _clicks(rig, lambda token: get(f"/click/{token}"), seconds, expected),
        "/select/page, three slots": _impressions(rig, [page], seconds, each=3),
    }


def _impressions(rig: Rig, requests: Sequence[bytes], seconds: int, each: int = 1) -> Run:
    before = _total(rig, "impressions")
    run = flood(rig, rig.worker, requests, seconds)
    _check_counted(rig, "impressions", before, each * run.requests)
    return run


def _clicks(rig: Rig, request: Callable[[str], bytes], seconds: int, expected: int) -> Run:
    """A run in which every token is fresh. One that uses them all up is repeated with more."""
    while True:
        requests = [request(token) for token in _fresh_tokens(rig, int(1.6 * expected))]
        before = _total(rig, "clicks")
        run = flood(rig, rig.worker, requests, seconds)
        if run.requests + CONNECTIONS < len(requests):
            _check_counted(rig, "clicks", before, run.requests)
            return run
        expected = run.requests


def _check_counted(rig: Rig, metric: str, before: float, answered: int) -> None:
    """Redis must have acknowledged every answer, as a quick uncounted one would flatter us."""
    if (counted := _total(rig, metric) - before) < answered:
        raise SystemExit(f"only {counted:.0f} of {answered} {metric} were counted")


def _total(rig: Rig, metric: str) -> float:
    text = rig.admin.get("/metrics").text
    return float(text.partition(f"\nadbandit_{metric}_total ")[2].split()[0])


def _fresh_tokens(rig: Rig, count: int) -> list[str]:
    tokens: list[str] = []
    while len(tokens) < count:
        flood(rig, rig.worker, [get("/select?slot=clicked")], 1, rig.folder / "tokens")
        tokens += (rig.folder / "tokens").read_text().split()
    return tokens

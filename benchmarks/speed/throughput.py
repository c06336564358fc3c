"""Requests a second at full load, and the CPU time that each one takes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from benchmarks.speed.catalog import BUSY_SLOTS, book
from benchmarks.speed.figures import Figure, Options, ratios
from benchmarks.speed.requests import get, post
from benchmarks.speed.rig import Rig, start_rig
from benchmarks.speed.sold import SLOTS_PER_PAGE, SoldSite
from benchmarks.speed.wrk import Run, flood, flood_with_events, flood_with_selects, send

CONSTANT, SELECT = "constant route", "/select, 20 ads"
PAGE, VIEW, OTHER_PAGE = "sold site's page", "sold site's view", "other checkout's page"
COMPARISONS = [
    (SELECT, CONSTANT),
    (SELECT, "plain design"),
    ("/select, 1,000 ads", SELECT),
    ("/select, 200 busy slots", SELECT),
    ("/feedback", CONSTANT),
    ("/click", CONSTANT),
]
# A run of the sold site is this many times as long as others, so that it takes in a new plan.
LONGER = 4
PEAK_TO_MEAN, DAY = 2, 86_400


def measure_sold_site(rig: Rig, options: Options) -> Iterator[Figure]:
    site, seconds = SoldSite(), options.seconds
    runs: dict[str, list[Run]] = defaultdict(list)
    with ExitStack() as stack:
        sites = {PAGE: (rig, site)}
        if options.beside:
            sites[OTHER_PAGE] = stack.enter_context(start_rig(options.beside)), SoldSite()
        for own, sold in sites.values():
            sold.book(own.admin)
            own.settle()
            send(own, own.worker, sold.pages(), 2 * seconds)
        for _ in range(options.rounds):
            for name, (own, sold) in reversed(sites.items()):
                run = flood_with_selects(own, sold.pages(), LONGER * seconds, SLOTS_PER_PAGE)
                runs[name].append(run)
            runs[CONSTANT].append(flood(rig, rig.baselines, [get("/constant")], seconds))

    def view(token: str) -> bytes:
        return post("/feedback", token=token, event="view")

    expected = 2 * LONGER * runs[CONSTANT][-1].requests
    runs[VIEW] = [flood_with_events(rig, site.pages(), view, "views", LONGER * seconds, expected)]

    yield _compared(runs, PAGE, CONSTANT)
    if options.beside:
        yield _compared(runs, PAGE, OTHER_PAGE)
        ours, theirs = ([run.redis_cpu for run in runs[name]] for name in (PAGE, OTHER_PAGE))
        yield Figure(f"Redis CPU, {PAGE} / {OTHER_PAGE}", ratios(ours, theirs))
    yield from _costs(runs)
    yield Figure(
        "impressions that went to paced campaigns", [100 * site.paced_part(rig.admin)], "%"
    )
    each = [run.redis_cpu / SLOTS_PER_PAGE + runs[VIEW][0].redis_cpu for run in runs[PAGE]]
    yield Figure("Redis CPU for an impression and its view", each, " µs")
    daily = [DAY / PEAK_TO_MEAN / microseconds for microseconds in each]
    yield Figure("impressions a day, if twice the mean fills a Redis core", daily, " million")


def measure_calls(rig: Rig, options: Options) -> Iterator[Figure]:
    book(rig, ["large"], 100, 10)
    for slot in ("small", "clicked", *BUSY_SLOTS):
        book(rig, [slot], 10, 2)

    _round(rig, 1)  # Warms every process up.
    runs: dict[str, list[Run]] = defaultdict(list)
    for _ in range(options.rounds):
        for name, run in _round(rig, options.seconds).items():
            runs[name].append(run)
    for name, baseline in COMPARISONS:
        yield _compared(runs, name, baseline)
    yield from _costs(runs)


def _round(rig: Rig, seconds: int) -> dict[str, Run]:
    def selects(*slots: str) -> Run:
        return flood_with_selects(rig, [get(f"/select?slot={slot}") for slot in slots], seconds)

    runs = {
        "plain design": flood(rig, rig.baselines, [get("/plain")], seconds),
        "/select, 1,000 ads": selects("large"),
        "/select, 200 busy slots": selects(*BUSY_SLOTS),
        SELECT: selects("small"),
        CONSTANT: flood(rig, rig.baselines, [get("/constant")], seconds),
    }
    clicked, expected = [get("/select?slot=clicked")], runs[SELECT].requests
    for name, request in (
        ("/feedback", lambda token: post("/feedback", token=token)),
        ("/click", lambda token: get(f"/click/{token}")),
    ):
        runs[name] = flood_with_events(rig, clicked, request, "clicks", seconds, expected)
    return runs


def _compared(runs: Mapping[str, list[Run]], name: str, baseline: str) -> Figure:
    tops, bottoms = ([run.rate for run in runs[each]] for each in (name, baseline))
    return Figure(f"{name} / {baseline}", ratios(tops, bottoms))


def _costs(runs: Mapping[str, list[Run]]) -> Iterator[Figure]:
    for name, each in runs.items():
        yield Figure(f"{name}: requests", [run.rate for run in each], "/s")
        yield Figure(f"{name}: worker CPU", [run.worker_cpu for run in each], " µs")
        if name in (PAGE, VIEW):
            yield Figure(f"{name}: planner CPU", [run.planner_cpu for run in each], " µs")
        if name != CONSTANT:
            yield Figure(f"{name}: Redis CPU", [run.redis_cpu for run in each], " µs")

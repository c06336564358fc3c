"""What a plan, a forecast and the inventory cost as paced deals multiply."""

import resource
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from random import Random
from time import process_time

from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import HOUR, local_day
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.request import Page
from adbandit.evaluation.site_runner import START, UTC
from adbandit.planning.planner import Planner
from adbandit.planning.sample import Sample, Sampler
from adbandit.planning.traffic import RequestKind
from adbandit.policies import Thompson
from adbandit.reporting.availability import Books
from benchmarks.suite import SEED, print_heading, print_row

SLOTS = ["top", "article", "sidebar", "comments", "footer"]
KEYWORDS = [f"topic{number}" for number in range(100)]
REQUESTS_AN_HOUR, SAMPLED_PAGES, SAMPLED_DAYS = 20_000, 3000, 5
AD = {"id": "a", "title": "Spring sale", "url": "https://shop.example/"}


def deal(rng: Random, goal: int, keywords: bool) -> Campaign:
    """Each has its own slots, dates within a year, hours and perhaps keywords."""
    starts: date = local_day(START, UTC) + timedelta(rng.randrange(-30, 335))
    first_hour = rng.randrange(18)
    targeting = {
        "hours": list(range(first_hour, min(first_hour + rng.randrange(4, 16), 24))),
        "weekdays": rng.sample(["mon", "tue", "wed", "thu", "fri", "sat", "sun"], 5),
        "keywords": rng.sample(KEYWORDS, 3) if keywords else None,
    }
    return Campaign.model_validate(
        {"ads": [AD], "slots": rng.sample(SLOTS, rng.randint(1, 5)), "targeting": targeting}
        | {"starts": starts, "ends": starts + timedelta(rng.randrange(31, 90))}
        | {"cpm": 5, "pacing": "even", "max_impressions": rng.randrange(goal // 2, goal * 3 // 2)}
    )


def measure(deals: int, keywords: bool, sold: float) -> list[str]:
    rng, goal = Random(SEED), int(sold * REQUESTS_AN_HOUR * 24 * 365 / deals)
    campaigns = {f"deal{number}": deal(rng, goal, keywords) for number in range(deals)}
    planner, sampler = Planner(Thompson(), UTC), Sampler()
    planner.follow(catalog := plan_changes(Catalog(), campaigns, {}, START, UTC))
    for day in range(SAMPLED_DAYS):
        for _ in range(SAMPLED_PAGES):
            page = Page([(rng.choice(SLOTS), None)], keywords=frozenset(rng.sample(KEYWORDS, 3)))
            sampler.note(page, 1, catalog, START - day * 24 * HOUR)
    weights = {row: weight for (_, row), weight in sampler.unsaved.items()}
    hourly = {RequestKind(slot, "", ""): REQUESTS_AN_HOUR / len(SLOTS) for slot in SLOTS}
    present = int(START // HOUR)
    planner.requests.observe(dict.fromkeys(range(present - 7 * 24, present), hourly), START)
    planner.sample = Sample(weights)

    def seconds(work: Callable[[], object]) -> str:
        started = process_time()
        work()
        return f"{process_time() - started:.2f}"

    def books() -> Books:
        return Books(catalog, plan, Sample(weights), {}, UTC, START)

    first = seconds(lambda: planner.plan({}, START))
    later, plan = seconds(lambda: planner.plan({}, START + 60)), planner.plan({}, START + 120)
    forecast = seconds(lambda: books().forecast(deal(rng, goal, keywords)))
    inventory = seconds(lambda: books().inventory(12))
    at_risk = sum(each.is_at_risk for each in plan.outlooks.values())
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return [str(at_risk), first, later, forecast, inventory, f"{megabytes:.0f}"]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("deals", nargs="*", type=int, default=[200, 400, 800])
    parser.add_argument("--sold", type=float, default=0.5, help="the goals over a year's requests")
    given = parser.parse_args()
    times = ("First plan, s", "Later plan, s", "Forecast, s", "Inventory, s")
    print_heading("Deals", "Keywords", "At risk", *times, "Peak, MB")
    for keywords in True, False:
        for deals in given.deals:
            with ProcessPoolExecutor(1) as fresh:
                figures = fresh.submit(measure, deals, keywords, given.sold).result()
            print_row(deals, "own" if keywords else "none", *figures)


if __name__ == "__main__":
    main()

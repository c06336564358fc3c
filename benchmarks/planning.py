"""The CPU time that one plan takes, on sites far larger than the built-in ones."""

from argparse import ArgumentParser
from collections.abc import Iterator
from statistics import median
from time import process_time

import numpy as np

from adbandit.catalog.booking import Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import HOUR
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.pacing import on_the_line, progress
from adbandit.evaluation.site_runner import START, UTC
from adbandit.evaluation.site_scenarios import Shape, generate_sites
from adbandit.importers.sites import SiteWorld
from adbandit.inference.tally import Tally
from adbandit.planning.planner import Planner
from adbandit.planning.traffic import RequestKind
from adbandit.policies import Thompson
from benchmarks.suite import SEED, print_heading, print_row

SIZES = {
    # slots, campaigns, the most slots that one campaign runs in
    "usual": (200, 200, 40),
    "dense": (200, 200, 200),
    "tenfold": (2000, 2000, 40),
}
PLANS, SECONDS_BETWEEN = 5, 10
AGE = 10 * 24 * HOUR


def plans(world: SiteWorld) -> Iterator[tuple[float, int, int]]:
    """The seconds, cells and bytes of each plan, ten days in, with every campaign on its line."""
    catalog = Catalog() | plan_changes(Catalog(), world.booked(START), world.slots(), START, UTC)
    planner, rng, parts = Planner(Thompson(), UTC), np.random.default_rng(SEED), world.parts()
    planner.follow(catalog)
    per_second = world.requests / (world.days * 24 * HOUR)
    hourly = {RequestKind(*place, ""): part * per_second * HOUR for place, part in parts.items()}
    now, seconds = START + AGE, AGE
    planner.requests.observe(
        dict.fromkeys(range(int(START // HOUR), int(now // HOUR)), hourly), now
    )
    for _ in range(PLANS):
        for slot_id, counts in planner.model.slots.items():
            ads = counts.ads
            truth = [world.rates[name.replace(":", "/")][slot_id] for name in ads.names]
            rates = np.array([[each.get(segment, 0) for each in truth] for segment in ads.segments])
            traffic = np.array([parts.get((slot_id, segment), 0) for segment in ads.segments])
            # A few ads have most of a place's traffic, and every one has had some.
            weights = (rates / rates.max(initial=1e-9)) ** 4 + 1e-3
            shares = weights / weights.sum(1, keepdims=True)
            shown = rng.poisson(shares * traffic[:, None] * per_second * seconds)
            counts.clicks.total += Tally(
                *np.array([shown, rng.binomial(shown, rates)], dtype=float)
            )
        deliveries = {}
        for id, booking in catalog.bookings.items():
            due = np.nan_to_num(on_the_line(booking, progress(booking, now)), posinf=0).astype(int)
            deliveries[id] = Delivery(impressions=due[0], clicks=due[0] // 100, spend=due[1])
        started = process_time()
        slots = planner.plan(deliveries, now).slots.values()
        size = sum(len(slot.pack()) for slot in slots)
        yield process_time() - started, sum(slot.total.clicks.size for slot in slots), size
        now, seconds = now + SECONDS_BETWEEN, SECONDS_BETWEEN


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", metavar="SIZE", help=", ".join(SIZES))
    print_heading("Slots", "Campaigns", "Ads in places", "First plan, s", "Later plans, s", "MB")
    for name in parser.parse_args().sizes or SIZES:
        slots, campaigns, reach = SIZES[name]
        shape = Shape(slots, 8, campaigns, requests=slots * 500_000, reach=reach, oversold=True)
        seconds, cells, sizes = zip(*plans(*generate_sites("mixed", 1, SEED, shape)), strict=True)
        figures = (f"{each:.2f}" for each in (seconds[0], median(seconds[1:]), sizes[-1] / 1e6))
        print_row(f"{slots:,}", f"{campaigns:,}", f"{cells[-1]:,}", *figures)


if __name__ == "__main__":
    main()

"""The CPU time that one plan takes, on sites far larger than the built-in ones."""

from argparse import ArgumentParser
from collections import Counter
from statistics import median
from time import process_time

import numpy as np

from adbandit.catalog.request import AdRequest
from adbandit.evaluation.site_runner import START, Conditions, Page, SimulatedSite
from adbandit.evaluation.site_scenarios import Shape, generate_sites
from adbandit.policies import Thompson
from benchmarks.suite import SEED, print_heading, print_row

SIZES = [
    # slots, campaigns, the most slots that one campaign runs in
    (200, 200, 40),
    (200, 200, 200),
    (2000, 2000, 40),
]
PLANS, SECONDS_BETWEEN = 6, 3600


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
    print_heading(
        "Slots", "Campaigns", "Ads in places", "First plan, s", "Later plans, s", "Plan, MB"
    )
    for slots, campaigns, reach in SIZES:
        shape = Shape(slots, 8, campaigns, requests=slots * 500_000, reach=reach, oversold=True)
        [world] = generate_sites("mixed", 1, SEED, shape)
        site = SimulatedSite(world, Thompson(), np.random.default_rng(SEED), Conditions())
        requests = world.requests * SECONDS_BETWEEN / (world.days * 86_400)
        pages = {
            ((slot,), AdRequest(slot, segment), ()): part
            for (slot, segment), part in world.parts().items()
        }
        seconds = []
        for start in range(0, PLANS * SECONDS_BETWEEN, SECONDS_BETWEEN):
            started = process_time()
            plan = site.replan(START + start, review=False)
            size = sum(len(slot.pack()) for slot in plan.slots.values())
            seconds.append(process_time() - started)
            visits = Counter[Page]({page: round(part * requests) for page, part in pages.items()})
            site.visit(+visits, start, start + SECONDS_BETWEEN)
        cells = sum(slot.total.clicks.size for slot in plan.slots.values())
        figures = max(seconds[:2]), median(seconds[2:]), size / 1e6
        print_row(
            f"{slots:,}", f"{campaigns:,}", f"{cells:,}", *(f"{each:.2f}" for each in figures)
        )


if __name__ == "__main__":
    main()

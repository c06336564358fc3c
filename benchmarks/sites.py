"""How much of the possible gain the plan captures on whole sites, and whether it keeps promises."""

from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from adbandit.evaluation.optimum import Yardsticks, captured, day_and_night, fairness, falling
from adbandit.evaluation.site_runner import Conditions, SiteRun, simulate_site
from adbandit.evaluation.site_scenarios import SITE_SCENARIOS, Shape, generate_sites
from adbandit.importers.sites import SiteWorld, read_sites
from adbandit.policies import Thompson
from benchmarks.suite import SEED, print_heading, print_row

USUAL = Shape()
VARIANTS = {
    "plain": (USUAL, Conditions()),
    "day-and-night": (USUAL, Conditions(profile=day_and_night)),
    "pages": (USUAL, Conditions(page_size=3)),
    "late-clicks": (USUAL, Conditions(click_delay=3600)),
    "falling": (USUAL, Conditions(profile=falling(USUAL.days / 2))),
    "rare-clicks": (replace(USUAL, rate=0.001), Conditions()),
    "common-clicks": (replace(USUAL, rate=0.1), Conditions()),
    "small": (replace(USUAL, slots=2, segments=2, campaigns=4, requests=200_000), Conditions()),
    "large": (replace(USUAL, slots=20, segments=8, campaigns=30, requests=10**7), Conditions()),
    "renewed": (USUAL, Conditions()),
}


def twice(world: SiteWorld) -> SiteWorld:
    """Play the world again after itself, with each campaign renewed under its own name."""
    campaigns, rates = {}, dict(world.rates)
    for name, deal in world.campaigns.items():
        starts, ends = world.flight(name)
        terms = deal.model_dump() | {"advertiser": name}
        campaigns[f"earlier-{name}"] = terms | {"starts": starts, "ends": ends}
        campaigns[name] = terms | {"starts": starts + world.days, "ends": ends + world.days}
        rates |= {f"earlier-{name}/{ad}": rates[f"{name}/{ad}"] for ad in deal.ads}
    swings = world.swings and {slot: 2 * factors for slot, factors in world.swings.items()}
    doubled = {"requests": 2 * world.requests, "days": 2 * world.days, "swings": swings}
    return SiteWorld.model_validate(
        world.model_dump() | doubled | {"campaigns": campaigns, "rates": rates}
    )


def play(
    conditions: Conditions, renewed: bool, world: SiteWorld, seed: int
) -> tuple[SiteRun, Yardsticks]:
    """A `renewed` world is scored on its second playing."""
    if renewed:
        run = simulate_site(
            twice(world), Thompson(), seed, replace(conditions, plans=2 * conditions.plans)
        )
        run = replace(run, result={name: run.result[name] for name in world.campaigns})
    else:
        run = simulate_site(world, Thompson(), seed, conditions)
    return run, Yardsticks.of(world, conditions.profile, conditions.page_size)


def deliveries(run: SiteRun, yardsticks: Yardsticks) -> list[float]:
    """The impressions of each paced goal, as a part of what the best allocation could deliver."""
    return [
        run.result[name].impressions / yardsticks.best[name].impressions
        for name in yardsticks.sponsors
        if yardsticks.best[name].impressions
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(SITE_SCENARIOS))
    parser.add_argument("--variant", nargs="+", choices=VARIANTS, default=["plain"])
    parser.add_argument("--sites", type=Path, help="a folder of KIND.jsonl; else generated sites")
    parser.add_argument("--worlds", type=int, default=12, help="of each kind")
    parser.add_argument("--plans", type=int, default=Conditions.plans, help="in a run")
    parser.add_argument("--processes", type=int)
    given = parser.parse_args()

    print_heading(
        "Site",
        "Variant",
        "Worlds",
        "Over rotation",
        "Captured",
        "Fairness",
        "Least delivered",
        "Off pace",
    )
    with ProcessPoolExecutor(given.processes) as pool:
        for variant in given.variant:
            shape, conditions = VARIANTS[variant]
            for kind in given.kinds or SITE_SCENARIOS:
                if given.sites:
                    worlds = read_sites(given.sites / f"{kind}.jsonl")[: given.worlds]
                else:
                    worlds = generate_sites(kind, given.worlds, SEED, shape)
                if variant == "falling":
                    # Booked on the traffic of the first half.
                    worlds = [
                        w.model_copy(update={"requests": w.requests * 5 // 6}) for w in worlds
                    ]
                each = partial(play, replace(conditions, plans=given.plans), variant == "renewed")
                runs, yardsticks = zip(*pool.map(each, worlds, range(len(worlds))), strict=True)
                results = [run.result for run in runs]
                fair = list(filter(None, map(fairness, results, yardsticks)))
                done = [part for parts in map(deliveries, runs, yardsticks) for part in parts]
                off_pace = max(run.off_pace for run in runs)
                earned = sum(map(Yardsticks.score, yardsticks, results))
                rotation = sum(each.score(each.rotation) for each in yardsticks)
                print_row(
                    *(
                        kind,
                        variant,
                        len(worlds),
                        f"{earned / rotation - 1:+.0%} {yardsticks[0].measure}",
                    ),
                    f"{captured(results, yardsticks):.3f}",
                    f"{np.mean(fair):.3f}" if fair else "",
                    f"{min(done):.1%}" if done else "",
                    f"{off_pace:.1%}" if off_pace else "",
                )


if __name__ == "__main__":
    main()

"""Is what the forecast calls available delivered? See docs/results/availability.md."""

from argparse import ArgumentParser
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from adbandit.catalog.campaign import Campaign
from adbandit.catalog.days import HOUR
from adbandit.catalog.request import Page
from adbandit.catalog.targeting import Targeting
from adbandit.catalog.week import DAY
from adbandit.evaluation.site_runner import START, UTC, Conditions, SimulatedSite, catalog_of
from adbandit.importers.sites import Deal, SiteWorld
from adbandit.policies import parse_policy
from adbandit.reporting.availability import Books
from benchmarks.suite import print_heading, print_row

HISTORY, MONTH, REQUESTS_A_DAY = 14, 30, 20_000
FIRST_SEED = 10
"""Lower ones are for tuning."""
WEEKDAYS = 1.1, 1.15, 1.15, 1.1, 1.0, 0.7, 0.8
SLOTS = {"top": 0.6, "side": 0.4}
SEGMENTS = {"news": 0.65, "sports": 0.35}
COUNTRIES = {"US": 0.5, "DE": 0.3, "FR": 0.2}
DEVICES = {"mobile": 0.6, "desktop": 0.4}
TOPICS = {
    "news": {"": 0.5, "money": 0.3, "money,crash": 0.1, "travel": 0.1},
    "sports": {"": 0.5, "golf": 0.3, "golf,travel": 0.2},
}
DEALS: dict[str, dict[str, Any]] = {
    "everywhere": {},
    "sports": {"segments": ["sports"]},
    "golf": {"keywords": ["golf"]},
    "travel": {"keywords": ["travel", "golf"], "not_countries": ["FR"]},
    "bank": {"keywords": ["money"], "not_keywords": ["crash"]},
    "germany": {"countries": ["DE"]},
    "europe-mobile": {"countries": ["DE", "FR"], "devices": ["mobile"]},
    "desktop": {"devices": ["desktop"]},
    "weekend": {"weekdays": ["sat", "sun"]},
    "office": {"weekdays": ["mon", "tue", "wed", "thu", "fri"], "hours": list(range(9, 17))},
    "evening": {"hours": [19, 20, 21, 22], "devices": ["mobile"]},
    "us-news": {"segments": ["news"], "countries": ["US"]},
}
FLIGHTS = (0, 30), (0, 30), (0, 30), (0, 14), (14, 30), (7, 21), (23, 30)


@dataclass(frozen=True)
class Outcome:
    """By deal, as ratios."""

    forecast: dict[str, float]
    """`matching`, over the requests that then matched."""
    delivered: dict[str, float]
    off_pace: float
    sold: float
    """The part of the month's requests that was booked."""


def kinds_of_request() -> dict[Page, float]:
    kinds = {}
    for slot, segment, country, device in product(SLOTS, SEGMENTS, COUNTRIES, DEVICES):
        part = SLOTS[slot] * SEGMENTS[segment] * COUNTRIES[country] * DEVICES[device]
        for topic, share in TOPICS[segment].items():
            words = frozenset(topic.split(",")) - {""}
            kinds[Page(((slot, None),), segment, words, country, device)] = part * share
    return kinds


def requests_by_hour(parts: list[float], noise: float, rng: np.random.Generator) -> Any:
    """Seven times as many by day as by night, and fewer at weekends."""
    hours = np.arange((HISTORY + MONTH) * 24)
    days = np.resize(WEEKDAYS, HISTORY + MONTH) * rng.normal(1, noise, HISTORY + MONTH)
    level = days.repeat(24) * (1 + 0.75 * np.sin(2 * np.pi * (hours - 9) / 24))
    return rng.poisson(np.outer(level * REQUESTS_A_DAY / 24, parts))


def site_with(deals: dict[str, Deal], seed: int, booked_at: float = START) -> SimulatedSite:
    rng = np.random.default_rng(seed)
    deals = {"house": Deal.model_validate({"ads": ["a"], "slots": list(SLOTS)}), **deals}
    world = SiteWorld(
        requests=1,
        days=HISTORY + MONTH,
        traffic={slot: {s: SLOTS[slot] * SEGMENTS[s] for s in SEGMENTS} for slot in SLOTS},
        campaigns=deals,
        rates={
            f"{name}/a": {slot: {s: rng.uniform(0.005, 0.03) for s in SEGMENTS} for slot in SLOTS}
            for name in deals
        },
    )
    return SimulatedSite(
        world, parse_policy("thompson"), rng, Conditions(), catalog_of(world, booked_at)
    )


def matches(campaign: Campaign, request: Page) -> bool:
    """Written apart from the rules that serve, so that it checks them too."""
    wanted = campaign.targeting or Targeting()
    return (
        request.slots[0][0] in campaign.slots
        and request.segment in (wanted.segments or SEGMENTS)
        and request.country in (wanted.countries or COUNTRIES)
        and request.country not in (wanted.not_countries or ())
        and request.device in (wanted.devices or DEVICES)
        and not (wanted.keywords and request.keywords.isdisjoint(wanted.keywords))
        and request.keywords.isdisjoint(wanted.not_keywords or ())
    )


def run(seed: int, noise: float) -> Outcome:
    rng, kinds = np.random.default_rng(seed), kinds_of_request()
    requests, counts = list(kinds), requests_by_hour(list(kinds.values()), noise, rng)

    def pages_in(hour: int) -> dict[Page, int]:
        return dict(zip(requests, counts[hour].tolist(), strict=True))

    before, now = site_with({}, seed), START + HISTORY * DAY
    for hour in range(HISTORY * 24):
        before.visit(pages_in(hour), hour * HOUR, (hour + 1) * HOUR)
    before.take_sample(dict(zip(requests, counts[: HISTORY * 24].sum(0).tolist(), strict=True)))
    plan, sample = before.replan(now), before.planner.sample

    deals: dict[str, Deal] = {}
    forecast = {}
    for number, name in enumerate(rng.permutation(list(DEALS)).tolist()):
        first, last = (HISTORY + day for day in FLIGHTS[rng.integers(len(FLIGHTS))])
        slots = [list(SLOTS), list(SLOTS), ["top"], ["side"]][rng.integers(4)]
        terms = {"ads": ["a"], "slots": slots, "targeting": DEALS[name], "cpm": 5}
        terms |= {"starts": first, "ends": last}
        campaign = Deal.model_validate(terms).campaign("deal", START, DAY)
        catalog = site_with(deals, seed, now).planner.catalog
        answer = Books(catalog, plan, sample, {}, UTC, now).forecast(campaign)

        schedule = (campaign.targeting or Targeting()).schedule(UTC)
        hours = [
            h for h in range(first * 24, last * 24) if not schedule or schedule.weights[h % 168]
        ]
        fitting = [matches(campaign, each) for each in requests]
        forecast[name] = answer["matching"] / counts[hours][:, fitting].sum()
        # The last four take all that is left, so that parts of the site are sold out.
        goal = int(answer["available"] * (1 if number >= len(DEALS) - 4 else rng.uniform(0.3, 0.7)))
        if goal >= 100:
            deals[name] = Deal.model_validate(terms | {"pacing": "even", "max_impressions": goal})

    site, off_pace = site_with(deals, seed, now), 0.0
    site.planner.requests, site.planner.sample = before.planner.requests, sample
    for hour in range(HISTORY * 24, len(counts)):
        site.replan(START + hour * HOUR)
        site.visit(pages_in(hour), hour * HOUR, (hour + 1) * HOUR)
        off_pace = max(off_pace, site.off_pace(START + (hour + 1) * HOUR))
    goals = {name: site.planner.catalog.bookings[name].max_impressions for name in deals}
    delivered = {name: site.result()[name].impressions / goal for name, goal in goals.items()}
    sold = sum(goals.values()) / counts[HISTORY * 24 :].sum()
    return Outcome(forecast, delivered, off_pace, sold)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=3)
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="that of the first site")
    parser.add_argument("--noise", type=float, default=0.03, help="how much days' traffic varies")
    given = parser.parse_args()
    print_heading("Site", "Deals", "Sold", "Forecast over actual", "Least delivered", "Off pace")
    for seed in range(given.seed, given.seed + given.sites):
        outcome = run(seed, given.noise)
        ratios, worst = outcome.forecast.values(), min(outcome.delivered.values())
        print_row(
            *(seed, len(outcome.delivered), f"{outcome.sold:.0%}"),
            *(f"{min(ratios):.3f} to {max(ratios):.3f}", f"{worst:.2%}", f"{outcome.off_pace:.0%}"),
        )


if __name__ == "__main__":
    main()

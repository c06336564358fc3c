"""Is what the forecast calls available delivered? See docs/results/availability.md.

python -m benchmarks.availability [SITES]
"""

import sys
from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from adbandit.catalog.campaign import Campaign
from adbandit.catalog.days import HOUR
from adbandit.catalog.request import AdRequest
from adbandit.catalog.targeting import Targeting
from adbandit.catalog.week import DAY
from adbandit.evaluation.site_runner import START, UTC, Conditions, SimulatedSite, Visit
from adbandit.importers.sites import Deal, SiteWorld
from adbandit.planning.audience import Sampler
from adbandit.policies import parse_policy
from adbandit.reporting.availability import Market

HISTORY, MONTH, REQUESTS_A_DAY = 14, 30, 20_000
# The standard deviation of a day's traffic from its usual level.
DAILY_NOISE = 0.03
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
    sold: float
    """The part of the month's requests that was booked."""


def kinds_of_request() -> dict[AdRequest, float]:
    kinds = {}
    for slot, segment, country, device in product(SLOTS, SEGMENTS, COUNTRIES, DEVICES):
        part = SLOTS[slot] * SEGMENTS[segment] * COUNTRIES[country] * DEVICES[device]
        for topic, share in TOPICS[segment].items():
            words = frozenset(topic.split(",")) - {""}
            request = AdRequest(slot, segment, keywords=words, country=country, device=device)
            kinds[request] = part * share
    return kinds


def requests_by_hour(parts: list[float], rng: np.random.Generator) -> Any:
    """Seven times as many by day as by night, and fewer at weekends."""
    hours = np.arange((HISTORY + MONTH) * 24)
    days = np.resize(WEEKDAYS, HISTORY + MONTH) * rng.normal(1, DAILY_NOISE, HISTORY + MONTH)
    level = days.repeat(24) * (1 + 0.75 * np.sin(2 * np.pi * (hours - 9) / 24))
    return rng.poisson(np.outer(level * REQUESTS_A_DAY / 24, parts))


def site_with(deals: dict[str, Deal], seed: int) -> SimulatedSite:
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
    return SimulatedSite(world, parse_policy("thompson"), rng, Conditions())


def matches(campaign: Campaign, request: AdRequest) -> bool:
    """Written apart from the rules that serve, so that it checks them too."""
    wanted = campaign.targeting or Targeting()
    return (
        request.slot_id in campaign.slots
        and request.segment in (wanted.segments or SEGMENTS)
        and request.country in (wanted.countries or COUNTRIES)
        and request.country not in (wanted.not_countries or ())
        and request.device in (wanted.devices or DEVICES)
        and not (wanted.keywords and request.keywords.isdisjoint(wanted.keywords))
        and request.keywords.isdisjoint(wanted.not_keywords or ())
    )


def run(seed: int) -> Outcome:
    rng, kinds = np.random.default_rng(seed), kinds_of_request()
    requests, counts = list(kinds), requests_by_hour(list(kinds.values()), rng)
    sampler, audience = Sampler(), Counter[str]()

    def play(site: SimulatedSite, hours: range, planning: bool) -> None:
        for hour in hours:
            now = START + hour * HOUR
            if planning:
                site.replan(now, review=hour % 24 == 1)
            pages = zip(requests, counts[hour].tolist(), strict=True)
            asked = Counter[Visit]({((each.slot_id,), each, ()): n for each, n in pages if n})
            site.visit(asked, hour * HOUR, (hour + 1) * HOUR)
            if not planning:
                for (_, request, _), count in asked.items():
                    sampler.note([request], count, site.planner.catalog, now)

    before, now = site_with({}, seed), START + HISTORY * DAY
    play(before, range(HISTORY * 24), planning=False)
    before.replan(now, review=False)
    for (_, row), count in sampler.unsaved.items():
        audience[row] += count

    deals: dict[str, Deal] = {}
    forecast = {}
    for number, name in enumerate(rng.permutation(list(DEALS)).tolist()):
        first, last = (HISTORY + day for day in FLIGHTS[rng.integers(len(FLIGHTS))])
        slots = [list(SLOTS), list(SLOTS), ["top"], ["side"]][rng.integers(4)]
        terms = {"ads": ["a"], "slots": slots, "targeting": DEALS[name], "cpm": 5}
        terms |= {"starts": first, "ends": last}
        campaign = Deal.model_validate(terms).campaign(START, DAY)
        catalog = site_with(deals, seed).planner.catalog
        answer = Market(catalog, before.decider.plan, audience, {}, UTC, now).forecast(campaign)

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

    site = site_with(deals, seed)
    site.planner.forecast = before.planner.forecast
    site.planner.observe_audience(audience)
    play(site, range(HISTORY * 24, len(counts)), planning=True)
    goals = {name: site.planner.catalog.bookings[name].max_impressions for name in deals}
    delivered = {name: site.result()[name].impressions / goal for name, goal in goals.items()}
    return Outcome(forecast, delivered, sum(goals.values()) / counts[HISTORY * 24 :].sum())


def main(sites: int = 3) -> None:
    print(
        "| Site | Deals | Sold | Forecast over actual | Least delivered |",
        "|---" * 5 + "|",
        sep="\n",
    )
    for seed in range(FIRST_SEED, FIRST_SEED + sites):
        outcome = run(seed)
        ratios, worst = outcome.forecast.values(), min(outcome.delivered.values())
        print(
            f"| {seed} | {len(outcome.delivered)} | {outcome.sold:.0%} "
            f"| {min(ratios):.3f} to {max(ratios):.3f} | {worst:.2%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Generated whole sites, one kind for each way in which inventory is sold.

All spreads are standard deviations of log click rates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from adbandit.catalog.campaign import MAX_SLOTS_PER_CAMPAIGN
from adbandit.errors import UserError
from adbandit.evaluation.optimum import Yardsticks
from adbandit.evaluation.scenarios import daily_swings
from adbandit.importers.sites import SiteWorld
from adbandit.policies import Floats

WORLDS = 8
SLOTS = ("top", "article", "sidebar", "comments", "search", "footer")
SEGMENTS = ("news", "sport", "food", "travel", "tech", "money")

SLOT_SPREAD, SEGMENT_SPREAD, CAMPAIGN_SPREAD = 0.6, 0.2, 0.35
MAX_RATE = 0.95
# Flights, as parts of the run: most last throughout, and the others three quarters of it.
FLIGHTS = ((0, 1), (0, 1), (0, 1), (0, 0.75), (0.25, 1))


class Readers(NamedTuple):
    """These say how a site's readers click."""

    rate: float
    """This is the mean click rate over all worlds. One world's differs by about 30%."""
    mean_over_median: float
    """The mean of a rate that has all the spreads is this many times its median."""
    between_ads: float
    campaign_by_segment: float
    ad_by_slot: float
    daily_swing: float


KEEN = Readers(0.0086, 1.43, 0.25, 0.35, 0.14, 0)
"""These figures are assumed. They leave much to learn, and plenty of clicks to learn it by."""
TYPICAL = Readers(0.0021, 1.32, 0.1, 0.15, 0.05, 0.2)
"""These are the sizes that public data of real campaigns shows."""
TYPICAL_REQUESTS = 3_000_000


@dataclass(frozen=True)
class Shape:
    """The size of the sites to generate. What is None is left to the scenario."""

    slots: int = 6
    segments: int = 6
    campaigns: int | None = None
    """Without the house ads and the backfill."""
    requests: int | None = None
    days: float = 28
    rate: float | None = None
    readers: Readers = KEEN
    reach: int = 20
    """The most slots that a campaign runs in, but for the house ads and the backfill."""
    oversold: bool = False
    """Whether to keep budgets that no allocation can spend. To cut them takes solving the world."""


@dataclass
class _Site:
    """A world while it is being booked."""

    shape: Shape
    rng: np.random.Generator
    requests: int
    context: bool = True
    campaigns: dict[str, dict[str, Any]] = field(default_factory=dict)
    rates: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shape, rng = self.shape, self.rng
        self.slots = _names(SLOTS, "slot", shape.slots)
        self.segments = _names(SEGMENTS, "segment", shape.segments)
        self.slot_parts = rng.dirichlet(np.full(shape.slots, 8.0))
        popularity = np.arange(1, shape.segments + 1) ** -0.7
        self.traffic = np.outer(self.slot_parts, popularity / popularity.sum())
        self.levels = (
            (shape.rate or shape.readers.rate) / shape.readers.mean_over_median
        ) * np.outer(
            rng.lognormal(0, SLOT_SPREAD, shape.slots),
            rng.lognormal(0, SEGMENT_SPREAD, shape.segments),
        )
        self.reach, self.swings = min(shape.slots, shape.reach), None
        if swing := shape.readers.daily_swing:
            self.swings = {
                slot: daily_swings(rng, ceil(shape.days), swing).round(4).tolist()
                for slot in self.slots
            }

    def some_slots(self, least: float = 1, most: float = 1) -> list[int]:
        """Between two parts of a campaign's reach."""
        low, high = (max(round(part * self.reach), 1) for part in (least, most))
        count = self.rng.integers(low, high + 1)
        return sorted(self.rng.choice(self.shape.slots, count, replace=False).tolist())

    def book(
        self, name: str, ads: int, slots: Sequence[int], appeal: float = 1, **terms: object
    ) -> None:
        draw, readers = self.rng.lognormal, self.shape.readers
        rates = self.levels[list(slots)] * appeal * draw(0, CAMPAIGN_SPREAD)
        rates = rates * draw(0, readers.between_ads, (ads, 1, 1))
        if self.context:
            rates *= draw(0, readers.campaign_by_segment, self.shape.segments)
            rates *= draw(0, readers.ad_by_slot, (ads, len(slots), 1))
        names = [self.slots[slot] for slot in slots]
        self.campaigns[name] = {"ads": list("abc"[:ads]), "slots": names, **terms}
        for ad, table in zip("abc", np.minimum(rates, MAX_RATE), strict=False):
            self.rates[f"{name}/{ad}"] = self._table(names, table)

    def promos(self, name: str, count: int, **terms: object) -> None:
        for number in range(count):
            self.book(f"{name}{number}", 3, self.some_slots(), 1, **terms)

    def sponsors(self, count: int, sold: float, narrow: bool = False) -> None:
        """Paced deals that fill this part of each slot while all of them are in flight."""
        is_narrow = [narrow and number % 2 == 1 for number in range(count)]
        slots = [self.some_slots(1 / 6, 1 / 3) if n else self.some_slots(2 / 3) for n in is_narrow]
        weights = self.rng.uniform(0.4, 1.6, count) * np.where(is_narrow, 8, 1)
        claimed = np.zeros(self.shape.slots)
        for own, weight in zip(slots, weights, strict=True):
            claimed[own] += weight
        for number, (own, weight) in enumerate(zip(slots, weights, strict=True)):
            starts, ends = FLIGHTS[self.rng.integers(len(FLIGHTS))]
            part = sold * (self.slot_parts[own] * weight / claimed[own]).sum()
            self.book(
                f"sponsor{number}",
                2,
                own,
                cpm=int(self.rng.integers(4, 15)),
                max_impressions=floor(part * (ends - starts) * self.requests),
                **self._paced(starts, ends),
            )

    def buyers(self, count: int, demand: float) -> None:
        """Paced budgets for about `demand` times the clicks that rotation would bring the site."""
        slots = [self.some_slots() for _ in range(count)]
        rivals = np.bincount(np.concatenate([[], *slots]).astype(int), minlength=self.shape.slots)
        # Campaigns and ads add their own spreads to the level of a slot and segment.
        clicks = self.requests * (self.traffic * self.levels).sum(axis=1) * 1.18
        demand *= self.rng.lognormal(0, 0.15)
        for number, own in enumerate(slots):
            wanted = demand * self.rng.uniform(0.6, 1.4) * (clicks[own] / rivals[own]).sum()
            cpc = round(self.rng.uniform(0.4, 1.2), 2)
            budget = round(max(wanted, 1) * cpc, 2)
            self.book(f"buyer{number}", 3, own, 1, cpc=cpc, budget=budget, **self._paced(0, 1))

    def everywhere(self, name: str, ads: int, appeal: float, **terms: object) -> None:
        for number, first in enumerate(range(0, self.shape.slots, MAX_SLOTS_PER_CAMPAIGN)):
            slots = range(self.shape.slots)[first : first + MAX_SLOTS_PER_CAMPAIGN]
            self.book(f"{name}{number or ''}", ads, slots, appeal, **terms)

    def house(self) -> None:
        self.everywhere("house", 2, appeal=0.5, priority=-1)

    def world(self) -> SiteWorld:
        return SiteWorld.model_validate(
            {
                "requests": self.requests,
                "days": self.shape.days,
                "traffic": self._table(self.slots, self.traffic),
                "campaigns": self.campaigns,
                "rates": self.rates,
                "swings": self.swings,
            }
        )

    def spendable_world(self) -> SiteWorld:
        """The world, with every budget cut by the same part if they cannot all be spent."""
        buyers = {name: terms for name, terms in self.campaigns.items() if "budget" in terms}
        while True:
            world = self.world()
            best = Yardsticks.of(world).best if buyers else {}
            budgets = sum(terms["budget"] for terms in buyers.values())
            spent = sum(best[name].spend for name in buyers)
            if spent >= 0.9999 * budgets:
                return world
            for terms in buyers.values():
                terms["budget"] = floor(terms["budget"] * spent / budgets * 97) / 100

    def _paced(self, starts: float, ends: float) -> dict[str, Any]:
        days = self.shape.days
        return {"pacing": "even", "starts": starts * days, "ends": ends * days}

    def _table(self, slots: Sequence[str], values: Floats) -> dict[str, dict[str, float]]:
        return {
            slot: dict(zip(self.segments, row, strict=True))
            for slot, row in zip(slots, values.round(9).tolist(), strict=True)
        }


def _names(familiar: Sequence[str], stem: str, count: int) -> list[str]:
    return [*familiar[:count], *(f"{stem}{number}" for number in range(len(familiar), count))]


def promos(shape: Shape, rng: np.random.Generator) -> _Site:
    """Twelve unpriced campaigns of three ads."""
    site = _Site(shape, rng, shape.requests or 300_000)
    site.promos("promo", shape.campaigns or 12)
    return site


def alike(shape: Shape, rng: np.random.Generator) -> _Site:
    """The same promos, where the best ad is the best in every slot and segment."""
    site = _Site(shape, rng, shape.requests or 300_000, context=False)
    site.promos("promo", shape.campaigns or 12)
    return site


def sponsors(shape: Shape, rng: np.random.Generator) -> _Site:
    """Ten paced cpm deals that buy up to 90% of the site, over house ads."""
    site = _Site(shape, rng, shape.requests or 2_000_000)
    site.sponsors(shape.campaigns or 10, sold=0.9)
    site.house()
    return site


def overlap(shape: Shape, rng: np.random.Generator) -> _Site:
    """Up to 95% sold, with half of the deals in only one or two slots."""
    site = _Site(shape, rng, shape.requests or 2_000_000)
    site.sponsors(shape.campaigns or 10, sold=0.95, narrow=True)
    site.house()
    return site


def budgets(shape: Shape, rng: np.random.Generator) -> _Site:
    """Ten paced cpc budgets over a cpm backfill."""
    site = _Site(shape, rng, shape.requests or 2_000_000)
    site.buyers(shape.campaigns or 10, demand=1.35)
    site.everywhere("network", 1, appeal=1, cpm=3)
    return site


def mixed(shape: Shape, rng: np.random.Generator) -> _Site:
    """Five sponsors, four budgets and three uncapped cpc campaigns, over house ads."""
    site = _Site(shape, rng, shape.requests or 2_000_000)
    count = shape.campaigns or 12
    buyers, affiliates = count // 3, count // 4
    site.sponsors(count - buyers - affiliates, sold=0.45)
    site.buyers(buyers, demand=0.4)
    site.promos("affiliate", affiliates, cpc=0.6)
    site.house()
    return site


Scenario = Callable[[Shape, np.random.Generator], _Site]


def typical(kind: Scenario) -> Scenario:
    """Give the same bookings a real site's traffic, click rates and swings."""
    return lambda shape, rng: kind(
        replace(shape, requests=shape.requests or TYPICAL_REQUESTS, readers=TYPICAL), rng
    )


SITE_SCENARIOS: dict[str, Scenario] = {
    **{f"typical-{kind.__name__}": typical(kind) for kind in (promos, sponsors, mixed)},
    **{kind.__name__: kind for kind in (promos, alike, sponsors, overlap, budgets, mixed)},
}


def generate_sites(
    name: str, count: int = WORLDS, seed: int = 0, shape: Shape | None = None
) -> list[SiteWorld]:
    """Fresh worlds of one kind. A world depends on the seed and its place, not on `count`."""
    if name not in SITE_SCENARIOS:
        raise UserError(f"unknown site scenario {name!r}: choose from {', '.join(SITE_SCENARIOS)}")
    shape = shape or Shape()
    sites = (
        SITE_SCENARIOS[name](shape, np.random.default_rng([seed, crc32(name.encode()), number]))
        for number in range(count)
    )
    return [site.world() if shape.oversold else site.spendable_world() for site in sites]

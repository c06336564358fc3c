"""The two yardsticks of a whole site: blind rotation, and the best that knowing the rates allows.

Both pace evenly, so each period of a run is solved by itself, and within it each priority on
the traffic that the higher ones left.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array, eye_array, vstack

from adbandit.catalog.campaign import Campaign
from adbandit.errors import UserError
from adbandit.importers.sites import SiteWorld
from adbandit.policies import Floats

Profile = Callable[[Floats], Floats]
"""The traffic at each of some times, given in days. Only its shape matters, not its scale."""

SOLVED_TERMS = {
    *("name", "advertiser", "note", "slots", "ads", "priority", "max_per_page"),
    *("cpc", "cpm", "budget", "max_impressions", "pacing", "starts", "ends"),
}
# Rotation's weights are rescaled until no goal moves by more than this part of itself.
TOLERANCE, MAX_ROUNDS = 1e-7, 3000
# A budget that rotation cannot spend outweighs an unpaced campaign by this much, and no more.
MAX_BUDGET_WEIGHT = 1e4
# In the linear program, each aim outweighs the next by this factor.
PRECEDENCE = 1e3
SAMPLES_PER_PERIOD = 96


class Totals(NamedTuple):
    """What one campaign had over a run."""

    impressions: float
    expected_clicks: float
    spend: float


Result = Mapping[str, Totals]
Page = tuple[tuple[str, ...], str]
"""Its slots and its segment."""


def day_and_night(days: Floats) -> Floats:
    """Four times as many requests in the afternoon as before dawn."""
    return 1 + 0.6 * np.cos(2 * np.pi * (days - 0.625))


def falling(on_day: float, to: float = 2 / 3) -> Profile:
    return partial(_fallen, on_day, to)


def _fallen(on_day: float, to: float, days: Floats) -> Floats:
    return np.where(days < on_day, 1.0, to)


def pages_of(world: SiteWorld, size: int) -> dict[Page, float]:
    """Kinds of page and their parts of the visits, such that each slot keeps its traffic.

    A segment's slots are laid end to end, and a page takes those at `size` equal distances.
    """
    by_segment: dict[str, dict[str, float]] = defaultdict(dict)
    for (slot, segment), part in world.parts().items():
        by_segment[segment][slot] = part
    pages: dict[Page, float] = defaultdict(float)
    for segment, slots in by_segment.items():
        names, total = list(slots), sum(slots.values())
        ends = np.cumsum(list(slots.values())) * size / (total or 1)
        for low, high in pairwise(np.unique([0, *(ends % 1).round(9), 1])):
            picked = np.searchsorted(ends, (low + high) / 2 + np.arange(size)) % len(names)
            pages[tuple(names[at] for at in picked), segment] += total * (high - low)
    return pages


@dataclass(frozen=True)
class Yardsticks:
    """What each campaign of a world gets under rotation, and under the best allocation."""

    rotation: Result
    best: Result
    measure: str
    """`revenue` where any click is paid for, and otherwise `clicks`."""
    sponsors: list[str]
    """The paced `cpm` campaigns, whose click rates must not fall below rotation's."""

    @classmethod
    def of(cls, world: SiteWorld, profile: Profile = np.ones_like, page_size: int = 1) -> Self:
        """Solve a world whose `requests` arrive in the shape of `profile`.

        The best allocation keeps to `max_per_page`. Rotation, which seldom meets it, ignores it.
        """
        campaigns = world.booked(start=1e9)
        pages = pages_of(world, page_size)
        offers = _Offers.of(world, campaigns, list(pages))
        parts = np.repeat(list(pages.values()), page_size) / page_size
        rotated, placed = np.zeros((2, len(offers.cell)))
        floors = np.zeros(len(campaigns))
        periods = [
            (requests * parts, offers.during(start, end))
            for start, end, requests in _periods(world, profile)
        ]
        for traffic, tiers in periods:
            for tier in tiers:
                impressions = _rotate(tier, traffic)
                rotated[tier.index] += impressions
                traffic = tier.left_of(traffic, impressions)
        shown = offers.by_campaign(rotated)
        np.divide(offers.by_campaign(rotated * offers.mean_rate), shown, floors, where=shown > 0)
        for traffic, tiers in periods:
            visits = traffic[::page_size]
            for tier in tiers:
                impressions = _place(tier, traffic, visits, floors)
                placed[tier.index] += impressions
                traffic = tier.left_of(traffic, impressions)
        return cls(
            dict(zip(campaigns, offers.totals(rotated, offers.mean_rate), strict=True)),
            dict(zip(campaigns, offers.totals(placed, offers.best_rate), strict=True)),
            "revenue" if offers.cpc.any() else "clicks",
            [name for name, sponsor in zip(campaigns, offers.sponsor, strict=True) if sponsor],
        )

    def score(self, result: Result) -> float:
        """A result's revenue or expected clicks, whichever is this world's measure."""
        if self.measure == "revenue":
            return sum(totals.spend for totals in result.values())
        return sum(totals.expected_clicks for totals in result.values())


def captured(results: Sequence[Result], yardsticks: Sequence[Yardsticks]) -> float | None:
    """(result - rotation) / (best - rotation), summed over worlds. None with nothing to gain."""
    gained = possible = base = 0.0
    for result, world in zip(results, yardsticks, strict=True):
        rotation = world.score(world.rotation)
        base += rotation
        gained += world.score(result) - rotation
        possible += world.score(world.best) - rotation
    return gained / possible if possible > 0.002 * base else None


def fairness(result: Result, yardsticks: Yardsticks) -> float | None:
    """The lowest ratio of a sponsor's click rate to its rate under rotation. None with none."""
    pairs = [(result[name], yardsticks.rotation[name]) for name in yardsticks.sponsors]
    ratios = [
        own.expected_clicks / own.impressions * rotated.impressions / rotated.expected_clicks
        for own, rotated in pairs
        if own.impressions and rotated.expected_clicks
    ]
    return min(ratios, default=None)


@dataclass(frozen=True)
class _Offers:
    """Each place where a campaign may be shown. A cell is one slot of a kind of page."""

    # One entry for each offer, in order of cell:
    index: NDArray[np.intp]
    cell: NDArray[np.intp]
    campaign: NDArray[np.intp]
    mean_rate: Floats
    best_rate: Floats
    # One entry for each campaign:
    starts: Floats
    ends: Floats
    priority: Floats
    cpc: Floats
    cpm: Floats
    max_per_page: Floats
    goal: Floats
    """Impressions, or money where `budgeted`; `inf` for a campaign that is not paced."""
    budgeted: NDArray[np.bool_]

    @classmethod
    def of(cls, world: SiteWorld, campaigns: Mapping[str, Campaign], pages: Sequence[Page]) -> Self:
        cells = defaultdict(list)
        for cell, (slot, segment) in enumerate((s, each) for slots, each in pages for s in slots):
            cells[slot].append((cell, segment))
        rows = []
        for number, (name, campaign) in enumerate(campaigns.items()):
            ads = [world.rates[f"{name}/{ad.id}"] for ad in campaign.ads]
            for slot in campaign.slots:
                for cell, segment in cells[slot]:
                    rates = [ad[slot][segment] for ad in ads]
                    rows.append((cell, number, sum(rates) / len(ads), max(rates)))
        place, owner, mean_rate, best_rate = np.array(sorted(rows)).T
        *terms, budgeted = np.array(
            [
                (
                    *world.flight(name),
                    each.priority,
                    each.cpc or 0,
                    each.cpm or 0,
                    each.max_per_page,
                    *_goal(name, each),
                )
                for name, each in campaigns.items()
            ],
            dtype=float,
        ).T
        offers = np.arange(len(rows)), place.astype(np.intp), owner.astype(np.intp)
        return cls(*offers, mean_rate, best_rate, *terms, budgeted > 0)  # type: ignore[call-arg]

    @property
    def paced(self) -> NDArray[np.bool_]:
        return np.isfinite(self.goal)

    @property
    def sponsor(self) -> NDArray[np.bool_]:
        return self.paced & (self.cpm > 0)

    def during(self, start: float, end: float) -> list[Self]:
        """The offers in flight, with their goals for that time, in tiers of falling precedence."""
        goal = self.goal * (end - start) / (self.ends - self.starts)
        live = (self.starts <= start) & (end <= self.ends) & (goal > 0)
        rank = 2 * self.priority + (self.paced | (self.cpc + self.cpm > 0))
        return [
            replace(self.only(live & (rank == tier)), goal=goal)
            for tier in np.unique(rank[live])[::-1]
        ]

    def only(self, campaigns: NDArray[np.bool_]) -> Self:
        kept = campaigns[self.campaign]
        fields = ("index", "cell", "campaign", "mean_rate", "best_rate")
        return replace(self, **{field: getattr(self, field)[kept] for field in fields})

    def by_campaign(self, values: Floats) -> Floats:
        return np.bincount(self.campaign, values, len(self.goal)).astype(float)

    def left_of(self, traffic: Floats, impressions: Floats) -> Floats:
        return np.maximum(traffic - np.bincount(self.cell, impressions, len(traffic)), 0)

    def revenue(self, rates: Floats) -> Floats:
        return rates * self.cpc[self.campaign] + self.cpm[self.campaign] / 1000

    def progress(self, rates: Floats) -> Floats:
        """How far one impression of each offer takes its campaign towards its goal."""
        return np.where(self.budgeted[self.campaign], self.revenue(rates), 1.0)

    def totals(self, impressions: Floats, rates: Floats) -> list[Totals]:
        columns = (impressions, impressions * rates, impressions * self.revenue(rates))
        return list(map(Totals, *(self.by_campaign(column).tolist() for column in columns)))


def _goal(name: str, campaign: Campaign) -> tuple[float, bool]:
    """A campaign's paced goal, and whether that is money. Refuses terms that are not solved."""
    terms = sorted(campaign.model_dump(exclude_defaults=True).keys() - SOLVED_TERMS)
    budget, cap = campaign.budget, campaign.max_impressions
    if campaign.pacing != "even" and (budget, cap) != (None, None):
        terms.append("a limit without even pacing")
    if campaign.cpc and None not in (budget, cap):
        terms.append("both a budget for clicks and max_impressions")
    if terms:
        raise UserError(f"the best allocation is not known, as campaign {name!r} has {terms[0]}")
    if campaign.cpc and budget is not None:
        return budget, True
    bought = 1000 * budget / campaign.cpm if campaign.cpm and budget is not None else np.inf
    return min(bought, np.inf if cap is None else cap), False


def _periods(world: SiteWorld, profile: Profile) -> Iterator[tuple[float, float, float]]:
    """The start, end and requests of each run of days with the same flights and daily traffic."""
    flights = {day for name in world.campaigns for day in world.flight(name) if day < world.days}
    cuts = sorted({*flights, *np.arange(0.0, world.days).tolist(), world.days})
    middles = (np.arange(SAMPLES_PER_PERIOD) + 0.5) / SAMPLES_PER_PERIOD
    levels = np.array([profile(a + (b - a) * middles).mean() for a, b in pairwise(cuts)])
    levels *= world.requests / (levels @ np.diff(cuts))
    first = 0
    for last, end in enumerate(cuts[1:]):
        if end == world.days or end in flights or not np.isclose(levels[last + 1], levels[first]):
            yield cuts[first], end, float(levels[first]) * (end - cuts[first])
            first = last + 1


def _rotate(offers: _Offers, traffic: Floats) -> Floats:
    """The most even allocation that meets the goals, by iterative proportional fitting.

    Each campaign has one weight, and each cell is divided by weight. Where the goals do not
    fit, their weights keep growing together, which shares the shortfall in proportion.
    """
    cells, first, place = np.unique(offers.cell, return_index=True, return_inverse=True)
    # In a cell that has only paced campaigns, what they leave goes to the next tier.
    unpaced = np.logical_or.reduceat(~offers.paced[offers.campaign], first)
    log_rest = np.where(unpaced, -np.inf, 0.0)
    progress = offers.progress(offers.mean_rate)
    ceiling = np.where(offers.budgeted, np.log(MAX_BUDGET_WEIGHT), np.inf)
    log_weights, delivered = np.zeros((2, len(offers.goal)))
    for _ in range(MAX_ROUNDS):
        own = log_weights[offers.campaign]
        total = np.logaddexp(np.logaddexp.reduceat(own, first), log_rest)
        impressions: Floats = traffic[cells][place] * np.exp(own - total[place])
        before, delivered = delivered, offers.by_campaign(impressions * progress)
        moving = offers.paced & (delivered > 0)
        steps = np.log(offers.goal[moving] / delivered[moving])
        if np.allclose(before, delivered, rtol=TOLERANCE) and steps.min(initial=0) > -1e-4:
            break
        log_weights[moving] = np.minimum(log_weights[moving] + steps, ceiling[moving])
    return impressions


def _place(offers: _Offers, traffic: Floats, visits: Floats, floors: Floats) -> Floats:
    """The linear program: goals first, then the sponsors' click rates, revenue and clicks.

    Budgets that cannot all be spent are spent as far as possible in total.
    """
    owner, rates, count = offers.campaign, offers.best_rate, len(offers.cell)
    columns, campaigns = np.arange(count), len(offers.goal)
    goal = np.where(offers.paced, offers.goal, traffic.sum())
    promised = offers.paced & ~offers.budgeted
    if promised[owner].any():
        # Rotation delivers as many impressions as can be, and shares any shortfall in proportion.
        deals = offers.only(promised)
        goal = np.where(
            promised, np.minimum(goal, deals.by_campaign(_rotate(deals, traffic))), goal
        )
    progress, revenue = offers.progress(rates), offers.revenue(rates)
    lack = np.where(offers.sponsor[owner], floors[owner] - rates, 0)
    # After the offers come the clicks by which each campaign misses its floor, at a price.
    shape = (campaigns, count + campaigns)
    page = offers.cell // (len(traffic) // len(visits))
    pairs, pair = np.unique(page * campaigns + owner, return_inverse=True)
    on_page = visits[pairs // campaigns] * offers.max_per_page[pairs % campaigns]
    limits = vstack(
        [
            csr_array((np.ones(count), (pair, columns)), (len(pairs), shape[1])),
            csr_array((np.ones(count), (offers.cell, columns)), (len(traffic), shape[1])),
            csr_array((progress, (owner, columns)), shape),
            csr_array((lack, (owner, columns)), shape) - eye_array(*shape, k=count),
        ]
    )
    clicks = rates / (rates.max() or 1)
    money = np.where(promised[owner], 0, revenue / (revenue.max() or 1))
    worth = (
        clicks / PRECEDENCE ** money.any()
        + money * np.where(offers.budgeted[owner], PRECEDENCE, 1)
        + promised[owner] * PRECEDENCE**2
    )
    penalty = np.full(campaigns, PRECEDENCE**1.5 / (rates.max() or 1))
    bounds = np.concatenate([on_page, traffic, goal, np.zeros(campaigns)])
    costs = np.concatenate([-worth, penalty])
    solution = milp(costs, constraints=LinearConstraint(limits.tocsr(), ub=bounds))
    if solution.x is None:
        raise UserError(f"the best allocation was not found: {solution.message}")
    return np.maximum(solution.x[:count], 0)

"""What each ad would bring in each place, as the plan sets them against one another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from adbandit.catalog.booking import Booking
from adbandit.catalog.lineup import SlotAds
from adbandit.inference.evidence import Evidence
from adbandit.inference.funnel import Conversions
from adbandit.inference.tally import Floats, Indices
from adbandit.planning.plan import ranked_by

OPTIMISM = 1.7
"""The bonus for trying a place, in standard deviations. Tuned with `benchmarks.sites`."""
WARINESS = 0.5
"""What click floors add to every rate, likewise. A sponsor that is kept out of untried places
must then do better in the others, as rotation might have done well there."""
TAKEN = 0.5
"""The part of a page's earlier slots that are taken to show unpaced campaigns. 0 and 1 do worse."""


class SlotMarket(NamedTuple):
    """One slot as the planner finds it."""

    ads: SlotAds
    evidence: Evidence
    view_rate: float
    uses_model: bool
    conversions: Conversions | None = None
    depth: float = 0
    """The slots that are filled before it on an average page."""

    def goal_rates(self) -> Floats:
        goal = self.ads.settings.goal
        if goal == "clicks" or not self.conversions:
            return self.evidence.belief.posterior.mean
        unit = self.conversions.unit or 1 if goal == "value" else 1
        return self.conversions.toward(goal).belief.posterior.mean * unit


class Prospects(NamedTuple):
    """A slot's rates, as (segments, ads)."""

    rate: Floats
    """Of the action that the ad pays for, or else of the slot's goal."""
    hope: Floats
    """What that rate might well be."""
    aim: Floats
    """Of the slot's goal, on the scale of click rates."""
    click_rate: Floats


class Places(NamedTuple):
    """For each segment of each slot, the ad that fills it when no paced campaign does."""

    aim: Floats
    bonus: Floats
    fixed_revenue: Floats
    click_revenue: Floats
    view_rate: Floats
    placed: Floats
    """The part of its traffic that follows the plan's prices, and not even rotation."""


class Offers(NamedTuple):
    """For each paced campaign in each of its places, the ad that it would show there."""

    place: Indices
    campaign: Indices
    rate: Floats
    aim: Floats
    bonus: Floats
    click_rate: Floats
    even_rate: Floats
    """The mean click rate of its ads."""
    has_floor: Floats


def prospects_of(slots: Sequence[SlotMarket]) -> Iterator[Prospects]:
    """Each goal is scaled to match the clicks of the slots that have it, so that goals compare."""
    aims = [slot.goal_rates() for slot in slots]
    of_clicks: dict[str, float] = defaultdict(float)
    of_goal: dict[str, float] = defaultdict(lambda: 1e-300)
    for slot, aim in zip(slots, aims, strict=True):
        of_clicks[slot.ads.settings.goal] += slot.evidence.belief.posterior.mean.sum()
        of_goal[slot.ads.settings.goal] += aim.sum()
    for (ads, clicks, _, _, conversions, _), aim in zip(slots, aims, strict=True):
        rates, goal = ranked_by(ads, clicks, conversions).belief.posterior, ads.settings.goal
        hope = rates.mean + OPTIMISM * np.sqrt(rates.variance)
        scale = of_clicks[goal] / of_goal[goal]
        clicked = clicks.belief.posterior
        wary = clicked.mean + WARINESS * np.sqrt(clicked.variance)
        yield Prospects(rates.mean, hope, aim * scale, wary)


def fillers(slot: SlotMarket, prospects: Prospects, rest: int) -> Places:
    rows = np.arange(len(slot.ads.segments))
    placed = slot.uses_model * (1 - slot.ads.settings.holdout)
    alike = np.full(len(rows), slot.view_rate), np.full(len(rows), placed)
    if not rest:
        nothing = np.zeros(len(rows))
        return Places(nothing, nothing, nothing, nothing, *alike)
    mask = slot.ads.mask(rest)
    per_click, fixed = (prices[mask] for prices in slot.ads.prices(slot.view_rate))
    worth = fixed + (per_click + 1e-6) * prospects.hope[:, mask]
    sizes = [bits.bit_count() for _, bits in slot.ads.by_campaign(rest)]
    owners = np.repeat(np.arange(len(sizes)), sizes)
    # The best campaigns may be on the page already. Then the next best fills the slot.
    depth, tables = min(TAKEN * slot.depth, len(sizes) - 1), np.zeros((4, len(rows)))
    for rank in range(ceil(depth) + 1):
        best = worth.argmax(1)
        rate, hope, aim, _ = (each[rows, np.flatnonzero(mask)[best]] for each in prospects)
        # A fixed price needs no trial, and a lesser ad's bonus would only hold paced ones back.
        own = aim, (hope / rate - 1) * (fixed[best] == 0), fixed[best], per_click[best] * rate
        tables += max(1 - abs(depth - rank), 0) * np.array(own)
        worth[owners == owners[best, None]] = -np.inf
    return Places(tables[0], tables[1], tables[2], tables[3], *alike)


def offers_in(
    slot: SlotMarket,
    prospects: Prospects,
    campaigns: Sequence[tuple[Booking, int]],
    owners: Indices,
    first_place: int,
) -> Offers:
    mask = slot.ads.mask(sum(bits for _, bits in campaigns))
    sizes = [bits.bit_count() for _, bits in campaigns]
    starts, rows = np.cumsum([0, *sizes[:-1]]), len(slot.ads.segments)
    own = Prospects(*(each[:, mask] for each in prospects))
    shown = own.hope == np.maximum.reduceat(own.hope, starts, axis=1).repeat(sizes, axis=1)
    rate, hope, aim, clicks = (np.maximum.reduceat(e * shown, starts, axis=1).ravel() for e in own)
    even = (np.add.reduceat(own.click_rate, starts, axis=1) / sizes).ravel()
    if slot.ads.settings.goal == "clicks":
        has_floor = [not booking.action_price for booking, _ in campaigns]
    else:
        # A sponsor's ads are mixed so as to keep its floor: see `with_click_floor`.
        has_floor, clicks = [b.has_click_floor for b, _ in campaigns], np.maximum(clicks, even)
    places, floors = first_place + np.arange(rows).repeat(len(sizes)), np.tile(has_floor, rows)
    return Offers(places, np.tile(owners, rows), rate, aim, hope / rate - 1, clicks, even, floors)

"""Where each paced campaign's impressions do most good: objectives 3 to 5 of allocation.py.

`Present` has fixed how many impressions each campaign gets now, and has spread them evenly. Here
they are bid for again, in a market whose terms for a campaign in a place are

    value = (its revenue - the filler's) / the revenue at stake
            + GOAL_WEIGHT x (its rate of the slot's goal - the filler's) / the mean rate
            + a bonus for what it would learn there
    usage = 1, or for a budget its revenue / the revenue at stake
    lift  = its click rate / its floor - 1, by floors.py

A campaign's own `cpm` is left out of its revenue, since it pays that wherever it is served. The
revenue *at stake* is the mean of what does depend on the place: the campaign's and the filler's
revenue by clicks or conversions, and how far the filler's `cpm` is from the usual one.

The scores at that market's prices are the log odds by which the workers serve.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adbandit.inference.tally import Floats, sum_by
from adbandit.planning.allocation import Present
from adbandit.planning.floors import lifts
from adbandit.planning.learning import SlotModel
from adbandit.planning.market import Bids, Market, ShadowPrices
from adbandit.planning.pages import depths, turn_of
from adbandit.planning.solver import SOLD_OUT, TOLERANCE, Goals, solve
from adbandit.planning.values import Offers

# Tuned with `python -m benchmarks.sites`, on other seeds than it reports.
TEMPERATURE = 0.008
"""Places whose values differ by this much get a campaign's impressions as e to 1."""
GOAL_WEIGHT = 0.05
"""Beside revenue, the slot's goal only breaks ties. Where no revenue is at stake, it weighs 1."""
HIGHEST_PREMIUM = 3 * SOLD_OUT
"""This outweighs any budget, but a floor that cannot be met does not crowd out all else."""
COOLING = 25, 5, 1
"""The market is solved at these multiples of the temperature, which takes half the steps."""


class SlotScores(NamedTuple):
    """These are the fields of the same names in `SlotPlan`."""

    paced: tuple[str, ...]
    scores: Floats
    even_scores: tuple[float, ...]


def score_slots(present: Present, slots: Sequence[SlotModel]) -> dict[str, SlotScores]:
    """Give the scores of each slot in which a paced campaign runs."""
    site, demands = present.allocation.site, present.allocation.demands
    turns = {each.ads.slot_id: turn_of(each.counts.total, each.evidence) for each in slots}
    to_come = present.allocation.to_come.tolist()
    ahead = {each.booking.id: own for each, own in zip(demands, to_come, strict=True)}
    offers = Offers(site, present.recent, slots, ahead, depths(site.sample, turns))

    even = np.where(present.market.reach > 0, present.rotation.price, np.nan)[offers.campaign]
    is_planned = (offers.planned_part > 0) & ~np.isnan(even)
    scores = np.where(is_planned, _Bidding(present, offers).scores(), even)
    return {
        slot_id: SlotScores(
            ids, scores[own].reshape(-1, len(ids)), (*even[own][: len(ids)].tolist(),)
        )
        for slot_id, (own, ids) in offers.slots.items()
    }


class _Bidding:
    """Its methods give an array with an entry for each offer, unless they say otherwise."""

    def __init__(self, present: Present, offers: Offers) -> None:
        self._present, self._allocation, self._offers = present, present.allocation, offers
        self._even = even = present.market
        places = (place for place, _ in present.groups)
        self._offer_of_bid = offers.of_bids(places, even.bids.group, even.bids.campaign)
        self._rotated = even.impressions(present.rotation) + 1e-12 * even.requests[even.bids.group]
        self._is_budget = self._allocation.column("is_budget") > 0

        # What a campaign pays for every impression is the same wherever it is served. So is what
        # the fillers pay on average, unless a budget could be spent in fewer impressions.
        own, filler = offers.own, offers.filler
        per_impression = np.array(
            [each.booking.impression_price for each in self._allocation.demands]
        )
        self._revenue = own.revenue + own.fixed - per_impression[offers.campaign]
        self._forgone = filler.fixed - self._mean(filler.fixed) * (not self._is_budget.any())
        at_stake = self._mean(self._revenue + filler.revenue + abs(self._forgone))
        self._at_stake: float = at_stake if at_stake > 1e-6 else 1
        self._goal_weight: float = GOAL_WEIGHT if at_stake > 1e-6 else 1

    def scores(self) -> Floats:
        offers, even, bid = self._offers, self._even, self._offer_of_bid
        usage = np.where(self._is_budget[offers.campaign], self._revenue / self._at_stake, 1)
        lift = lifts(self._allocation, offers, sum_by(bid, self._rotated, len(usage)))
        value, goals = self._values(), self._goals(usage)
        planned = np.zeros(len(even.requests))
        planned[even.bids.group] = offers.planned_part[bid]
        # At this price even the budget that earns least beats the fillers. Budgets that reach it
        # cannot all be spent, and compete by revenue.
        least = self._by_campaign(usage).min(where=self._is_budget, initial=1)
        highest = np.where(self._is_budget, SOLD_OUT / least, np.inf)

        prices = ShadowPrices(*np.zeros((2, even.campaigns)))
        for multiple in COOLING:
            terms = value + self._bonuses(prices), usage, lift
            bids = Bids(even.bids.group, even.bids.campaign, *(each[bid] for each in terms))
            market = Market(
                even.requests * planned + 1e-300, bids, even.campaigns, TEMPERATURE * multiple
            )
            prices = solve(
                market,
                goals,
                prices,
                highest=highest,
                highest_premium=HIGHEST_PREMIUM,
                tolerance=TOLERANCE * multiple,
            )
        return Bids(offers.campaign, offers.campaign, *terms).scores(prices, TEMPERATURE)

    def _values(self) -> Floats:
        """A filler counts at its upside, since its policy explores too."""
        own, filler = self._offers.own, self._offers.filler
        revenue = self._revenue - self._forgone - filler.revenue * (1 + filler.upside)
        goal = own.goal_rate - filler.goal_rate * (1 + filler.upside)
        values: Floats = revenue / self._at_stake + self._goal_weight * goal / self._mean(
            own.goal_rate
        )
        return values

    def _bonuses(self, prices: ShadowPrices) -> Floats:
        """bonus = upside x base value.

        For a campaign that pays by the click, the base value is its revenue, and a budget's usage
        at its price. For any other, it is the rate of the slot's goal.
        """
        own, campaign = self._offers.own, self._offers.campaign
        revenue = own.revenue * np.maximum(1 + prices.price * self._is_budget, 0)[campaign]
        base = np.where(
            own.revenue > 0, revenue / self._at_stake, own.goal_rate / self._mean(own.goal_rate)
        )
        bonuses: Floats = own.upside * base
        return bonuses

    def _goals(self, usage: Floats) -> Goals:
        """Each campaign is to have what even rotation could give it, less what still rotates.

        Budgets of the highest rank ask for their whole pace, since better places may let it fit.
        """
        present, allocation, bid = self._present, self._allocation, self._offer_of_bid
        is_asked = (present.goals > 0) & self._is_budget
        is_highest = allocation.ranks == allocation.ranks.max(where=is_asked, initial=-np.inf)
        whole_pace = (present.goals * is_asked * is_highest).sum(0)
        impressions = np.maximum(self._even.by_campaign(self._rotated), whole_pace)
        usual = [
            allocation.site.responses[each.booking.id].spend / self._at_stake if is_budget else 1
            for each, is_budget in zip(allocation.demands, is_asked.sum(0), strict=True)
        ]
        rotating = self._rotated * (usage * (1 - self._offers.planned_part))[bid]
        return Goals.exactly(np.maximum(impressions * usual - self._even.by_campaign(rotating), 0))

    def _mean(self, values: Floats) -> float:
        """Average over the paced campaigns' impressions under even rotation."""
        return float(np.average(values[self._offer_of_bid], weights=self._rotated))

    def _by_campaign(self, values: Floats) -> Floats:
        """Give that average for each campaign, or 1 for one that has no bid."""
        sums = self._even.by_campaign(self._rotated * values[self._offer_of_bid])
        return (sums + 1e-300) / (self._even.by_campaign(self._rotated) + 1e-300)

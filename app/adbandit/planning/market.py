"""A market: groups of requests, and the campaigns that bid for them.

Given two numbers for each campaign, its *price* and its *premium*, a bid has

    score = (value + price x usage + premium x lift) / temperature

and wins exp(score) / (1 + the sum of exp(score) in its group) of that group's requests. The 1
stands for whatever else would fill the slot.

These are *shadow prices*, the Lagrange multipliers of the campaigns' goals, and not money: a higher
one wins a campaign more requests. solver.py finds those that meet some goals.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from adbandit.inference.tally import Floats, Indices, sum_by


class Bids(NamedTuple):
    """Each bid is one campaign in one group. These parallel arrays are in the order of `group`."""

    group: Indices
    campaign: Indices
    value: Floats | float = 0.0
    """An impression gains this much over whatever else would fill the slot."""
    usage: Floats | float = 1.0
    """An impression takes the campaign this far towards its goal."""
    lift: Floats | float = 0.0
    """Its click rate is above the campaign's floor by this part."""

    def scores(self, prices: "ShadowPrices", temperature: float) -> Floats:
        price, premium = prices.price[self.campaign], prices.premium[self.campaign]
        return (self.value + price * self.usage + premium * self.lift) / temperature


class ShadowPrices(NamedTuple):
    price: Floats
    premium: Floats


@dataclass(frozen=True)
class Market:
    """Each group has some `requests`, and at least one of the `bids`."""

    requests: Floats
    bids: Bids
    campaigns: int
    temperature: float = 1.0

    def impressions(self, prices: ShadowPrices) -> Floats:
        """Give the requests that each bid wins."""
        return self.divide(prices)[0]

    def divide(self, prices: ShadowPrices) -> tuple[Floats, float]:
        """Give `impressions`, and the worth: requests x temperature x log(1 + the exp(score)s)."""
        scores, group = self.bids.scores(prices, self.temperature), self.bids.group
        top = np.maximum(np.maximum.reduceat(scores, self._firsts), 0)
        # The floor on the exponent keeps clear of subnormal numbers, which are very slow.
        weights = np.exp(np.maximum(scores - top[group], -200))
        sums = self.by_group(weights) + np.exp(np.maximum(-top, -200))
        worth = self.temperature * self.requests @ (top + np.log(sums))
        return weights * (self.requests / sums)[group], float(worth)

    def by_campaign(self, values: Floats) -> Floats:
        """Add up a value of each bid."""
        return sum_by(self.bids.campaign, values, self.campaigns)

    def by_group(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._firsts)

    @cached_property
    def reach(self) -> Floats:
        """Each campaign bids for this many requests."""
        return self.by_campaign(self.requests[self.bids.group])

    @cached_property
    def _firsts(self) -> Indices:
        return np.flatnonzero(np.diff(self.bids.group, prepend=-1))

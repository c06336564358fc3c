"""Sharing traffic among goals: a transport problem, smoothed by entropy.

In each group of requests, a campaign's share is in proportion to exp(score), beside a weight of 1
for whatever else would fill the slot. The score is

    (value + price x usage + premium x lift) / temperature

so the whole allocation comes down to two numbers for each campaign: the *price* that delivers its
goal, and the *premium* that keeps its click rate up to its floor. They minimise a smooth convex
function, the problem's dual, as in SHALE (Bharadwaj et al. 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from adbandit.catalog.booking import Booking
from adbandit.inference.tally import Floats, Indices, sum_by

# Past its `ceiling`, a rise of this much in a price shrinks the goal e-fold. Rivals' prices differ
# by a few units at most, so their goals shrink alike, to within a few percent.
GIVE = 300.0
# The price at which the rest of the slot has long lost, under rotation.
SOLD_OUT = 10.0
HIGHEST_PREMIUM = 3.0
"""Floors that can be met need under 1. One that cannot must not crowd out all else."""
# The error left in a goal of average size. The next plan makes up for it.
TOLERANCE = 0.002
MOST_STEPS = 100


def ceilings(bookings: Sequence[Booking]) -> Floats:
    """Under rotation. A lower priority gives up all of its goal before a higher one gives any.

    Within a priority, promised impressions go before budgets for clicks or conversions.
    """
    order = [2 * each.campaign.priority - (each.action_price > 0) for each in bookings]
    _, rank = np.unique(order, return_inverse=True)
    return np.asarray(SOLD_OUT + 10 * GIVE * rank)


class Bids(NamedTuple):
    """Campaigns in groups of requests, as parallel arrays."""

    campaign: Indices
    value: Floats
    """What an impression gains over whatever else would fill the slot."""
    usage: Floats
    """How far it takes the campaign towards its goal; about 1."""
    lift: Floats
    """By what part its click rate is above the campaign's floor."""
    temperature: Floats

    @classmethod
    def even(cls, campaign: Indices) -> "Bids":
        """With nothing to gain anywhere, goals are spread as evenly as they can be."""
        zeros = np.zeros(len(campaign))
        return cls(campaign, zeros, zeros + 1, zeros, zeros + 1)

    def only(self, index: Indices) -> "Bids":
        return Bids(*(column[index] for column in self))  # type: ignore[arg-type]

    def scores(self, prices: Floats) -> Floats:
        """`prices` has a row of prices and a row of premiums."""
        price, premium = prices[0][self.campaign], prices[1][self.campaign]
        scores: Floats = (self.value + price * self.usage + premium * self.lift) / self.temperature
        return scores


@dataclass(frozen=True)
class Allocation:
    """Bids in the order of their `group`, and each group's traffic."""

    bids: Bids
    group: Indices
    traffic: Floats
    campaigns: int

    def solve(self, wanted: Floats, ceiling: Floats, highest: Floats, start: Floats) -> Floats:
        """The prices and premiums that give each campaign the usage `wanted`, if any do.

        Campaigns of one `ceiling` share a shortfall in proportion, before any with a higher one.
        """
        from scipy.optimize import Bounds, minimize  # 25 MB that only paced campaigns need.

        bids, total = self.bids, self.traffic.sum()
        goals = np.maximum(wanted / total, 1e-12) * (self.by_campaign(bids.usage) > 0)
        reach = self.by_campaign(self.traffic[self.group] / total)
        sizes, temperature = np.minimum(goals, reach) + 1e-12, bids.temperature.mean()
        scale = np.sqrt(sizes / temperature)

        def dual(scaled: Floats) -> tuple[float, Floats]:
            prices = scaled.reshape(2, -1) / scale
            impressions, worth = self._spread(prices)
            given_up = np.maximum(prices[0] - ceiling, 0)
            kept = np.exp(-given_up / GIVE)
            cost = goals @ (prices[0] - given_up + GIVE * (1 - kept))
            excess = self.by_campaign(impressions * bids.usage) / total - goals * kept
            lift = self.by_campaign(impressions * bids.lift) / total
            return worth / total - cost, np.concatenate([excess / scale, lift / scale])

        low = np.array([np.full(len(goals), -np.inf), np.zeros(len(goals))])
        high = np.array([highest, np.full(len(goals), HIGHEST_PREMIUM)])
        found = minimize(
            dual,
            (start.clip(low, high) * scale).ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds((low * scale).ravel(), (high * scale).ravel()),
            options={
                "gtol": TOLERANCE * np.sqrt(sizes.mean() * temperature),
                "ftol": 0,
                "maxfun": MOST_STEPS,
            },
        )
        prices: Floats = found.x.reshape(2, -1) / scale
        # A tiny goal is lost in the tolerance, and too small to disturb others: set it by itself.
        used = self.by_campaign(self.impressions(prices) * bids.usage) / total
        tiny = (goals > 0) & (goals < 0.01 * reach)
        step = temperature * np.log(goals[tiny] / np.maximum(used[tiny], 1e-300))
        prices[0, tiny] += np.where(
            prices[0, tiny] < ceiling[tiny], step.clip(max=3 * temperature), 0
        )
        return prices

    def share_out(self, wanted: Floats, ceiling: Floats, start: Floats) -> Floats:
        """As `solve`, for bids that have no floor to keep."""
        return self.solve(wanted, ceiling, ceiling + 50 * GIVE, np.array([start, 0 * start]))

    def impressions(self, prices: Floats) -> Floats:
        """What each bid wins."""
        return self._spread(prices)[0]

    def by_campaign(self, values: Floats) -> Floats:
        return sum_by(self.bids.campaign, values, self.campaigns)

    @cached_property
    def _firsts(self) -> Indices:
        return np.flatnonzero(np.diff(self.group, prepend=-1))

    def _spread(self, prices: Floats) -> tuple[Floats, float]:
        scores, firsts = self.bids.scores(prices), self._firsts
        top = np.maximum(np.maximum.reduceat(scores, firsts), 0)
        # The floor on the exponent keeps clear of subnormal numbers, which are very slow.
        weights = np.exp(np.maximum(scores - top[self.group], -200))
        sums = np.add.reduceat(weights, firsts) + np.exp(np.maximum(-top, -200))
        worth = (self.traffic * self.bids.temperature[firsts]) @ (top + np.log(sums))
        return weights * (self.traffic / sums)[self.group], float(worth)

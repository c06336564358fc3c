"""The solver, which finds the prices at which a market meets the campaigns' goals.

At those prices, the impressions have the most value plus `temperature` times entropy, subject to

    each campaign's sum of usage x impressions = its goals, as far as they can be met
    each campaign's sum of lift x impressions >= 0

The prices minimise a smooth convex function, that problem's dual, as in SHALE (Bharadwaj et al.
2012). Its slope along a price is what the campaign gets beyond its goals.

Goals that do not fit give way by rank. Each goal has a *ceiling*, and at a higher price only

    goal x exp((ceiling - price) / SHORTFALL_SCALE)

of it is asked for. Goals of one ceiling that want the same requests end up at about the same
price, and so fall short in proportion. The ceilings of two ranks are so far apart that next to
nothing is left of the lower goal when the higher one begins to give way.
"""

from typing import NamedTuple, Self

import numpy as np

from adbandit.inference.tally import Floats, Indices, Mask, sum_by
from adbandit.planning.market import Market, ShadowPrices

SOLD_OUT = 10.0
"""At this score, a campaign leaves 1 request in 22,000 to whatever else would fill the slot."""
SHORTFALL_SCALE = 100.0
"""Rivals' prices differ by a unit or two, so their shortfalls are alike to within a few percent."""
LOWEST_PRICE = -100.0
"""A campaign without a goal has this price, at which it wins nothing."""
TOLERANCE = 0.002
"""This part of a goal may be left in error. The next plan makes up for it."""
MOST_STEPS = 150
"""The tests' hardest problems take about 100 steps, and a usual one under 10."""


class Goals(NamedTuple):
    """These are parallel arrays. A campaign may have several goals, with different ceilings."""

    campaign: Indices
    amount: Floats
    ceiling: Floats

    @classmethod
    def exactly(cls, amounts: Floats) -> Self:
        """Give each campaign one goal, which does not give way."""
        return cls(np.arange(len(amounts)), amounts, np.full(len(amounts), np.inf))

    def asked(self, price: Floats) -> Floats:
        """Give what is asked for of each goal, at the campaigns' prices."""
        above = np.maximum(price[self.campaign] - self.ceiling, 0)
        return self.amount * np.exp(-np.minimum(above / SHORTFALL_SCALE, 200))


def solve_by_rank(
    market: Market, goals: Floats, ranks: Floats, most: Floats | float = np.inf
) -> ShadowPrices:
    """Meet (rows, campaigns) goals of impressions, of which those with a higher rank go first.

    A campaign can have no more than `most` for all its rows. Goals are cut to what is possible,
    but still weigh in a shortfall as they did, up to e^4 times that.
    """
    possible = np.diff(
        np.minimum(goals.cumsum(0), np.minimum(most, market.reach)), axis=0, prepend=0
    )
    _, campaign = entries = np.nonzero(possible > 0)
    # A goal for a smaller part of its traffic is met at a price that is lower by the logarithm.
    start = np.log(possible.sum(0) / (market.reach + 1e-300) + 1e-30)
    cut = np.minimum(np.log(goals[entries] / possible[entries]), 4)
    rank = np.unique(ranks[entries], return_inverse=True)[1]
    # Only e^-12 of a goal is still asked for when the next higher rank begins to give way.
    ceiling = SOLD_OUT + start[campaign] + SHORTFALL_SCALE * (cut + 12 * rank)
    return solve(
        market, Goals(campaign, possible[entries], ceiling), ShadowPrices(start, 0 * start)
    )


def solve(
    market: Market,
    goals: Goals,
    start: ShadowPrices,
    lowest: Floats | float = LOWEST_PRICE,
    highest: Floats | float = np.inf,
    highest_premium: float = 0,
    tolerance: float = TOLERANCE,
) -> ShadowPrices:
    """Find the prices by damped Newton steps. A price at a bound need not meet its goals."""
    dual = _Dual(market, goals)
    low, high = np.zeros((2, 2, market.campaigns))
    low[0], high[0], high[1] = np.maximum(lowest, LOWEST_PRICE), highest, highest_premium
    high[:, dual.wanted == 0] = low[:, dual.wanted == 0]

    point, damping = dual.at(np.clip(start, low, high)), 0.1
    for _ in range(MOST_STEPS):
        is_free = np.where(point.slope > 0, point.prices > low, point.prices < high)
        sizes = np.array([dual.wanted, market.by_campaign(point.won)])
        if (abs(point.slope) <= tolerance * sizes).all(where=is_free):
            break
        step, foreseen = dual.newton_step(point, is_free, damping)
        trial = dual.at((point.prices + step).clip(low, high))
        if trial.height > point.height:
            damping *= 8
        else:
            damping /= 4 if trial.height - point.height < foreseen / 2 else 1
            point = trial
    return ShadowPrices(*point.prices)


class _Point(NamedTuple):
    """`prices` and `slope` each have a row for the prices and a row for the premiums."""

    prices: Floats
    won: Floats
    height: float
    slope: Floats


class _Dual:
    """dual = the market's worth - the integral of what each goal asks for, up to its price."""

    def __init__(self, market: Market, goals: Goals) -> None:
        self._market, self._bids = market, market.bids
        reach = self._by_term(market.requests[market.bids.group])[0]
        self._goals = goals._replace(amount=goals.amount * (reach > 0)[goals.campaign])
        self.wanted = np.minimum(self._by_campaign(self._goals.amount), reach)
        squares = self._by_term(market.requests[market.bids.group], power=2)
        self._score_per_unit = np.sqrt(squares / (market.reach + 1e-300)) / market.temperature

    def at(self, prices: Floats) -> _Point:
        goals, (won, worth) = self._goals, self._market.divide(ShadowPrices(*prices))
        asked = goals.asked(prices[0])
        integral = goals.amount @ np.minimum(prices[0, goals.campaign], goals.ceiling)
        integral += SHORTFALL_SCALE * (goals.amount - asked).sum()
        slope = self._by_term(won)
        slope[0] -= self._by_campaign(asked)
        return _Point(prices, won, worth - integral, slope)

    def newton_step(self, point: _Point, is_free: Mask, damping: float) -> tuple[Floats, float]:
        """Solve (curvature + damping x |slope|) x step = -slope, for the prices that are free.

        Where the dual is flat, that moves a score by 1 / `damping`, however small its campaign is.
        The change in the dual that the step should bring is returned too.
        """
        from scipy.sparse.linalg import LinearOperator, cg  # Only paced campaigns need its 20 MB.

        market, bids, goals, won = self._market, self._bids, self._goals, point.won
        is_giving_way = point.prices[0, goals.campaign] > goals.ceiling
        of_goals = np.zeros(point.prices.shape)
        of_goals[0] = (
            self._by_campaign(goals.asked(point.prices[0]) * is_giving_way) / SHORTFALL_SCALE
        )

        def curvature(step: Floats) -> Floats:
            moved = bids._replace(value=0).scores(ShadowPrices(*step), market.temperature)
            moved -= (market.by_group(won * moved) / market.requests)[bids.group]
            return self._by_term(won * moved) + of_goals * step

        # Conjugate gradients need few rounds once the system is scaled to a diagonal of ones.
        brake = damping * (abs(point.slope) + 1e-6 * self.wanted) * self._score_per_unit
        spread = won * (1 - won / market.requests[bids.group]) / market.temperature
        scale = is_free / np.sqrt(self._by_term(spread, power=2) + of_goals + brake + 1e-300)

        def system(scaled: Floats) -> Floats:
            step = scale * scaled.reshape(scale.shape)
            return np.ravel(scale * (curvature(step) + brake * step))

        operator = LinearOperator((scale.size, scale.size), system, dtype=float)
        found, _ = cg(operator, (-scale * point.slope).ravel(), rtol=0.01, maxiter=30)
        step = scale * found.reshape(scale.shape)
        return step, float(np.vdot(step, point.slope + curvature(step) / 2))

    def _by_term(self, weights: Floats, power: int = 1) -> Floats:
        """Add up each campaign's weights times usage, and in a second row times lift."""
        terms = self._bids.usage, self._bids.lift
        return np.array([self._market.by_campaign(weights * each**power) for each in terms])

    def _by_campaign(self, of_goals: Floats) -> Floats:
        return sum_by(self._goals.campaign, of_goals, self._market.campaigns)

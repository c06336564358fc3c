"""The solver against a linear program, on random problems with ranks and with very small goals."""

import numpy as np
import pytest
from scipy.optimize import linprog

from adbandit.planning.market import Bids, Market
from adbandit.planning.solver import solve_by_rank


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("sold", "ranks"), [(0.5, 1), (1, 3), (2, 5)])
def test_each_rank_gets_all_that_the_higher_ones_leave(seed, sold, ranks):
    rng, count = np.random.default_rng(seed), 20
    suits = rng.random((60, count)) < 0.1 * rng.lognormal(0, 1, count)
    suits[rng.integers(60, size=count), np.arange(count)] = True
    suits = suits[suits.any(1)]
    requests, (group, campaign) = rng.lognormal(0, 1.5, len(suits)), np.nonzero(suits)
    goals = sold * (requests / suits.sum(1)) @ suits * rng.lognormal(0, 0.7, count)
    goals = np.minimum(goals * np.where(rng.random(count) < 0.1, 1e-4, 1), requests @ suits)
    rank = rng.integers(ranks, size=count)

    market = Market(requests, Bids(group, campaign), count)
    prices = solve_by_rank(market, goals[None], rank[None])
    delivered = market.by_campaign(market.impressions(prices))

    limits = np.vstack([np.eye(len(suits))[group].T, np.eye(count)[campaign].T])
    best = linprog(-1.0 - rank[campaign], limits, np.append(requests, goals)).x
    for each in range(ranks):
        exact, wanted = best[rank[campaign] == each].sum(), goals[rank == each].sum()
        assert delivered[rank == each].sum() == pytest.approx(exact, abs=0.003 * goals.sum())
        if exact > 0.9999 * wanted and sold < 1:
            assert delivered[rank == each] == pytest.approx(goals[rank == each], rel=0.003)


def test_goals_of_one_rank_fall_short_in_proportion_however_unlike_their_sizes():
    market, goals = (
        Market(np.array([1000.0]), Bids(np.zeros(3, int), np.arange(3)), 3),
        [1, 999, 1000],
    )
    prices = solve_by_rank(market, np.array([goals], float), np.zeros((1, 3)))
    assert market.impressions(prices) == pytest.approx(np.array(goals) / 2, rel=0.005)

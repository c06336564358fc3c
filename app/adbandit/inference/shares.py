"""Ways to turn a score for each ad into shares of traffic. Only live ads get any."""

from collections.abc import Callable

import numpy as np

from adbandit.inference.evidence import Prices
from adbandit.inference.tally import Floats, Mask, Shares


def share_evenly(chosen: Mask) -> Shares:
    shares: Shares = chosen / np.maximum(chosen.sum(-1, keepdims=True), 1)
    return shares


def share_among_highest(scores: Floats, live: Mask) -> Shares:
    """Everything to the highest score; scores that differ only by rounding tie."""
    highest = scores.max(-1, keepdims=True, where=live, initial=0.0)
    return share_evenly(live & (scores >= highest * (1 - 1e-12)))


def share_by_softmax(scores: Floats, live: Mask, temperature: float = 1.0) -> Shares:
    highest = scores.max(-1, keepdims=True, where=live, initial=-np.inf)
    with np.errstate(over="ignore"):
        weights = np.exp(np.where(live, scores - highest, -np.inf) / temperature)
    shares: Shares = weights / np.maximum(weights.sum(-1, keepdims=True), 1.0)
    return shares


def with_click_floor(shares: Shares, rates: Floats) -> Shares:
    """Move just enough to the best-clicked ad for the click rate to match even rotation's."""
    served = np.vecdot(shares, rates)[..., None]
    short = np.maximum(rates.mean(-1, keepdims=True) - served, 0)
    moved = short / np.maximum(rates.max(-1, keepdims=True) - served, 1e-12)
    floored: Shares = (1 - moved) * shares + moved * share_among_highest(rates, rates >= 0)
    return floored


def share_by_revenue(
    choose: Callable[[Mask, Prices], Shares], live: Mask, per_click: Floats, fixed: Floats
) -> Shares:
    """Let `choose` go by revenue, and then by the slot's goal among ads that earn the same.

    `fixed` is what an impression earns whether or not it is clicked.
    """
    shares = choose(live, Prices.scaled(live, per_click, fixed))
    for price in np.unique((fixed * (shares > 0))[..., fixed > 0]):
        alike = live & (fixed == price)
        if price and alike.sum(-1).max() > 1:
            together = (shares * alike).sum(-1, keepdims=True)
            shares = shares * ~alike + together * choose(alike, Prices.scaled(alike, None, None))
    return shares

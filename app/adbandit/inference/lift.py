"""The lift over a holdout, with an interval that holds however often someone looks.

Counts are compared within *strata*, such as one slot on one day, as Mantel and Haenszel (1959) do.
The interval is Robbins's (1970) normal mixture confidence sequence: the chance that it ever leaves
the true lift out is 5%. That makes it about half as wide again as an interval for a single look.
"""

from typing import NamedTuple

import numpy as np

from adbandit.inference.orders import Orders
from adbandit.inference.tally import Floats, Tally

RISK = 0.05
PRIOR_EVENTS = 20.0
"""The interval costs least, against a single look's, at about ten times this in the holdout."""


class Lift(NamedTuple):
    """`lift` and `high` are infinite or NaN until the holdout has had an event."""

    lift: Floats
    low: Floats
    high: Floats


def measure_lift(by_policy: Tally, held_out: Tally, squares: Floats) -> Lift:
    """Strata lie along the last axis, and the tallies have the goal's events in place of clicks.

    `squares` sums the square of each impression's outcome, over both arms.
    """
    part = Tally(by_policy.impressions + held_out.impressions, held_out.impressions).rate()
    ours, theirs = np.vecdot(part, by_policy.clicks), np.vecdot(1 - part, held_out.clicks)
    weight = part * (1 - part)
    variance = np.vecdot(weight, squares)
    with np.errstate(divide="ignore", invalid="ignore"):
        time = np.vecdot(weight, by_policy.clicks + held_out.clicks) ** 2 / variance / PRIOR_EVENTS
        bound = (1 + 1 / time) * np.log((1 + time) / RISK**2)
        # The ratios r for which (ours - r x theirs)^2 <= bound x r x variance.
        half = ours * theirs + bound * variance / 2
        far = half + np.sqrt(half**2 - (ours * theirs) ** 2)
        return Lift(ours / theirs - 1, np.nan_to_num(ours**2 / far) - 1, far / theirs**2 - 1)


def squares_of_conversions(outcomes: Floats, orders: Orders, buyers: int, by_value: bool) -> Floats:
    """The `squares` for one slot's (strata, arms) of conversions or values, from all its orders.

    `buyers` is the number of impressions that converted. Their renewals are taken to be geometric.
    """
    totals: Floats = outcomes.sum(-1)
    renewals = max(2 * float(orders.counts.sum()) / max(buyers, 1) - 1, 1)
    if not by_value:
        return totals * renewals
    sizes = Tally(orders.counts, orders.sums).rate()
    squares: Floats = totals * (sizes * orders.sums).sum() / max(orders.sums.sum(), 1)
    # The orders may be those of a far longer time, among which one huge one would be lost.
    fullest = outcomes.max(-1)
    squares[fullest.argmax()] += sizes.max(where=sizes <= fullest.max(), initial=0) ** 2
    return squares * renewals

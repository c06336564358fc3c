"""How often a holdout's interval misleads someone who looks at it every hour."""

from argparse import ArgumentParser
from typing import NamedTuple

import numpy as np

from adbandit.inference.lift import Lift, measure_lift, squares_of_conversions
from adbandit.inference.orders import Orders
from adbandit.inference.tally import Floats, Tally
from benchmarks.suite import SEED, print_heading, print_row

DAYS, REQUESTS_AN_HOUR = 28, 3000


class Case(NamedTuple):
    goal: str
    rate: float
    """The clicks, or the buyers, of an impression in the holdout."""
    holdouts: tuple[float, float]
    """In the first two weeks, and in the last two."""
    orders: float = 1
    """A buyer's mean number of them."""
    spread: float = 1.0


CASES = {
    "clicks, 10% held out": Case("clicks", 0.02, (0.1, 0.1)),
    "clicks, 50% and then 2%": Case("clicks", 0.02, (0.5, 0.02)),
    "conversions, 10%": Case("conversions", 0.001, (0.1, 0.1)),
    "conversions with renewals, 10%": Case("conversions", 0.001, (0.1, 0.1), orders=3),
    "value, 10%": Case("value", 0.001, (0.1, 0.1)),
    "value with wild orders, 10%": Case("value", 0.001, (0.1, 0.1), spread=2.0),
}


def hourly_looks(case: Case, lift: float, rng: np.random.Generator) -> Lift:
    """One run. Rates swing through the day and halve over the run, in both arms alike."""
    hours = np.arange(24 * DAYS)
    part = np.where(hours < 12 * DAYS, *case.holdouts)
    held_out = rng.binomial(REQUESTS_AN_HOUR, part)
    impressions = np.array([REQUESTS_AN_HOUR - held_out, held_out]).T
    rates = case.rate * (1 + 0.3 * np.sin(hours / 24 * 2 * np.pi)) * 0.5 ** (hours / len(hours))
    buyers = rng.binomial(impressions, np.outer(rates, [1 + lift, 1]))
    counted = buyers + rng.poisson(rng.gamma(buyers, case.orders - 1))
    hour, arm = np.divmod(np.arange(counted.size).repeat(counted.ravel()), 2)
    values, outcomes = np.ones(len(hour)), np.zeros(buyers.shape)
    if case.goal == "value":
        values *= 5e7 * rng.lognormal(0, case.spread, len(hour))
    np.add.at(outcomes, (hour, arm), values)

    served, earned = _by_look_and_day(impressions.astype(float)), _by_look_and_day(outcomes)
    squares = earned.sum(-1)
    if case.goal != "clicks":
        by_hour, so_far = Orders.zeros(len(hours)), buyers.sum(-1).cumsum()
        np.add.at(by_hour.counts, (hour, np.frexp(values)[1]), 1)
        np.add.at(by_hour.sums, (hour, np.frexp(values)[1]), values)
        counts, sums = by_hour.counts.cumsum(0), by_hour.sums.cumsum(0)
        for at in hours:
            orders = Orders(counts[at], sums[at], by_hour.keyed)
            squares[at] = squares_of_conversions(
                earned[at], orders, so_far[at], case.goal == "value"
            )
    arms = Tally(served, earned)
    return measure_lift(arms[..., 0], arms[..., 1], squares)


def _by_look_and_day(hourly: Floats) -> Floats:
    """What each day's counters hold at the end of each hour."""
    is_today = np.arange(len(hourly))[:, None] // 24 == np.arange(DAYS)
    counters: Floats = (is_today[..., None] * hourly[:, None]).cumsum(0)
    return counters


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs, rng = parser.parse_args().runs, np.random.default_rng(SEED)

    print_heading("Goal", "No lift: claims one", "or a loss", "+30%: always covers it", "finds it")
    for name, case in CASES.items():
        (_, low, high), (_, real_low, real_high) = (
            np.array([hourly_looks(case, lift, rng) for _ in range(runs)]).swapaxes(0, 1)
            for lift in (0, 0.3)
        )
        covers = ~((real_low > 0.3) | (real_high < 0.3)).any(-1)
        found = (low > 0).any(-1), (high < 0).any(-1), covers, (real_low > 0).any(-1)
        print_row(name, *(f"{each.mean():.1%}" for each in found))


if __name__ == "__main__":
    main()

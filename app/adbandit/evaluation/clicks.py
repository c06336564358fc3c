"""Clicks on their way from the reader to the server."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adbandit.policies import Floats

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Clicks:
    """Groups of clicks, as parallel arrays. Times are in steps."""

    run: Integers
    ad: Integers
    count: Integers
    served_at: Floats
    delay: Floats


class InFlight:
    """Holds each click back for an exponential delay, at a cost that is per group of clicks."""

    def __init__(self, mean_delay: float, rng: np.random.Generator) -> None:
        self.mean_delay, self.rng = mean_delay, rng
        self.waiting = np.zeros((3, 0), dtype=np.int64)
        self.served_at = np.zeros(0)

    def deliver(self, clicks: Integers, start: int, end: int) -> Clicks:
        """Take the (runs, ads) clicks earned from `start` to `end`; return all that arrive."""
        run, ad = np.nonzero(clicks)
        middle = np.full(len(run), (start + end) / 2)
        if not self.mean_delay:
            return Clicks(run, ad, clicks[run, ad], middle, np.zeros(len(run)))

        waiting = np.hstack([self.waiting, [run, ad, clicks[run, ad]]])
        served_at = np.concatenate([self.served_at, middle])
        # An exponential delay has no memory: only the time that passes now matters.
        waits_from = np.maximum(served_at, start)
        chance = -np.expm1((waits_from - end) / self.mean_delay)
        count = self.rng.binomial(waiting[2], chance)
        more = -self.mean_delay * np.log1p(-chance * self.rng.random(len(chance)))
        delay = waits_from - served_at + more

        waiting[2] -= count
        left, came = waiting[2] > 0, count > 0
        self.waiting, self.served_at = waiting[:, left], served_at[left]
        return Clicks(waiting[0, came], waiting[1, came], count[came], served_at[came], delay[came])

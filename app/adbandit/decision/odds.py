"""From a chance for each ad to one drawn ad."""

from bisect import bisect
from collections.abc import Callable

import numpy as np

from adbandit.inference.tally import Shares


class Odds:
    """A draw costs one bisection. What the chances leave of 1 is an empty slot."""

    def __init__(self, shares: Shares) -> None:
        self.shares = shares
        self._bounds = np.cumsum(shares).tolist()

    def draw(self, eligible: int, random: Callable[[], float]) -> tuple[int, float] | None:
        index = bisect(self._bounds, random())
        return (index, min(float(self.shares[index]), 1.0)) if index < len(self._bounds) else None

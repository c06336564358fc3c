"""The hidden truth about a slot: how likely its visitors are to click each ad."""

from collections import deque
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import NamedTuple


class Ad(NamedTuple):
    campaign_id: str
    ad_id: str


class Sales(NamedTuple):
    """The part of an ad's clicks that convert, and the mean value of their orders."""

    rate: float = 0.0
    value: float = 0.0

    def per_click(self, goal: str) -> float:
        return {"clicks": 1.0, "conversions": self.rate, "value": self.rate * self.value}[goal]


NO_SALES = Sales()


class Audience:
    """The true click rates of a slot, or of one segment of it, which change as visits pass.

    Each change is `(visit, ad, rate)`: from that visit on the ad has the rate, and `None`
    withdraws it. `weight` is its part of the visits; audiences without one take turns.
    """

    def __init__(
        self,
        slot: str,
        changes: Iterable[tuple[int, Ad, float | None]],
        segment: str | None = None,
        weight: float | None = None,
        sales: Mapping[Ad, Sales] | None = None,
        goal: str = "clicks",
    ) -> None:
        self.slot = slot
        self.query = f"slot={slot}&segment={segment}" if segment else f"slot={slot}"
        self.weight = weight
        self.sales = sales or {}
        self.goal = goal
        self.visits = 0
        self.live: dict[Ad, float] = {}
        self.best = self.mean = 0.0
        """What an impression of the live ads adds to the goal."""
        self._latest: dict[Ad, float] = {}
        self._changes = deque(sorted(changes, key=lambda change: change[0]))
        self._catch_up()

    def rate(self, ad: Ad) -> float:
        """A withdrawn ad keeps its last rate, for the requests that were already on their way."""
        return self._latest.get(ad, 0.0)

    def worth(self, ad: Ad) -> float:
        """What an impression adds to the goal, on average."""
        return self.rate(ad) * self.sales.get(ad, NO_SALES).per_click(self.goal)

    def admit(self) -> bool:
        """Count a visit, and say whether ads have come or gone since the one before."""
        ads_changed = self._catch_up()
        self.visits += 1
        return ads_changed

    def _catch_up(self) -> bool:
        if not self._changes or self._changes[0][0] > self.visits:
            return False
        before = set(self.live)
        while self._changes and self._changes[0][0] <= self.visits:
            _, ad, rate = self._changes.popleft()
            if rate is None:
                self.live.pop(ad, None)
            else:
                self.live[ad] = self._latest[ad] = rate
        rates = [self.worth(ad) for ad in self.live] or [0.0]
        self.best, self.mean = max(rates), fmean(rates)
        return before != self.live.keys()

"""The hidden truth about a slot: how likely its visitors are to click each ad."""

from collections import deque
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple


class Ad(NamedTuple):
    campaign_id: str
    ad_id: str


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
    ) -> None:
        self.slot = slot
        self.query = f"slot={slot}&segment={segment}" if segment else f"slot={slot}"
        self.weight = weight
        self.visits = 0
        self.live: dict[Ad, float] = {}
        self.best = self.mean = 0.0
        self._latest: dict[Ad, float] = {}
        self._changes = deque(sorted(changes, key=lambda change: change[0]))
        self._catch_up()

    def rate(self, ad: Ad) -> float:
        """A withdrawn ad keeps its last rate, for the requests that were already on their way."""
        return self._latest.get(ad, 0.0)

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
        rates = list(self.live.values()) or [0.0]
        self.best, self.mean = max(rates), fmean(rates)
        return before != self.live.keys()

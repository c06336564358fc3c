"""From a policy's probabilities to one drawn ad."""

from bisect import bisect
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Ad
from adbandit.policies import Evidence, Floats, Shares
from adbandit.store.keys import ad_name


@dataclass(frozen=True, eq=False)
class Arm:
    """An ad in one slot."""

    slot_id: str
    booking: Booking
    ad: Ad

    @property
    def name(self) -> str:
        return ad_name(self.booking.id, self.ad.id)

    @cached_property
    def revision_id(self) -> str:
        return self.booking.revision(self.ad).id


class Pool:
    """The arms of some campaigns, competing with each other: by revenue if all have a price."""

    def __init__(self, arms: Sequence[Arm], campaign_ids: Set[str]) -> None:
        self.arms = arms
        self.live = np.array([arm.booking.id in campaign_ids for arm in arms], dtype=bool)
        self.members = [arm for arm in arms if arm.booking.id in campaign_ids]
        self.prices: tuple[Floats, Floats] | tuple[None, None] = (None, None)
        if self.members and all(arm.booking.priced for arm in self.members):
            self.prices = (
                np.array([arm.booking.click_price for arm in arms], dtype=float),
                np.array([arm.booking.impression_price for arm in arms], dtype=float),
            )

    def narrow(self, evidence: Evidence) -> Evidence:
        return evidence.among(self.live, *self.prices)


class Odds:
    """A probability for each arm, laid out so that a draw costs one bisection."""

    def __init__(self, arms: Sequence[Arm], shares: Shares) -> None:
        self.shares = shares
        possible = np.flatnonzero(shares)
        self._arms = [arms[index] for index in possible.tolist()]
        self._chances: list[float] = shares[possible].tolist()
        self._bounds = list(accumulate(self._chances[:-1]))

    @cached_property
    def by_campaign(self) -> dict[str, float]:
        chances: dict[str, float] = {}
        for arm, chance in zip(self._arms, self._chances, strict=True):
            chances[arm.booking.id] = chances.get(arm.booking.id, 0.0) + chance
        return chances

    def chance_of(self, campaign_ids: Set[str]) -> float:
        chances = self.by_campaign
        return sum([chances[name] for name in campaign_ids if name in chances])

    def draw(self, random: Callable[[], float], blocked: Set[str]) -> tuple[Arm, float]:
        """Draw until the arm is not blocked. The chance returned is the one before blocking."""
        while True:
            index = bisect(self._bounds, random())
            arm = self._arms[index]
            if arm.booking.id not in blocked:
                return arm, self._chances[index]

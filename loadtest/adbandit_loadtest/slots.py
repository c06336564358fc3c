"""The workload of separate slots, in each of which unpriced ads compete on equal terms."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from adbandit_loadtest.audience import Ad, Audience, Sales
from adbandit_loadtest.ledger import Ledger
from adbandit_loadtest.run import fresh_prefix
from adbandit_loadtest.service import Service
from adbandit_loadtest.visitors import Traffic

Rates = Sequence[tuple[int, str, float | None]]
"""One slot's true click rates, as `(visit, ad name, rate)`; a rate of None withdraws the ad."""


class SeparateSlots:
    """A fresh slot for each set of rates, with one campaign of the same id holding its ads."""

    def __init__(
        self,
        worlds: Sequence[Rates],
        traffic: Traffic,
        policy: Mapping[str, Any] | None = None,
        goal: str = "clicks",
        sales: Sequence[Mapping[str, Sales]] = (),
    ) -> None:
        """`sales` are those of each world's ads, by name."""
        self.prefix = fresh_prefix()
        self.audiences = [
            _audience(f"{self.prefix}-{at + 1}", rates, sales[at] if sales else {}, goal)
            for at, rates in enumerate(worlds)
        ]
        self.traffic = traffic
        self._settings = {"policy": policy, "goal": goal}
        self._booked: dict[str, Any] = {}
        self._editing = asyncio.Lock()

    async def book(self, service: Service) -> None:
        await service.apply("slots", {each.slot: self._settings for each in self.audiences})
        campaigns = {each.slot: _campaign(each) for each in self.audiences}
        await service.apply("campaigns", campaigns, self._booked)

    async def update(self, service: Service, audience: Audience) -> None:
        async with self._editing:
            await service.apply("campaigns", {audience.slot: _campaign(audience)}, self._booked)

    async def audit(self, service: Service, ledger: Ledger) -> list[str]:
        return []  # Nothing is priced or capped.

    async def archive(self, service: Service) -> None:
        await service.archive(self._booked)


def _audience(slot: str, rates: Rates, sales: Mapping[str, Sales], goal: str) -> Audience:
    """Ads are numbered, because a name from a file need not be a valid id."""
    names = dict.fromkeys(name for _, name, _ in rates)
    ads = {name: Ad(slot, f"ad{number}") for number, name in enumerate(names, 1)}
    changes = [(visit, ads[name], rate) for visit, name, rate in rates]
    return Audience(slot, changes, sales={ads[name]: sales[name] for name in sales}, goal=goal)


def _campaign(audience: Audience) -> dict[str, Any]:
    # A campaign needs an ad even while none is live.
    ids = [ad.ad_id for ad in audience.live] or ["ad1"]
    return {
        "name": "Load test",
        "slots": [audience.slot],
        "status": "active" if audience.live else "paused",
        "ads": [{"id": id_, "title": id_, "url": "https://loadtest.example/"} for id_ in ids],
    }

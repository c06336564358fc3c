"""Slots and campaigns of the load tester's own, so that it never touches real counts."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from adbandit_loadtest.audience import Ad, Audience
from adbandit_loadtest.service import Service

SLOTS_PER_CALL = 20

Rates = Sequence[tuple[int, str, float | None]]
"""One slot's true click rates, as `(visit, ad name, rate)`; a rate of None withdraws the ad."""


class Stage:
    """A fresh slot for each set of rates, with one campaign of the same id holding its ads."""

    def __init__(
        self, service: Service, worlds: Sequence[Rates], policy: Mapping[str, Any] | None = None
    ) -> None:
        self.prefix = f"loadtest-{secrets.token_hex(4)}"
        self.audiences = [
            _audience(f"{self.prefix}-{number}", rates) for number, rates in enumerate(worlds, 1)
        ]
        self._service = service
        self._settings = {"policy": policy} if policy else {}
        self._opened: list[Audience] = []
        self._editing = asyncio.Lock()

    async def open(self) -> None:
        for start in range(0, len(self.audiences), SLOTS_PER_CALL):
            batch = self.audiences[start : start + SLOTS_PER_CALL]
            slots = {audience.slot: self._settings for audience in batch}
            await self._apply(batch, "active", slots)
            self._opened += batch

    async def update(self, audience: Audience) -> None:
        """Make the slot's campaign hold the ads that are live now."""
        async with self._editing:
            await self._apply([audience], "active", {})

    async def archive(self) -> None:
        for start in range(0, len(self._opened), SLOTS_PER_CALL):
            await self._apply(self._opened[start : start + SLOTS_PER_CALL], "archived", {})

    async def _apply(self, audiences: list[Audience], status: str, slots: dict[str, Any]) -> None:
        campaigns = {audience.slot: _campaign(audience, status) for audience in audiences}
        await self._service.admin("POST", "/apply", {"slots": slots, "campaigns": campaigns})


def _audience(slot: str, rates: Rates) -> Audience:
    """Ads are numbered, because a name from a file need not be a valid id."""
    names = dict.fromkeys(name for _, name, _ in rates)
    ads = {name: Ad(slot, f"ad{number}") for number, name in enumerate(names, 1)}
    return Audience(slot, [(visit, ads[name], rate) for visit, name, rate in rates])


def _campaign(audience: Audience, status: str) -> dict[str, Any]:
    # A campaign needs an ad even while none is live.
    ids = [ad.ad_id for ad in audience.live] or ["ad1"]
    return {
        "name": "Load test",
        "slots": [audience.slot],
        "status": "paused" if status == "active" and not audience.live else status,
        "ads": [{"id": id_, "title": id_, "url": "https://loadtest.example/"} for id_ in ids],
    }

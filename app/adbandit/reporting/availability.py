"""What is left to sell: for a draft, and by slot and month. Both go by the plan's own forecast."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import pairwise
from math import inf
from typing import TypeVar
from zoneinfo import ZoneInfo

from typing_extensions import TypedDict

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import local_day, start_of
from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.week import DAY, Week
from adbandit.errors import FieldError
from adbandit.planning.audience import Traffic, days_used, divide, mix_of
from adbandit.planning.outlook import CAUTION, Outlook
from adbandit.planning.plan import Plan
from adbandit.server import AdServer
from adbandit.store.counts import read_deliveries
from adbandit.store.learning import read_audience

T = TypeVar("T")

DRAFT = "(draft)"
OPEN_ENDED = 30 * DAY
"""How much is forecast of a flight without an end."""
AT_RISK = 0.01
"""A campaign is at risk if it is expected to lack more than this part of its goal."""


class History(TypedDict):
    """What a forecast rests on."""

    days: float
    requests: int


class DraftForecast(TypedDict):
    """Impressions from `starts` to `ends`, the part of the flight that is still to come."""

    matching: int
    available: int
    contending: list[str]
    starts: datetime
    ends: datetime
    history: History


class SlotMonth(TypedDict):
    slot: str
    month: str
    forecast: int
    sold: int
    free: int


class Risk(TypedDict):
    """`shortfall` is the part of its goal that the campaign is expected to lack."""

    campaign_id: str
    name: str | None
    expected_impressions: int
    shortfall: float


class Inventory(TypedDict):
    """The present month counts from now."""

    rows: list[SlotMonth]
    history: History


@dataclass(frozen=True)
class Market:
    """A site's bookings and forecast at one moment."""

    catalog: Catalog
    plan: Plan
    audience: Mapping[str, int]
    deliveries: Mapping[str, Delivery]
    zone: ZoneInfo
    now: float

    def forecast(self, campaign: Campaign, replacing: str | None = None) -> DraftForecast:
        active = campaign.model_copy(update={"status": "active"})
        draft = Booking.of(replacing or DRAFT, active, self.now, self.zone)
        if draft.starts >= draft.ends:
            raise FieldError("ends", "must be after `starts`")
        starts = max(draft.starts, self.now)
        ends = starts + OPEN_ENDED if draft.ends == inf else max(draft.ends, starts)
        draft = replace(draft, ends=ends)
        outlook = self._outlook(self.catalog | Catalog({draft.id: draft}), draft)
        matching, available, contending = outlook.availability()
        return {
            "matching": round(matching),
            "available": round(available),
            "contending": contending,
            "starts": datetime.fromtimestamp(int(starts), self.zone),
            "ends": datetime.fromtimestamp(int(ends), self.zone),
            "history": self._history,
        }

    def inventory(self, months: int) -> Inventory:
        outlook, firsts = (
            self._outlook(self.catalog),
            [local_day(self.now, self.zone).replace(day=1)],
        )
        for _ in range(months):
            firsts.append((firsts[-1] + timedelta(days=31)).replace(day=1))
        rows = [row for month in pairwise(firsts) for row in self._month(outlook, *month)]
        return {"rows": sorted(rows, key=lambda row: row["slot"]), "history": self._history}

    def _month(self, outlook: Outlook, first: date, following: date) -> list[SlotMonth]:
        slots = outlook.inventory(start_of(first, self.zone), start_of(following, self.zone))
        return [
            {
                "slot": slot_id,
                "month": f"{first:%Y-%m}",
                "forecast": round(requests),
                "sold": round(sold),
                "free": round(requests) - round(sold),
            }
            for slot_id, (requests, sold) in slots.items()
            if requests
        ]

    def _outlook(self, catalog: Catalog, draft: Booking | None = None) -> Outlook:
        slots = {slot_id: SlotAds(slot_id, catalog) for slot_id in catalog.by_slot}
        mix, planned = mix_of(self.audience, slots), self.plan.slots
        kinds = [
            (ads, divide(ads, planned[slot_id].traffic if slot_id in planned else (), mix))
            for slot_id, ads in slots.items()
        ]
        rhythm = Week(self.zone, (CAUTION * weight for weight in self.plan.rhythm))
        return Outlook(Traffic(rhythm, kinds), self.deliveries, self.now, draft)

    @property
    def _history(self) -> History:
        seconds, requests = self.plan.history
        return {"days": round(seconds / DAY, 3), "requests": round(requests)}


async def survey(server: AdServer, look: Callable[[Market], T]) -> T:
    """Look at the site in a thread. It changes nothing."""
    plan = await server.feed.wait_for(lambda plan: plan.catalog_version == server.replica.version)
    catalog, now = server.replica.catalog, server.clock()
    ids = [id for id, each in catalog.bookings.items() if each.campaign.status == "active"]
    deliveries = await read_deliveries(server.database, ids, server.calendar.day(now))
    audience = await read_audience(server.database, days_used(now))
    market = Market(catalog, plan, audience, deliveries, server.settings.zone, now)
    return await asyncio.to_thread(look, market)


def at_risk(catalog: Catalog, plan: Plan) -> list[Risk]:
    """The worst first."""
    return [
        {
            "campaign_id": id,
            "name": catalog.bookings[id].campaign.name,
            "expected_impressions": round(plan.expected[id]),
            "shortfall": round(part, 4),
        }
        for id, part in sorted(plan.shortfalls.items(), key=lambda each: -each[1])
        if part > AT_RISK and id in catalog.bookings
    ]

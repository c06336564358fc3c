"""What is left to sell: for a draft, and by slot and month. Both read the plan's own problem."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from math import inf
from typing import TypeVar
from zoneinfo import ZoneInfo

from typing_extensions import TypedDict

from adbandit.catalog.advertisers import Account
from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import local_day, start_of
from adbandit.catalog.edits import Usage, as_edited, book, check_shares
from adbandit.catalog.money import from_micros
from adbandit.catalog.promises import kept_promise, renews_promise
from adbandit.catalog.shares import Overbooked
from adbandit.catalog.slot_ads import SlotAds
from adbandit.catalog.week import DAY
from adbandit.errors import FieldError
from adbandit.planning import selling
from adbandit.planning.demand import OPEN_ENDED, SiteState
from adbandit.planning.impact import Impact, impact
from adbandit.planning.plan import Plan
from adbandit.planning.sample import Sample, days_used
from adbandit.server import AdServer
from adbandit.store.counts import read_deliveries
from adbandit.store.learning import read_sample

T = TypeVar("T")

DRAFT = "(draft)"


class History(TypedDict):
    """What a forecast rests on."""

    days: float
    requests: int


class DraftForecast(TypedDict):
    """Impressions from `starts` to `ends`, the part of the flight that is still to come.

    Saved with all its terms, the draft would leave the campaigns `at_risk` short of their goal or
    share, and would cost the others the revenue that it `displaces`.
    """

    matching: int
    available: int
    contending: list[str]
    starts: datetime
    ends: datetime
    history: History
    at_risk: list[str]
    displaces: float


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
class Books:
    """These are a site's bookings and its forecast, at one moment."""

    catalog: Catalog
    plan: Plan
    sample: Sample
    deliveries: Mapping[str, Delivery]
    zone: ZoneInfo
    now: float
    prepared: dict[str, SlotAds] = field(default_factory=dict)
    """The site as it was last looked at has these slots."""

    def forecast(self, campaign: Campaign, campaign_id: str | None = None) -> DraftForecast:
        """The draft's own goal, caps, price and status do not change what is available."""
        unset = ("max_impressions", "max_daily_impressions", "max_clicks", "budget")
        unlimited = campaign.model_copy(update={"status": "active", **dict.fromkeys(unset)})
        draft = self._booked(campaign_id or DRAFT, unlimited)
        if draft.starts >= draft.ends:
            raise FieldError("ends", "must be after `starts`")
        starts = max(draft.starts, self.now)
        ends = starts + OPEN_ENDED if draft.ends == inf else max(draft.ends, starts)
        draft = as_edited(self.catalog.bookings.get(draft.id), replace(draft, ends=ends), self.now)
        site = self._site(self.catalog | Catalog({draft.id: draft}), [draft.id])
        matching, available, contending = selling.availability(site, self.plan.forecast, draft.id)
        at_risk, displaces = self._impact(self._booked(draft.id, campaign), available, ends)
        return {
            "matching": round(matching),
            "available": round(available),
            "contending": contending,
            "starts": datetime.fromtimestamp(int(starts), self.zone),
            "ends": datetime.fromtimestamp(int(ends), self.zone),
            "history": self._history,
            "at_risk": ["" if id == DRAFT else id for id in at_risk],
            "displaces": round(from_micros(round(displaces)), 2),
        }

    def _booked(self, campaign_id: str, campaign: Campaign) -> Booking:
        earlier, name = self.catalog.bookings.get(campaign_id), campaign.advertiser
        booking = book(earlier, campaign_id, campaign, Usage(self.deliveries), self.now, self.zone)
        return replace(booking, account=Account(name and self.catalog.advertisers.id_of(name)))

    def _impact(self, draft: Booking, available: float, until: float) -> Impact:
        """Shares that cannot all be saved are at risk, with or without a forecast."""
        earlier = self.catalog.bookings.get(draft.id)
        if renews_promise(earlier, draft):
            had = (self.deliveries.get(draft.id) or Delivery()).impressions
            draft = replace(draft, promised=max(had + available, kept_promise(earlier, draft)))
        draft = as_edited(earlier, draft, self.now)
        catalog, found = self.catalog | (changes := Catalog({draft.id: draft})), Impact([], 0)
        if self.plan.outline.exists:
            site = self._site(catalog, [draft.id])
            found = impact(site, self.plan.forecast, self.plan.slots, draft.id, until)
        try:
            check_shares(catalog, changes, Usage(self.deliveries), self.now)
        except Overbooked as fault:
            ids = [*found.at_risk, *(each.id for each in fault.together)]
            return found._replace(at_risk=list(dict.fromkeys(ids)))
        return found

    def inventory(self, months: int) -> Inventory:
        firsts = [local_day(self.now, self.zone).replace(day=1)]
        for _ in range(months):
            firsts.append((firsts[-1] + timedelta(days=31)).replace(day=1))
        ends = [start_of(first, self.zone) for first in firsts[1:]]
        slots = selling.inventory(self._site(self.catalog), self.plan.forecast, ends)
        rows: list[SlotMonth] = [
            {
                "slot": slot_id,
                "month": f"{first:%Y-%m}",
                "forecast": round(requests),
                "sold": round(sold),
                "free": round(requests) - round(sold),
            }
            for slot_id, by_month in sorted(slots.items())
            for first, (requests, sold) in zip(firsts, by_month, strict=False)
            if requests
        ]
        return {"rows": rows, "history": self._history}

    def promise(self, changes: Catalog, campaign_ids: Collection[str]) -> Catalog:
        """Give these of the changed campaigns their promises. Between them, they share alike."""
        site, bookings = self._site(self.catalog | changes, campaign_ids), dict(changes.bookings)
        for id, promised in selling.promises(site, self.plan.forecast, campaign_ids).items():
            kept = kept_promise(self.catalog.bookings.get(id), bookings[id])
            bookings[id] = replace(bookings[id], promised=max(promised, kept))
        return replace(changes, bookings=bookings)

    def _site(self, catalog: Catalog, drafts: Collection[str] = ()) -> SiteState:
        responses = {id: each for id, each in self.plan.responses.items() if id not in drafts}
        self.release([id for id, ads in self.prepared.items() if not ads.is_as_in(catalog)])
        return SiteState(
            catalog, self.deliveries, responses, self.sample, self.zone, self.now, self.prepared
        )

    def release(self, slot_ids: list[str]) -> None:
        """Freeing hundreds of slots in one step would hold up every other thread."""
        for slot_id in slot_ids:
            del self.prepared[slot_id]

    @property
    def _history(self) -> History:
        seconds, requests = self.plan.outline.history
        return {"days": round(seconds / DAY, 3), "requests": round(requests)}


async def survey(server: AdServer, look: Callable[[Books], T]) -> T:
    """Look at the site in a thread. It changes nothing.

    Surveys take turns, and one whose caller has gone by its turn is cancelled before it begins.
    """
    await server.feed.wait_for(server.is_up_to_date)
    async with server.surveying:
        work = asyncio.create_task(_survey(server, server.replica.catalog, look))
        try:
            return await asyncio.shield(work)
        finally:
            await asyncio.wait([work])  # A thread cannot be stopped, so it keeps its turn.


async def with_promises(server: AdServer, held: Catalog, changes: Catalog) -> Catalog:
    """Promise each paced goal that an edit books, raises or resumes as far as it is available."""
    changed = changes.bookings.items()
    ids = {id for id, booking in changed if renews_promise(held.bookings.get(id), booking)}
    if not (ids and server.decider.plan.outline.exists):
        return changes
    return await _survey(server, held, lambda books: books.promise(changes, ids))


async def _survey(server: AdServer, catalog: Catalog, look: Callable[[Books], T]) -> T:
    plan, now, database = server.decider.plan, server.clock(), server.database
    ids = [id for id, each in catalog.bookings.items() if now < each.ends or each.placed]
    deliveries = await read_deliveries(database, ids, server.calendar.day(now))
    sample = Sample(await read_sample(database, days_used(now, plan.outline.spike_days)))
    books = Books(catalog, plan, sample, deliveries, server.settings.zone, now)

    def run() -> T:
        try:
            return look(books)
        finally:
            books.release(list(books.prepared))

    return await asyncio.to_thread(run)


def at_risk(catalog: Catalog, plan: Plan) -> list[Risk]:
    """List the paced campaigns and sponsors that will fall short, the worst first."""
    return [
        {
            "campaign_id": id,
            "name": catalog.bookings[id].campaign.name,
            "expected_impressions": round(outlook.impressions),
            "shortfall": round(outlook.shortfall, 4),
        }
        for id, outlook in sorted(plan.outlooks.items(), key=lambda each: -each[1].shortfall)
        if outlook.is_at_risk and id in catalog.bookings
    ]

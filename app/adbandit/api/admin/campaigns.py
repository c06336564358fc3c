"""Creating, reading and counting campaigns."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import BeforeValidator
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from adbandit.api.admin.access import Server, admin_router
from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.eligibility import State
from adbandit.catalog.fields import Id
from adbandit.catalog.money import from_micros
from adbandit.catalog.pacing import progress
from adbandit.counting.uncounted import Misses, read_misses
from adbandit.reporting.status import Standings, Status
from adbandit.server import AdServer
from adbandit.store.counts import read_deliveries

router = admin_router("/admin/campaigns", "Campaigns")

STATUS_FIELDS = {"serving", "state", "reason"}
EXAMPLE = {
    "name": "Acme spring",
    "ads": [{"id": "spring", "title": "Spring sale", "url": "https://acme.example/spring"}],
    "cpc": 0.40,
    "budget": 500,
}


class CampaignAnswer(Campaign):
    """A campaign, whether it is serving now, and why not. It can be `PUT` back as it is."""

    id: str
    serving: bool
    state: State
    reason: str | None


class CampaignStats(TypedDict):
    """Over all slots. `flight_progress` is the part of the flight that has passed, if it ends."""

    impressions: int
    views: int
    clicks: int
    spend: float
    ctr: float | None
    impressions_today: int
    flight_progress: float | None
    serving: bool
    state: State
    reason: str | None
    uncounted: Misses


def _without_answer_fields(body: Any) -> Any:
    """A lone `state` or `serving` is a mistake for `status`, so it stays, and is refused."""
    if not isinstance(body, dict):
        return body
    ignored = {"id", *STATUS_FIELDS} if body.keys() >= STATUS_FIELDS else {"id"}
    return {name: value for name, value in body.items() if name not in ignored}


@router.get("")
async def list_campaigns(server: Server) -> list[CampaignAnswer]:
    """Every campaign, archived ones too, by id."""
    bookings = [booking for _, booking in sorted(server.replica.catalog.bookings.items())]
    return list(map(_answer, bookings, await _statuses(server, bookings)))


@router.get("/{campaign_id}")
async def get_campaign(campaign_id: Id, server: Server) -> CampaignAnswer:
    booking = _find(server, campaign_id)
    return _answer(booking, *await _statuses(server, [booking]))


@router.put("/{campaign_id}")
async def put_campaign(
    campaign_id: Id,
    campaign: Annotated[
        Campaign, BeforeValidator(_without_answer_fields), Body(examples=[EXAMPLE])
    ],
    server: Server,
) -> CampaignAnswer:
    """Create or replace a campaign. Its counts stay, and every later `/select` obeys it."""
    now, zone = server.clock(), server.settings.zone
    await server.replica.edit(
        lambda held: plan_changes(held, {campaign_id: campaign}, {}, now, zone)
    )
    return await get_campaign(campaign_id, server)


@router.get("/{campaign_id}/stats")
async def campaign_stats(campaign_id: Id, server: Server) -> CampaignStats:
    booking, now = _find(server, campaign_id), server.clock()
    [status] = await _statuses(server, [booking])
    deliveries = await read_deliveries(server.database, [campaign_id], server.calendar.day(now))
    delivery = deliveries[campaign_id]
    return {
        "impressions": delivery.impressions,
        "views": delivery.views,
        "clicks": delivery.clicks,
        "spend": from_micros(delivery.spend),
        "ctr": delivery.clicks / delivery.impressions if delivery.impressions else None,
        "impressions_today": delivery.impressions_today,
        "flight_progress": progress(booking, now) if booking.campaign.ends else None,
        "serving": status.serving,
        "state": status.state,
        "reason": status.reason,
        "uncounted": await read_misses(server.database, f"campaign:{campaign_id}"),
    }


def _find(server: AdServer, campaign_id: str) -> Booking:
    booking = server.replica.catalog.bookings.get(campaign_id)
    if booking is None:
        raise HTTPException(404, f"campaign_id: there is no campaign {campaign_id}")
    return booking


async def _statuses(server: AdServer, bookings: list[Booking]) -> list[Status]:
    slot_ids = {slot_id for booking in bookings for slot_id in booking.campaign.slots}
    standings = await Standings.read(server, slot_ids)
    return [standings.status(booking) for booking in bookings]


def _answer(booking: Booking, status: Status) -> CampaignAnswer:
    return CampaignAnswer.model_construct(
        **dict(booking.campaign), **status._asdict(), id=booking.id, serving=status.serving
    )

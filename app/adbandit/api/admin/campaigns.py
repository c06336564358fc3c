"""Creating, reading and counting campaigns."""

import asyncio
from collections.abc import AsyncIterator
from math import inf
from typing import Annotated, Any

from fastapi import Body, Response
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator, ConfigDict, Field
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from adbandit.api.admin.access import Caller, Server, admin_router, role
from adbandit.api.admin.editing import STALE, Edit, Preconditions, etag, save, without
from adbandit.api.admin.reports import ReportQuery, read_report
from adbandit.catalog.access import Key
from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import local_day
from adbandit.catalog.fields import Id, Model, Moment
from adbandit.catalog.limits import State
from adbandit.catalog.money import from_micros
from adbandit.catalog.pacing import Allowance, flight_gone, on_the_line, progress
from adbandit.catalog.patches import patched
from adbandit.counting.uncounted import Misses, read_misses
from adbandit.errors import FieldError
from adbandit.reporting.report import Figures
from adbandit.reporting.serving import observe
from adbandit.reporting.status import Placements, Status, placements_of, status_of
from adbandit.server import AdServer
from adbandit.store.counts import read_days_served, read_deliveries

router = admin_router("/admin/campaigns", "Campaigns")

BYTES_PER_TURN = 1 << 16
STATUS_FIELDS = {"serving", "state", "reason"}
EXAMPLE_PATCH = {"budget": 800, "ends": None, "ads": {"spring": {"title": "Last days"}}}
EXAMPLE_RENEWAL = {"id": "acme-april", "starts": "2036-04-01", "ends": "2036-04-30"}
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
    expected_impressions: int | None


class CampaignStats(Placements):
    """Over all slots. `flight_progress` is the part of the flight that has passed, if it ends.

    `due_impressions` and `due_spend` are where even pacing should have it now.
    """

    impressions: int
    views: int
    clicks: int
    conversions: int
    value: float
    spend: float
    ctr: float | None
    impressions_today: int
    flight_progress: float | None
    due_impressions: int | None
    due_spend: float | None
    serving: bool
    state: State
    reason: str | None
    expected_impressions: int | None
    uncounted: Misses


class Renewal(Model):
    model_config = ConfigDict(extra="allow")

    id: Id = Field(description="The new campaign's.")
    starts: Moment
    ends: Moment | None


class Preview(TypedDict):
    preview: str


class RemovedAd(TypedDict):
    id: str
    title: str | None


def without_answer_fields(body: Any) -> Any:
    """A lone `state` or `serving` is a mistake for `status`, so it stays, and is refused."""
    ignored = CampaignAnswer.model_fields.keys() - Campaign.model_fields.keys()
    is_answer = isinstance(body, dict) and body.keys() >= STATUS_FIELDS
    return without(ignored if is_answer else ignored - STATUS_FIELDS, body)


@router.get("", response_model=list[CampaignAnswer])
@role("advertiser")
async def list_campaigns(server: Server, caller: Caller) -> Response:
    """Every campaign, archived ones too, by id."""
    bookings = sorted(server.replica.catalog.readable_by(caller).items())
    statuses = await observe(server, None, lambda site: [status_of(site, id) for id, _ in bookings])

    async def parts() -> AsyncIterator[bytes]:
        part, comma = bytearray(b"["), b""
        for (_, booking), status in zip(bookings, statuses, strict=True):
            part += comma + to_json(_answer(booking, booking.campaign, status, caller))
            comma = b","
            if len(part) >= BYTES_PER_TURN:
                yield bytes(part)
                part.clear()
                await asyncio.sleep(0)
        yield bytes(part + b"]")

    return StreamingResponse(parts(), media_type="application/json")


@router.get("/{campaign_id}")
@role("advertiser")
async def get_campaign(
    campaign_id: Id, server: Server, caller: Caller, response: Response
) -> CampaignAnswer:
    """Its `ETag` can be sent back in `If-Match`."""
    booking = _find(server.replica.catalog, campaign_id, caller)
    await _await_plan(server, booking)
    return await _tagged(server, caller, campaign_id, booking.campaign, response)


@router.put("/{campaign_id}", responses=STALE)
@role("editor")
async def put_campaign(
    campaign_id: Id,
    campaign: Annotated[Campaign, BeforeValidator(without_answer_fields), Body(examples=[EXAMPLE])],
    preconditions: Preconditions,
    server: Server,
    caller: Caller,
    response: Response,
) -> CampaignAnswer:
    """Create or replace a campaign. Its counts stay, and every later `/select` obeys it."""

    def edit(held: Catalog) -> Edit:
        booking = held.bookings.get(campaign_id)
        preconditions.check(f"campaign {campaign_id}", booking.campaign if booking else None)
        return Edit(campaigns={campaign_id: campaign})

    await save(server, caller, edit)
    return await _tagged(server, caller, campaign_id, campaign, response)


@router.patch("/{campaign_id}", responses=STALE)
@role("editor")
async def patch_campaign(
    campaign_id: Id,
    patch: Annotated[dict[str, Any], Body(examples=[EXAMPLE_PATCH])],
    preconditions: Preconditions,
    server: Server,
    caller: Caller,
    response: Response,
) -> CampaignAnswer:
    """Change the fields given; null unsets one. `ads` is a new list, or changes by ad id."""

    def edit(held: Catalog) -> Edit:
        campaign = _find(held, campaign_id, caller).campaign
        preconditions.check(f"campaign {campaign_id}", campaign)
        return Edit(campaigns={campaign_id: patched(campaign, without_answer_fields(patch))})

    saved = await save(server, caller, edit)
    return await _tagged(server, caller, campaign_id, saved.campaigns[campaign_id], response)


@router.post("/{campaign_id}/renew")
@role("editor")
async def renew_campaign(
    campaign_id: Id,
    renewal: Annotated[Renewal, Body(examples=[EXAMPLE_RENEWAL])],
    server: Server,
    caller: Caller,
    response: Response,
) -> CampaignAnswer:
    """Book a campaign again for a new flight, with any other fields as in a `PATCH`.

    The new one is active. It has no counts or charges, and starts from all that was learned.
    """
    patch = {"status": "active", **renewal.model_dump(mode="json", exclude={"id"})}

    def edit(held: Catalog) -> Edit:
        old = _find(held, campaign_id, caller).campaign
        campaign = patched(old, patch | {"renews": campaign_id})
        if renewal.id in held.bookings and held.bookings[renewal.id].campaign != campaign:
            raise FieldError("id", f"there is already a campaign {renewal.id}; choose another id")
        return Edit(campaigns={renewal.id: campaign})

    saved = await save(server, caller, edit)
    return await _tagged(server, caller, renewal.id, saved.campaigns[renewal.id], response)


@router.post("/{campaign_id}/preview")
@role("editor")
async def preview_campaign(campaign_id: Id, server: Server, caller: Caller) -> Preview:
    """For a week, `preview` on `/select` shows this campaign, whatever its state, uncounted."""
    # Its links need the revisions, and a campaign that an earlier build archived may have none.
    await server.replica.edit(
        lambda held: held.unsaved_revisions([_find(held, campaign_id, caller)])
    )
    await server.session.share_keys()
    return {"preview": server.session.signer.preview(campaign_id, server.clock())}


@router.get("/{campaign_id}/removed-ads")
@role("viewer")
async def removed_ads(campaign_id: Id, server: Server, caller: Caller) -> list[RemovedAd]:
    """The ads that it once had. A new ad with one of these ids would take over its counts."""
    catalog = server.replica.catalog
    present = {ad.id for ad in _find(catalog, campaign_id, caller).campaign.ads}
    titles = catalog.ad_titles(campaign_id)
    # Format 1 kept no titles, but it kept a revision of every ad.
    ids = (each.ad_id for each in catalog.revisions.values() if each.campaign_id == campaign_id)
    ever = await asyncio.to_thread(set(titles).union, ids)
    return [{"id": id, "title": titles.get(id)} for id in sorted(ever - present)]


@router.get("/{campaign_id}/stats")
@role("advertiser")
async def campaign_stats(campaign_id: Id, server: Server, caller: Caller) -> CampaignStats:
    booking, now = _find(server.replica.catalog, campaign_id, caller), server.clock()
    await _await_plan(server, booking)
    status, placements = await observe(
        server,
        booking.campaign.slots,
        lambda site: (status_of(site, campaign_id), placements_of(site, campaign_id)),
    )
    status = _as_seen_by(caller, booking, status)
    if caller.advertiser:
        placements = {"placements": [], "rotation_ctr": None}
    deliveries = await read_deliveries(server.database, [campaign_id], server.calendar.day(now))
    delivery = deliveries[campaign_id]
    due = on_the_line(booking, progress(booking, now)) if booking.paced else Allowance()
    served = await read_days_served(server.database, [campaign_id] if booking.fees.spreads else [])
    fees = server.replica.catalog.fees_owed(booking, served.get(campaign_id, ()))
    fee = fees.billed_by(local_day(now, server.settings.zone))
    stats: CampaignStats = {
        "impressions": delivery.impressions,
        "views": delivery.views,
        "clicks": delivery.clicks,
        "conversions": delivery.conversions,
        "value": from_micros(delivery.value),
        "spend": from_micros(delivery.spend + fee),
        "ctr": delivery.clicks / delivery.impressions if delivery.impressions else None,
        "impressions_today": delivery.impressions_today,
        "flight_progress": flight_gone(booking, now) if booking.campaign.ends else None,
        "due_impressions": round(due.impressions) if due.impressions < inf else None,
        "due_spend": from_micros(round(due.spend) + fee) if due.spend < inf else None,
        "serving": status.serving,
        "state": status.state,
        "reason": status.reason,
        "expected_impressions": status.expected_impressions,
        **placements,
        "uncounted": await read_misses(server.database, f"campaign:{campaign_id}"),
    }
    if caller.advertiser and booking.account.was_anothers:
        own = await read_report(server, caller, ReportQuery(campaign=[campaign_id]))
        return _without_others_months(stats, own.total)
    return stats


def _without_others_months(stats: CampaignStats, own: Figures) -> CampaignStats:
    """Whatever rests on the campaign's whole life would tell of an earlier advertiser's part."""
    return {
        **stats,
        "impressions": own["impressions"],
        "views": own["views"],
        "clicks": own["clicks"],
        "conversions": own["conversions"],
        "value": own["value"],
        "spend": own["spend"],
        "ctr": own["ctr"],
        "due_impressions": None,
        "due_spend": None,
        "uncounted": {},
    }


def _as_seen_by(caller: Key, booking: Booking, status: Status) -> Status:
    if caller.advertiser and booking.account.was_anothers:
        status = status._replace(expected_impressions=None)
    return status.without_rivals() if caller.advertiser else status


def _find(catalog: Catalog, campaign_id: str, caller: Key) -> Booking:
    """To an advertiser, another's campaign is as one that does not exist."""
    booking = catalog.readable_by(caller).get(campaign_id)
    if booking is None:
        raise HTTPException(404, f"campaign_id: there is no campaign {campaign_id}")
    return booking


async def _await_plan(server: AdServer, booking: Booking) -> None:
    """What to expect of a paced campaign comes from a plan that has seen its last edit."""
    if (booking.paced or booking.campaign.share) and server.clock() < booking.ends:
        await server.feed.wait_for(server.is_up_to_date)


async def _tagged(
    server: AdServer, caller: Key, campaign_id: str, campaign: Campaign, response: Response
) -> CampaignAnswer:
    """After a save this is what the caller saved, even if another edit has followed it."""
    if not caller.advertiser:
        response.headers["etag"] = etag(campaign)
    booking = _find(server.replica.catalog, campaign_id, caller)
    status = await observe(server, booking.campaign.slots, lambda site: status_of(site, booking.id))
    return _answer(booking, campaign, status, caller)


def _answer(booking: Booking, campaign: Campaign, status: Status, caller: Key) -> CampaignAnswer:
    status = _as_seen_by(caller, booking, status)
    if caller.advertiser:
        campaign = campaign.model_copy(update={"note": None})
    return CampaignAnswer.model_construct(
        **dict(campaign), **status._asdict(), id=booking.id, serving=status.serving
    )

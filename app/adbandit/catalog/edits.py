"""Turning what an administrator sends into changes to the catalog."""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.fields import Model
from adbandit.catalog.revision import Revision
from adbandit.catalog.slot import HistoryRow, Slot
from adbandit.errors import UserError


def plan_changes(
    catalog: Catalog,
    campaigns: Mapping[str, Campaign],
    slots: Mapping[str, Slot],
    now: float,
    zone: ZoneInfo,
) -> Catalog:
    """What must be saved for the catalog to hold these. Raises UserError if they do not fit in."""
    changes = Catalog(slots={id: new for id, new in slots.items() if catalog.slots.get(id) != new})
    for campaign_id, campaign in campaigns.items():
        earlier = catalog.bookings.get(campaign_id)
        if earlier and not changed_fields(earlier.campaign, campaign):
            continue
        booking = Booking.of(campaign_id, campaign, earlier.booked_at if earlier else now, zone)
        changes.bookings[campaign_id] = booking
        revisions = (Revision.of(booking, ad) for ad in campaign.ads)
        changes.revisions.update((each.id, each) for each in revisions)
    (catalog | changes).check(changes.bookings.values(), now)
    return changes


def plan_history(catalog: Catalog, slot_id: str, rows: list[HistoryRow]) -> Catalog:
    """A row names an ad of the slot, or one that it had a row for before the ad was removed."""
    known = {(row.campaign_id, row.ad_id) for row in catalog.histories.get(slot_id, ())}
    for booking in catalog.bookings.values():
        if slot_id in booking.campaign.slots:
            known.update((booking.id, ad.id) for ad in booking.campaign.ads)
    for index, row in enumerate(rows):
        if (row.campaign_id, row.ad_id) not in known:
            raise UserError(f"{index}.ad_id: slot {slot_id} has no ad {row.name}")
    return (
        Catalog() if rows == catalog.histories.get(slot_id) else Catalog(histories={slot_id: rows})
    )


def changed_fields(before: Model, after: Model) -> list[str]:
    """Compared as JSON, where one instant written with two offsets differs."""
    old, new = before.model_dump(mode="json"), after.model_dump(mode="json")
    return [field for field in old if old[field] != new[field]]

"""Saving many slots and campaigns in one step."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from adbandit.api.admin.access import Server, admin_router
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.edits import changed_fields, plan_changes
from adbandit.catalog.fields import Id, Model
from adbandit.catalog.slot import Slot

router = admin_router("/admin", "Campaigns")

MAX_APPLIED = 2000


class Plan(Model):
    slots: dict[Id, Slot] = Field({}, max_length=MAX_APPLIED)
    campaigns: dict[Id, Campaign] = Field({}, max_length=MAX_APPLIED)


class Change(TypedDict):
    kind: Literal["slot", "campaign"]
    id: str
    change: Literal["created", "updated", "unchanged"]
    fields: list[str]


class Applied(TypedDict):
    changes: list[Change]


@router.post("/apply")
async def apply(plan: Plan, server: Server) -> Applied:
    """Create or replace slots and campaigns: all of them, or none. Others are left as they are."""
    now, zone = server.clock(), server.settings.zone
    before = await server.replica.edit(
        lambda held: plan_changes(held, plan.campaigns, plan.slots, now, zone)
    )
    changes = []
    for slot_id, slot in plan.slots.items():
        earlier = before.settings(slot_id) if slot_id in before.by_slot else None
        changes.append(_change("slot", slot_id, earlier, slot))
    for campaign_id, campaign in plan.campaigns.items():
        booking = before.bookings.get(campaign_id)
        booked = booking.campaign if booking else None
        changes.append(_change("campaign", campaign_id, booked, campaign))
    return {"changes": changes}


def _change(kind: Literal["slot", "campaign"], id: str, old: Model | None, new: Model) -> Change:
    if old is None:
        return {"kind": kind, "id": id, "change": "created", "fields": []}
    fields = changed_fields(old, new)
    return {
        "kind": kind,
        "id": id,
        "change": "updated" if fields else "unchanged",
        "fields": fields,
    }

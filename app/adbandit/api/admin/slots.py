"""A slot's settings, its imported history, and what it has learned."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import BeforeValidator
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from adbandit.api.admin.access import Server, admin_router
from adbandit.catalog.edits import plan_changes, plan_history
from adbandit.catalog.fields import Id
from adbandit.catalog.slot import History, HistoryRow, Slot
from adbandit.counting.uncounted import Misses, read_misses
from adbandit.decision.bandit import Bandit
from adbandit.reporting.slot import AdRow, SlotView
from adbandit.server import AdServer

router = admin_router("/admin/slots", "Slots")

ANSWER_FIELDS = {"id", "policy_in_use"}
EXAMPLE = {"policy": {"name": "ucb", "c": 0.1}, "segments": ["sports"]}
EXAMPLE_HISTORY = [{"campaign_id": "acme", "ad_id": "spring", "impressions": 100, "clicks": 3}]


class SlotAnswer(Slot):
    """A slot's settings. They can be `PUT` back as they are."""

    id: str
    policy_in_use: str


class SlotStats(TypedDict):
    """`uncounted` is for the whole slot, whatever the segment."""

    slot: str
    segment: str | None
    policy: str
    impressions: int
    views: int
    clicks: int
    ads: list[AdRow]
    uncounted: Misses


def _without_answer_fields(body: Any) -> Any:
    if not isinstance(body, dict):
        return body
    return {name: value for name, value in body.items() if name not in ANSWER_FIELDS}


@router.get("")
async def list_slots(server: Server) -> list[SlotAnswer]:
    return [_answer(server, slot_id) for slot_id in sorted(server.replica.catalog.by_slot)]


@router.get("/{slot_id}")
async def get_slot(slot_id: Id, server: Server) -> SlotAnswer:
    return _answer(server, find_bandit(server, slot_id).slot_id)


@router.put("/{slot_id}")
async def put_slot(
    slot_id: Id,
    slot: Annotated[Slot, BeforeValidator(_without_answer_fields), Body(examples=[EXAMPLE])],
    server: Server,
) -> SlotAnswer:
    """Create a slot or replace its settings. Its counts stay, so a new policy starts informed."""
    now, zone = server.clock(), server.settings.zone
    await server.replica.edit(lambda held: plan_changes(held, {}, {slot_id: slot}, now, zone))
    return _answer(server, slot_id)


@router.get("/{slot_id}/history")
async def get_history(slot_id: Id, server: Server) -> list[HistoryRow]:
    return find_bandit(server, slot_id).history or []


@router.put("/{slot_id}/history")
async def put_history(
    slot_id: Id, rows: Annotated[History, Body(examples=[EXAMPLE_HISTORY])], server: Server
) -> list[HistoryRow]:
    """Replace the slot's imported evidence. Policies learn from it; reports and caps ignore it."""
    find_bandit(server, slot_id)
    await server.replica.edit(lambda held: plan_history(held, slot_id, rows))
    return rows


@router.get("/{slot_id}/stats")
async def slot_stats(slot_id: Id, server: Server, segment: str | None = None) -> SlotStats:
    """Each ad's counts, click rate with its 95% interval, chance of being best, and share now."""
    view = await SlotView.read(server, find_bandit(server, slot_id), segment)
    ads = await view.rows(server.database)
    return {
        "slot": slot_id,
        "segment": segment or None,
        "policy": str(view.bandit.policy),
        "impressions": sum(ad["impressions"] for ad in ads),
        "views": sum(ad["views"] for ad in ads),
        "clicks": sum(ad["clicks"] for ad in ads),
        "ads": ads,
        "uncounted": await read_misses(server.database, f"slot:{slot_id}"),
    }


def find_bandit(server: AdServer, slot_id: str) -> Bandit:
    bandit = server.bandits.get(slot_id, server.clock())
    if bandit is None:
        raise HTTPException(404, f"slot_id: there is no slot {slot_id}")
    return bandit


def _answer(server: AdServer, slot_id: str) -> SlotAnswer:
    slot = server.replica.catalog.settings(slot_id)
    in_use = str(slot.policy or server.bandits.default_policy)
    return SlotAnswer.model_construct(**dict(slot), id=slot_id, policy_in_use=in_use)

"""All that a slot's page draws, in one answer whose size does not grow with the slot."""

import asyncio
from typing import Annotated

from fastapi import Query
from pydantic import Field
from typing_extensions import TypedDict

from adbandit.api.admin.access import Server, admin_router, role
from adbandit.api.admin.slots import read_view
from adbandit.catalog.campaign import MAX_ADS_PER_SLOT
from adbandit.catalog.fields import Id, Model
from adbandit.inference.funnel import Goal
from adbandit.policies import MEMORY_HOURS
from adbandit.reporting.race import Curve, Entrant, Race, Verdict, judge
from adbandit.reporting.traffic import Traffic, read_traffic

router = admin_router("/admin/dashboard", "Dashboard")


class Wanted(Model):
    segment: str | None = None
    hours: int = Field(24, ge=1, le=MEMORY_HOURS)
    search: str = ""
    skip: int = Field(0, ge=0)
    limit: int = Field(25, ge=1, le=MAX_ADS_PER_SLOT)


class SlotCharts(TypedDict):
    """`ads` is one page of the `found` ads that match the search, the likeliest winner first."""

    verdict: Verdict
    goal: Goal
    by_revenue: bool
    ad_count: int
    found: int
    ads: list[Entrant]
    charted: list[Entrant]
    curves: list[Curve]
    traffic: Traffic


@router.get("/slots/{id}")
@role("viewer")
async def slot_charts(id: Id, wanted: Annotated[Wanted, Query()], server: Server) -> SlotCharts:
    view = await read_view(server, id, wanted.segment)
    race = await asyncio.to_thread(Race.of, view)
    found = race.matching(wanted.search)
    return {
        "verdict": judge(race),
        "goal": view.ads.settings.goal,
        "by_revenue": race.by_revenue,
        "ad_count": len(race.entrants),
        "found": len(found),
        "ads": found[wanted.skip : wanted.skip + wanted.limit],
        "charted": race.charted,
        "curves": race.curves,
        "traffic": await read_traffic(server, race, wanted.hours),
    }

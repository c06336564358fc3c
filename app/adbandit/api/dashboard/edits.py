"""Edits that cannot undo somebody else's: each is checked and merged within the atomic save."""

from typing import Any, TypeVar

from pydantic import Field
from starlette.exceptions import HTTPException

from adbandit.api.admin.access import Server, admin_router
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.fields import Id, Model

router = admin_router("/admin/dashboard", "Dashboard")

M = TypeVar("M", bound=Model)


class Edit(Model):
    """`changes` replaces some fields. `seen` holds what they were when the form was opened."""

    changes: dict[str, Any]
    seen: dict[str, Any] = Field({})

    def applied_to(self, held: M) -> M:
        fields = held.model_dump(mode="json")
        for name, value in self.seen.items():
            if fields.get(name) not in (value, self.changes.get(name)):
                raise HTTPException(409, f"{name}: it was changed elsewhere since you opened it")
        return held.model_validate(fields | self.changes)


@router.post("/campaigns/{id}", status_code=204)
async def create_campaign(id: Id, campaign: Campaign, server: Server) -> None:
    def plan(held: Catalog) -> Catalog:
        if id in held.bookings:
            raise HTTPException(409, f"id: there is already a campaign {id}; choose another id")
        return plan_changes(held, {id: campaign}, {}, server.clock(), server.settings.zone)

    await server.replica.edit(plan)


@router.patch("/campaigns/{id}", status_code=204)
async def edit_campaign(id: Id, edit: Edit, server: Server) -> None:
    def plan(held: Catalog) -> Catalog:
        if id not in held.bookings:
            raise HTTPException(404, f"id: there is no campaign {id}")
        campaign = edit.applied_to(held.bookings[id].campaign)
        return plan_changes(held, {id: campaign}, {}, server.clock(), server.settings.zone)

    await server.replica.edit(plan)


@router.patch("/slots/{id}", status_code=204)
async def edit_slot(id: Id, edit: Edit, server: Server) -> None:
    def plan(held: Catalog) -> Catalog:
        slot = edit.applied_to(held.settings(id))
        return plan_changes(held, {}, {id: slot}, server.clock(), server.settings.zone)

    await server.replica.edit(plan)

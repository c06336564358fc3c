"""The decision log."""

from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated, Literal

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from adbandit.api.admin.access import Server, admin_router, role
from adbandit.api.admin.reports import Span, require_slot
from adbandit.errors import FieldError
from adbandit.reporting.decisions import COLUMNS, DecisionLog
from adbandit.reporting.export import csv_lines

router = admin_router("/admin", "Reports")

TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}


class DecisionsQuery(Span):
    format: Literal["csv", "jsonl"] = "csv"


@router.get(
    "/decisions",
    response_class=StreamingResponse,
    responses={200: {"content": {name: {} for name in TYPES.values()}}},
)
@role("viewer")
async def decisions(query: Annotated[DecisionsQuery, Query()], server: Server) -> StreamingResponse:
    """Each counted decision with its outcomes. `Complete-From` says since when none is missing."""
    first, last = query.first or date.min, query.last or date.max
    if first > last:
        raise FieldError("from", f"is after the last day, {last}")
    await require_slot(server, query.slot)
    log = DecisionLog()
    await log.read(server.database)

    async def lines() -> AsyncIterator[bytes]:
        if query.format == "csv":
            yield csv_lines([COLUMNS]).encode()
        async for rows in log.rows(first.isoformat(), last.isoformat(), query.slot):
            if query.format == "csv":
                yield csv_lines(rows).encode()
            else:
                yield b"".join(
                    to_json(dict(zip(COLUMNS, row, strict=True))) + b"\n" for row in rows
                )

    headers = {"content-disposition": f'attachment; filename="adbandit-decisions.{query.format}"'}
    if log.complete_from:
        headers["complete-from"] = log.complete_from
    return StreamingResponse(lines(), 200, headers, TYPES[query.format])

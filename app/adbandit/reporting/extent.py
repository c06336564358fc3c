"""The days and places that a report covers."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date

from adbandit.errors import UserError
from adbandit.store.batch import Place
from adbandit.store.counts import read_day, read_days
from adbandit.store.database import Database

MAX_DAYS = 3700


@dataclass(frozen=True)
class Extent:
    """Local days, both included, perhaps of one slot or one campaign only."""

    first: date
    last: date
    slot_id: str | None
    campaign_id: str | None
    counted_days: list[str]

    @classmethod
    async def read(
        cls,
        database: Database,
        first: date | None,
        last: date | None,
        today: date,
        slot_id: str | None = None,
        campaign_id: str | None = None,
    ) -> "Extent":
        """By default, from the first day with counts until today."""
        days = [date.fromisoformat(day) for day in await read_days(database)]
        last = last or max(today, first or today, *days[-1:])
        first = first or min([last, *days[:1]])
        if first > last:
            raise UserError(f"from: {first} is after `to`, {last}")
        if (last - first).days >= MAX_DAYS:
            raise UserError(f"from: a report covers at most {MAX_DAYS} days")
        counted = [day.isoformat() for day in days if first <= day <= last]
        return cls(first, last, slot_id, campaign_id, counted)

    async def days(
        self, database: Database
    ) -> AsyncIterator[tuple[str, dict[Place, dict[str, int]]]]:
        for day in self.counted_days:
            yield day, await read_day(database, day, self.slot_id, self.campaign_id)

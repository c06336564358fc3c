"""Reading the day rows, a day at a time and as arrays."""

import json
from collections.abc import AsyncIterator, Iterable, Sequence, Set
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adbandit.store.batch import Place
from adbandit.store.counts import NUMBERS_PER_CALL, read_numbers
from adbandit.store.database import Database
from adbandit.store.keys import Metric

COLUMNS = {metric.value: column for column, metric in enumerate(Metric)}
# About 2 ms of Redis's time, and as much of the worker's.
FIELDS_PER_SCAN = 4000
# The names of fields repeat from day to day. This many take some 25 MB.
REMEMBERED_FIELDS = 170_000
# Past this many campaigns, their days are not worth asking for.
MOST_LOOKED_UP = 500
# Looking up a field costs about twice what scanning past one does. A few cost nothing.
LOOKUP_COST, FEW_FIELDS = 2, 500
UNWANTED, NEW = -1, -2

Integers = NDArray[np.int64]


class DayRows(NamedTuple):
    day: str
    places: Integers
    """Positions in the reader's `places`."""
    counts: Integers
    """A row for each place, with the `COLUMNS`."""


async def read_days(database: Database) -> list[str]:
    """The local dates that have counts, in order."""
    return sorted(await database.call("SMEMBERS", database.keys.days))


class DayReader:
    """The rows of the whole site, or of one slot, or of some campaigns."""

    def __init__(
        self, database: Database, slot_id: str | None = None, campaign_ids: Set[str] | None = None
    ) -> None:
        self.places: list[Place] = []
        """All that it has met. It only grows."""
        self._database, self._slot_id, self._campaign_ids = database, slot_id, campaign_ids
        self._positions: dict[str, int] = {}
        self._cells: dict[str, int] = {}

    async def read(
        self, days: Sequence[str], likely: Iterable[Place] = ()
    ) -> AsyncIterator[DayRows]:
        """In order. For some campaigns, naming their `likely` places may save a scan or two."""
        ids = self._campaign_ids
        if ids is None or len(ids) > MOST_LOOKED_UP:
            for day in days:
                yield await self._scan(day, self._slot_id)
            return
        async for rows in self._look_up(sorted(ids), days, likely):
            if self._slot_id:
                kept = np.array([self.places[at].slot_id == self._slot_id for at in rows.places])
                rows = DayRows(rows.day, *(each[np.flatnonzero(kept)] for each in rows[1:]))
            yield rows

    def by_place(self, rows: DayRows) -> dict[Place, dict[str, int]]:
        """Each metric that is not 0."""
        return {
            self.places[at]: {metric: n for metric, n in zip(COLUMNS, counts, strict=True) if n}
            for at, counts in zip(rows.places.tolist(), rows.counts.tolist(), strict=True)
        }

    async def _look_up(
        self, ids: list[str], days: Sequence[str], likely: Iterable[Place]
    ) -> AsyncIterator[DayRows]:
        """Asks for the places that it knows, at a cost that the other campaigns do not add to.

        Every event and charge belongs to an impression. So the rows are complete if they hold all
        the impressions that the campaigns had that day, as of the same instant. If not, a scan
        finds the rest. Only a row with nothing but even rotation's count can be missed.
        """
        database, keys = self._database, self._database.keys
        deliveries = list(map(keys.delivery, ids))
        if not (days := await self._days_served(deliveries, days)):
            return
        scanned = await database.call("HLEN", keys.day(days[-1]))
        most = min(max(scanned // LOOKUP_COST, FEW_FIELDS), NUMBERS_PER_CALL) // len(COLUMNS)
        if len(guessed := list(islice(likely, most + 1))) <= most:
            for place in guessed:
                self._position(":".join(place))
        while days:
            if (known := len(self.places)) > most:
                yield await self._scan(days[0], self._slot_id)
                days = days[1:]
                continue
            fields = [f"{row}:{metric}" for row in self._positions for metric in COLUMNS]
            step = max(NUMBERS_PER_CALL // (len(fields) + len(ids)), 1)
            some, asked = days[:step], [json.dumps(days[:step])] * len(ids)
            lists = await read_numbers(
                database, [*deliveries, *map(keys.day, some)], *asked, json.dumps(fields)
            )
            served = filter(None, lists[: len(ids)])
            totals = [sum(each) for each in zip([0] * len(some), *served, strict=True)]
            for day, total, numbers in zip(some, totals, lists[len(ids) :], strict=True):
                days, counts = days[1:], np.array(numbers, np.int64).reshape(-1, len(COLUMNS))
                if counts[:, COLUMNS[Metric.IMPRESSIONS]].sum() == total:
                    found = np.flatnonzero(counts.any(1))
                    yield DayRows(day, found, counts[found])
                else:
                    yield await self._scan(day, None)
                    if len(self.places) > known:
                        break

    async def _days_served(self, deliveries: list[str], days: Sequence[str]) -> list[str]:
        served, step = [], NUMBERS_PER_CALL // max(len(deliveries), 1)
        for start in range(0, len(days) if deliveries else 0, step):
            some = days[start : start + step]
            lists = filter(None, await read_numbers(self._database, deliveries, json.dumps(some)))
            served += [day for day, *had in zip(some, *lists, strict=True) if any(had)]
        return served

    async def _scan(self, day: str, slot_id: str | None) -> DayRows:
        ids, key = self._campaign_ids, self._database.keys.day(day)
        [campaign] = ids if ids and len(ids) == 1 else ["*"]
        match = "*" if campaign == "*" and not slot_id else f"{slot_id or '*'}:*:{campaign}:*:?"
        found = [np.zeros((2, 0), np.int64)]
        async for chunk in self._database.scan(key, match, FIELDS_PER_SCAN):
            if chunk:
                numbers = np.fromstring(" ".join(chunk.values()), np.int64, sep=" ")
                found.append(np.stack([self._cells_of(chunk), numbers]))
        cells, numbers = np.hstack(found)
        wanted = cells != UNWANTED
        positions, columns = np.divmod(cells[wanted], len(COLUMNS))
        is_there = np.bincount(positions, minlength=len(self.places)) > 0
        places = np.flatnonzero(is_there)
        counts = np.zeros((len(places), len(COLUMNS)), np.int64)
        # Not added, as a scan may repeat a field.
        counts[is_there.cumsum()[positions] - 1, columns] = numbers[wanted]
        return DayRows(day, places, counts)

    def _cells_of(self, fields: dict[str, str]) -> Integers:
        """A number for each field's place and metric."""
        if len(self._cells) > REMEMBERED_FIELDS:
            self._cells.clear()
        cells = np.fromiter(map(self._cells.get, fields, repeat(NEW)), np.int64, len(fields))
        if new := np.flatnonzero(cells == NEW).tolist():
            names = list(fields)
            cells[new] = [self._cell(names[at]) for at in new]
        return cells

    def _cell(self, field: str) -> int:
        row, _, metric = field.rpartition(":")
        ids, cell = self._campaign_ids, UNWANTED
        if metric in COLUMNS and (ids is None or row.split(":")[2] in ids):
            cell = self._position(row) * len(COLUMNS) + COLUMNS[metric]
        self._cells[field] = cell
        return cell

    def _position(self, row: str) -> int:
        if row not in self._positions:
            self._positions[row] = len(self.places)
            self.places.append(Place(*row.split(":")))
        return self._positions[row]

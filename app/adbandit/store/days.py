"""Reading the day rows, a day at a time and as arrays."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable, Sequence, Set
from itertools import islice, repeat
from sys import intern
from typing import NamedTuple, TypeVar

import numpy as np

from adbandit.store.batch import AdPlace
from adbandit.store.counts import read_numbers
from adbandit.store.database import FIELDS_PER_CALL, VALUES_PER_CALL, Database
from adbandit.store.keys import Metric
from adbandit.store.packed import Integers, claim_day, pack, read_packed, save_packed, unpack

COLUMNS = {metric.value: column for column, metric in enumerate(Metric)}
MAX_PLACES_LOOKED_UP = VALUES_PER_CALL // len(COLUMNS)
"""A day's rows must be looked up in one call, so a report on more places scans the days."""
ROWS_ON_THE_LOOP = 1000
"""A row takes a few microseconds. With a thread for every day, a year's report cost 40% more."""
ROWS_PER_TURN = 100
"""Writing out this many takes up to 5 ms, and a request may wait for three such turns."""
UNWANTED, NEW = -1, -2
COLUMN_OF_BYTE = np.array([COLUMNS.get(chr(byte), UNWANTED) for byte in range(256)])

T = TypeVar("T")


class DayRows(NamedTuple):
    day: str
    places: Integers
    """Each row's place, as a position in the reader's `places`."""
    counts: Integers
    """The counts have a row for each place, and the `COLUMNS`."""


async def work_on(rows: int, work: Callable[..., T], *arguments: object) -> T:
    """Call `work`, in a thread if it has many rows, so that ads are served meanwhile."""
    if rows <= ROWS_ON_THE_LOOP:
        return work(*arguments)
    return await asyncio.to_thread(work, *arguments)


async def read_days(database: Database) -> list[str]:
    """Return the local dates that have counts, in order."""
    return sorted(await database.call("SMEMBERS", database.keys.days))


class DayReader:
    """Reads the day rows of the whole site, of one slot, or of some campaigns."""

    def __init__(
        self, database: Database, slot_id: str | None = None, campaign_ids: Set[str] | None = None
    ) -> None:
        self.places: list[AdPlace] = []
        """The places that have been read or asked for so far. The list only grows."""
        self._database, self._slot_id, self._campaign_ids = database, slot_id, campaign_ids
        self._names: list[str] = []
        """Each of the `places` as it is written at the start of a field's name."""
        self._positions: dict[str, int] = {}

    async def read(
        self, days: Sequence[str], likely: Iterable[AdPlace] = ()
    ) -> AsyncIterator[DayRows]:
        """Yield the days in order. For some campaigns, their `likely` places may save a scan."""
        ids = self._campaign_ids
        if ids is None or len(ids) > MAX_PLACES_LOOKED_UP:
            for day in days:
                yield await self._read_day(day, self._slot_id)
            return
        async for rows in self._look_up(sorted(ids), days, likely):
            if self._slot_id:
                kept = np.array([self.places[at].slot_id == self._slot_id for at in rows.places])
                rows = DayRows(rows.day, *(each[np.flatnonzero(kept)] for each in rows[1:]))
            yield rows

    async def _look_up(
        self, ids: list[str], days: Sequence[str], likely: Iterable[AdPlace]
    ) -> AsyncIterator[DayRows]:
        """Ask for the known places' rows by name, which is up to ten times quicker than a scan.

        Every event and charge belongs to an impression. So the rows are complete if they hold all
        the impressions that the campaigns had that day, as of the same instant. If not, a scan
        finds the rest. Only a row with nothing but even rotation's count can be missed.
        """
        database, keys = self._database, self._database.keys
        deliveries = list(map(keys.delivery, ids))
        if not (days := await self._days_served(deliveries, days)):
            return
        if len(guessed := list(islice(likely, MAX_PLACES_LOOKED_UP + 1))) <= MAX_PLACES_LOOKED_UP:
            for place in guessed:
                self._position(":".join(place))
        while days:
            if (known := len(self.places)) > MAX_PLACES_LOOKED_UP:
                yield await self._read_day(days[0], self._slot_id)
                days = days[1:]
                continue
            fields = [f"{row}:{metric}" for row in self._names for metric in COLUMNS]
            step = max(VALUES_PER_CALL // (len(fields) + len(ids)), 1)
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
                    yield await self._read_day(day, None)
                    if len(self.places) > known:
                        break

    async def _days_served(self, deliveries: list[str], days: Sequence[str]) -> list[str]:
        served, step = [], VALUES_PER_CALL // max(len(deliveries), 1)
        for start in range(0, len(days) if deliveries else 0, step):
            some = days[start : start + step]
            lists = filter(None, await read_numbers(self._database, deliveries, json.dumps(some)))
            served += [day for day, *had in zip(some, *lists, strict=True) if any(had)]
        return served

    async def _read_day(self, day: str, slot_id: str | None) -> DayRows:
        database = self._database
        if packed := await read_packed(database, day):
            # A row packs into ten bytes or more.
            return await work_on(len(packed) // 10, self._unpack, day, packed, slot_id)
        is_whole = slot_id is None and self._campaign_ids is None
        claim = await claim_day(database, day) if is_whole else None
        rows = await self._scan(day, slot_id)
        if claim:
            packed = await work_on(len(rows.places), self._pack, rows)
            await save_packed(database, day, claim, packed)
        return rows

    def _pack(self, rows: DayRows) -> bytes:
        return pack([self._names[at] for at in rows.places.tolist()], rows.counts)

    def _unpack(self, day: str, packed: bytes, slot_id: str | None) -> DayRows:
        names, counts = unpack(packed)
        if slot_id:
            own = [at for at, name in enumerate(names) if name.startswith(f"{slot_id}:")]
            names, counts = [names[at] for at in own], counts[own]
        places = self._positions_of(names)
        return DayRows(day, places[places != UNWANTED], counts[places != UNWANTED])

    async def _scan(self, day: str, slot_id: str | None) -> DayRows:
        ids, key = self._campaign_ids, self._database.keys.day(day)
        [campaign] = ids if ids and len(ids) == 1 else ["*"]
        match = "*" if campaign == "*" and not slot_id else f"{slot_id or '*'}:*:{campaign}:*:?"
        found = [np.zeros((3, 0), np.int64)]
        async for chunk in self._database.scan(key, match, FIELDS_PER_CALL):
            if chunk:
                found.append(self._cells(chunk))
        return await work_on(len(self.places), self._as_rows, day, found)

    def _cells(self, fields: dict[str, str]) -> Integers:
        """Return the position, the column and the count of each field that is wanted."""
        positions = self._positions_of([field[:-2] for field in fields])
        letters = "".join([field[-1] for field in fields]).encode()
        columns = COLUMN_OF_BYTE[np.frombuffer(letters, np.uint8)]
        counts = np.fromstring(" ".join(fields.values()), np.int64, sep=" ")
        wanted = (positions != UNWANTED) & (columns != UNWANTED)
        return np.compress(wanted, [positions, columns, counts], axis=1)

    def _as_rows(self, day: str, found: list[Integers]) -> DayRows:
        positions, columns, numbers = np.hstack(found)
        is_there = np.bincount(positions, minlength=len(self.places)) > 0
        places = np.flatnonzero(is_there)
        counts = np.zeros((len(places), len(COLUMNS)), np.int64)
        # Not added, as a scan may repeat a field.
        counts[is_there.cumsum()[positions] - 1, columns] = numbers
        return DayRows(day, places, counts)

    def _positions_of(self, rows: list[str]) -> Integers:
        positions = np.fromiter(map(self._positions.get, rows, repeat(NEW)), np.int64, len(rows))
        if new := np.flatnonzero(positions == NEW).tolist():
            positions[new] = [self._position(rows[at]) for at in new]
        return positions

    def _position(self, row: str) -> int:
        if row not in self._positions:
            # Interning saves two fifths of the memory that a place takes.
            place, ids = AdPlace(*map(intern, row.split(":"))), self._campaign_ids
            self._positions[row] = UNWANTED
            if ids is None or place.campaign_id in ids:
                self._positions[row] = len(self.places)
                self.places.append(place)
                self._names.append(row)
        return self._positions[row]

"""The decision log as rows: each decision, joined with what followed it."""

import asyncio
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic_core import from_json

from adbandit.catalog.money import from_micros
from adbandit.decision.holdout import is_held_out
from adbandit.store.database import Database
from adbandit.store.days import ROWS_PER_TURN
from adbandit.store.decisions import DECIDED, TAKEN_BACK, Lineup, read_entries, read_lineups
from adbandit.store.keys import Metric

COLUMNS = (
    *("id", "time", "slot", "segment", "campaign_id", "ad_id", "policy", "holdout", "probability"),
    *("rivals", "viewed", "clicked", "conversions", "value", "page", "position"),
)
FLAGS = {Metric.VIEWS.value: 1, Metric.CLICKS.value: 2, TAKEN_BACK: 4}
# The workers' batches reach the log a little out of the order of their times.
DISORDER_MILLISECONDS = 1000


class DecisionLog:
    """A copy of the log, compressed, since an event comes long after its decision."""

    def __init__(self) -> None:
        self.complete_from: str | None = None
        """The log holds every decision since then. None if it holds none."""
        self._pages: list[bytes] = []
        self._lineups: dict[str, Lineup] = {}
        # By stream, and then by serial.
        self._flags: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._orders: defaultdict[str, dict[int, tuple[int, int]]] = defaultdict(dict)

    async def read(self, database: Database) -> None:
        margin: int | None = 0
        async for entries in read_entries(database):
            for entry in entries:
                if entry is None:
                    margin, self.complete_from = DISORDER_MILLISECONDS, None
                for note in from_json(entry)[1:] if entry else ():
                    if note[0] != DECIDED:
                        self._add_event(*note)
                    elif margin is not None:
                        margin, self.complete_from = None, _instant(note[3] + margin)
            self._pages.append(zlib.compress(f"[{','.join(filter(None, entries))}]".encode(), 1))
        self._lineups = await read_lineups(database)

    async def rows(
        self, first_day: str, last_day: str, slot_id: str | None
    ) -> AsyncIterator[list[tuple[object, ...]]]:
        """In the order in which they were counted, with a turn for other requests between pages."""
        rivals = lru_cache(maxsize=256)(self._name_rivals)
        for page in self._pages:
            rows = (
                row
                for entry in from_json(zlib.decompress(page))
                for note in entry[1:]
                if note[0] == DECIDED and first_day <= note[4] <= last_day
                for row in self._decisions(note, slot_id, rivals)
            )
            while some := list(islice(rows, ROWS_PER_TURN)):
                yield some
                await asyncio.sleep(0)
            await asyncio.sleep(0)

    def _add_event(
        self, kind: str, stream_id: str, serial: int, detail: int, step: int = 1
    ) -> None:
        if kind == Metric.CONVERSIONS:
            conversions, value = self._orders[stream_id].get(serial, (0, 0))
            self._orders[stream_id][serial] = conversions + step, value + detail
            return
        flags, end = self._flags[stream_id], detail if kind == TAKEN_BACK else serial + 1
        flags.extend(bytes(max(end - len(flags), 0)))
        for at in range(serial, end):
            flags[at] |= FLAGS.get(kind, 0)

    def _decisions(
        self, note: list[Any], slot_id: str | None, rivals: Callable[[str, int], str]
    ) -> Iterator[tuple[object, ...]]:
        _, stream_id, first_serial, milliseconds, _, rows = note
        time, flags, orders = (
            _instant(milliseconds),
            self._flags[stream_id],
            self._orders[stream_id],
        )
        page_id = None
        for serial, (id, ad, segment, arm, probability, absent, *more) in enumerate(
            rows, first_serial
        ):
            new_page, position = more or (None, None)
            page_id = new_page or page_id
            lineup, flag = self._lineups.get(id), flags[serial] if serial < len(flags) else 0
            if lineup is None or flag & FLAGS[TAKEN_BACK] or slot_id not in (None, lineup.slot_id):
                continue
            conversions, value = orders.get(serial, (0, 0))
            yield (
                *(f"{stream_id}-{serial}", time, lineup.slot_id, segment or None),
                *lineup.ads[ad].split(":"),
                *(lineup.policy, is_held_out(arm), probability, rivals(id, absent)),
                *(bool(flag & FLAGS[Metric.VIEWS]), bool(flag & FLAGS[Metric.CLICKS])),
                *(conversions, from_micros(value), page_id, position),
            )

    def _name_rivals(self, lineup_id: str, absent: int) -> str:
        ads = enumerate(self._lineups[lineup_id].ads)
        return " ".join(name for index, name in ads if not absent >> index & 1).replace(":", "/")


def _instant(milliseconds: int) -> str:
    instant = datetime.fromtimestamp(milliseconds / 1000, UTC)
    return instant.isoformat(timespec="milliseconds").replace("+00:00", "Z")

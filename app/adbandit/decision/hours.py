"""A worker's copy of one scope's hourly counts."""

from math import ceil

import numpy as np

from adbandit.catalog.days import HOUR
from adbandit.policies import MEMORY_HOURS, Tally
from adbandit.store.counts import Scope, read_hours
from adbandit.store.database import Database


class Hours:
    """Reads an hour again only while a late click can still change it."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._counts = np.zeros((2, 0, len(scope.ads)), dtype=np.float32)
        self._hours = range(0)

    async def update(self, database: Database, total: Tally, now: float, click_window: int) -> None:
        wanted = range(int(now // HOUR) - MEMORY_HOURS + 1, int(now // HOUR) + 1)
        first_open = self._hours.stop - 1 - ceil(click_window / HOUR)
        settled = range(max(self._hours.start, wanted.start), first_open)
        kept = self._counts[:, settled.start - self._hours.start :][:, : len(settled)]
        impressions = float(total.impressions.sum())
        if self._hours.stop > wanted.stop or kept[0].sum(dtype=float) > impressions:
            # The clock went back, or Redis was flushed or restored.
            first_open, kept = wanted.start, kept[:, :0]
        unread = range(max(first_open, wanted.start), wanted.stop)
        fresh = await read_hours(database, self._scope, unread, impressions)
        counts = np.concatenate([kept, fresh], axis=1)
        used = np.flatnonzero(counts[0].any(axis=1))
        self._counts = counts[:, used[0] if used.size else -1 :].copy()
        self._hours = range(wanted.stop - self._counts.shape[1], wanted.stop)

    def tally(self) -> Tally:
        """By hour and ad, from the first hour with an impression up to the current one."""
        return Tally(*self._counts.astype(float))

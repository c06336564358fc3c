"""The counts that learning starts from, as the service, the simulators and `Bandit` keep them."""

from collections.abc import Sequence
from math import inf

import numpy as np

from adbandit.inference.delay import DELAY_BUCKETS, ENDS
from adbandit.inference.review import HOUR, MEMORY_HOURS, Entries, Review, SlotRecord, review
from adbandit.inference.tally import Floats, Indices, Tally, sum_by


class Counts:
    """It holds impressions and one kind of event, which its tallies call clicks.

    Tables are (rows, ads). The rows are the segments of one slot, or else `independent` runs.
    A *cell* is a position in the flattened table.
    """

    def __init__(
        self, shape: tuple[int, int], independent: bool = False, by_hour: bool = True
    ) -> None:
        self.shape = shape
        self.total = self.imported = Tally.zeros(shape)
        self.delays: Floats = np.zeros((shape[0] if independent else 1, DELAY_BUCKETS))
        """The events are counted by `delay_bucket`, in a row for each run."""
        self.rates: Floats = np.ones(shape)
        """The rates that were last fitted put the segments on one scale for a review."""
        self.review: Review | None = None
        self._by_hour = by_hour
        self._hours: list[Entries] = [Entries.none()]

    @property
    def record(self) -> SlotRecord:
        return SlotRecord(self.total, self.imported, self.delays)

    @property
    def hourly(self) -> Entries:
        """These are the counts by hour since 1970, of which reviews keep the last four weeks."""
        self._hours = [Entries.joined(self._hours)] if self._hours[1:] else self._hours
        return self._hours[0]

    def add_impressions(self, impressions: Floats, now: float) -> None:
        self.total += Tally(impressions, np.zeros(self.shape))
        if self._by_hour:
            cells = np.flatnonzero(impressions)
            counts = Tally(impressions.ravel()[cells], np.zeros(len(cells)))
            self._hours.append(Entries(np.full(len(cells), int(now // HOUR)), cells, counts))

    def add_events(self, cells: Indices, events: Floats, served_at: Floats, delays: Floats) -> None:
        """Count groups of events, each under the hour of its impressions. Times are in seconds."""
        arrived = sum_by(cells, events, self.total.clicks.size).reshape(self.shape)
        self.total += Tally(np.zeros(self.shape), arrived)
        if self._by_hour:
            hours = (served_at // HOUR).astype(np.intp)
            self._hours.append(Entries(hours, cells, Tally(np.zeros(len(cells)), events)))
            runs = cells // max(self.shape[1], 1) % len(self.delays)
            np.add.at(self.delays, (runs, np.searchsorted(ENDS[:-1], delays, "right")), events)

    def replace_hours(self, entries: Entries, since: float = -inf) -> None:
        """Take a store's hourly counts in place of those that are held from an hour on."""
        self._hours = [self.hourly.only(self.hourly.hour < since), entries]

    def forget_hours(self) -> None:
        self._hours, self.review = [Entries.none()], None

    def renew_review(self, now: float, utc_offset: int = 0) -> None:
        """The slot's days begin so many hours before those of UTC."""
        present, entries = int(now // HOUR), self.hourly
        if not (kept := (present - MEMORY_HOURS < entries.hour) & (entries.hour <= present)).all():
            self._hours = [entries := entries.only(kept)]
        self.review = review(self.record, entries, self.rates, now, utc_offset)

    def rearrange(self, columns: Sequence[int]) -> None:
        """Keep the ads of these columns, in this order. -1 stands for a new ad."""
        rows, before = self.shape
        self.shape, self.review = (rows, len(columns)), None
        self.total, self.imported = self.total.columns(columns), self.imported.columns(columns)
        self.rates = np.ones(self.shape)
        after = np.full(before + 1, -1)
        after[list(columns)] = range(len(columns))
        row, column = np.divmod(self.hourly.cell, max(before, 1))
        moved = self.hourly._replace(cell=row * len(columns) + after[column])
        self._hours = [moved.only(after[column] >= 0)]

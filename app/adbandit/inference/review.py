"""The slow look at a slot's hourly counts: what they would be on an average day, as of now.

Its tables have a row for imported history, one for all the hours that have expired, and then one
for each hour up to the present one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adbandit.inference.change import still_valid
from adbandit.inference.days import FIRST_DAY, POOLED, SETTLED, fit_days, learn_swings
from adbandit.inference.delay import Delays
from adbandit.inference.rhythm import DAY, daily_rhythm
from adbandit.inference.tally import Floats, Indices, Mask, Tally, sum_by

HOUR = 3600
MEMORY_HOURS = 28 * DAY
BURST = 2
"""Traffic this many times that of the other hours is more than a day's own swing."""
FIRST_HOURS, IMPLAUSIBLE_FALL = 2, 10
"""For these hours, a fall from the imported click rate by this factor is taken for a burst."""


@dataclass(frozen=True, slots=True)
class SlotRecord:
    """This is what the store knows of one slot, as (rows, ads)."""

    total: Tally
    imported: Tally
    delays: Floats
    """The slot's clicks are counted by `delay_bucket`."""


class Entries(NamedTuple):
    """A slot's hourly counts by segment, most of which would be 0 in a table."""

    hour: Indices
    """Hours are counted from 1970."""
    cell: Indices
    """This is a position in the flattened (rows, ads)."""
    counts: Tally

    @classmethod
    def none(cls) -> "Entries":
        return cls(np.zeros(0, np.intp), np.zeros(0, np.intp), Tally.zeros(0))

    @classmethod
    def joined(cls, parts: Sequence["Entries"]) -> "Entries":
        hours, cells, counts = zip(*parts, strict=True)
        return cls(np.concatenate(hours), np.concatenate(cells), Tally.joined(counts))

    def only(self, kept: Mask) -> "Entries":
        return Entries(self.hour[kept], self.cell[kept], self.counts[kept])


@dataclass(frozen=True, slots=True)
class Review:
    """The counts to trust as of one moment, and what is needed to bring them up to date."""

    at: float
    total: Tally
    """These are the lifetime counts that were reviewed."""
    trusted: Tally
    """So many counts on an average day would say as much, imported history included."""
    awaited: Floats
    """These impressions are left out of `trusted`, as their clicks are still on their way."""
    exposure: Floats
    """The present day and time of day multiply click rates by this."""
    weight: Floats
    """Each ad's newest counts are worth this part."""
    delays: Delays

    def trusted_at(self, total: Tally, now: float) -> Tally:
        """Add the evidence that has come in since, now that the totals are `total`."""
        return self.trusted + self._growth(total, now) * self.weight

    def still_awaited(self, total: Tally, now: float) -> Floats:
        """Give the impressions whose clicks are still to come, now that the totals are `total`."""
        fresh = (total.impressions - self.total.impressions) * self.exposure
        return np.maximum(self.awaited + fresh - self._growth(total, now).impressions, 0)

    def _growth(self, total: Tally, now: float) -> Tally:
        fresh = np.maximum(total.impressions - self.total.impressions, 0) * self.exposure
        of_fresh, of_awaited = self.delays.progress(now - self.at)
        clicks = np.maximum(total.clicks - self.total.clicks, 0)
        return Tally(fresh * of_fresh + self.awaited * of_awaited, clicks)


def review(
    record: SlotRecord, entries: Entries, rates: Floats, now: float, utc_offset: int = 0
) -> Review:
    """Review a record whose latest hours are the `entries`. Days begin at local midnight.

    If its `delays` has a row for each of its rows, those are independent runs. Otherwise they are
    segments, and the slot is studied as a whole. The `rates` last fitted then put them on one
    scale, or an ad would seem to change whenever it was moved to another segment.
    """
    total, cell, present = record.total, entries.cell, int(now // HOUR)
    (rows, ads), runs = total.clicks.shape, len(record.delays)
    hours = np.arange(entries.hour.min(initial=present), present + 1)
    row, run = entries.hour + (FIRST_DAY - hours[0]), cell // max(ads, 1) % runs
    at = (run * (FIRST_DAY + len(hours)) + row) * ads + cell % max(ads, 1)
    scale = np.ones((rows, ads))
    if rows > runs:
        scale = rates / np.average(rates, 0, total.impressions + 1)

    def by_cell(values: Floats) -> Floats:
        return sum_by(cell, values, rows * ads).reshape(rows, ads)

    impressions, clicks = entries.counts.impressions, entries.counts.clicks
    in_hours = Tally(by_cell(impressions), by_cell(clicks))
    expired = (total - in_hours).clamped()
    shape = runs, FIRST_DAY + len(hours), ads
    pooled = impressions * scale.ravel()[cell], clicks
    table = Tally(*(sum_by(at, each, int(np.prod(shape))) for each in pooled)).reshape(*shape)
    earlier = {SETTLED: record.imported, POOLED: expired}
    for index, counts in earlier.items():
        own = Tally(counts.impressions * scale, counts.clicks).reshape(runs, rows // runs, ads)
        table.impressions[:, index], table.clicks[:, index] = (
            own.impressions.sum(1),
            own.clicks.sum(1),
        )

    days = (hours + utc_offset) // DAY
    period = np.concatenate([[SETTLED, POOLED], FIRST_DAY + days - days[0]])
    delays, exposure, arrived, weights, weight = _weigh(table, period, record.delays, now)
    kept, seen = weights.ravel()[at], (exposure * arrived)[run, row]
    trusted = Tally(by_cell(impressions * seen * kept), by_cell(clicks * kept))
    for index, counts in earlier.items():
        seen = (exposure * arrived)[:, index, None]
        trusted += Tally(counts.impressions * seen, counts.clicks) * weights[:, index]
    awaited = by_cell(impressions * (exposure * (1 - arrived))[run, row])
    return Review(now, in_hours + expired, trusted, awaited, exposure[:, -1:], weight, delays)


def _weigh(
    table: Tally, period: Indices, by_delay: Floats, now: float
) -> tuple[Delays, Floats, Floats, Floats, Floats]:
    """Study (runs, rows, ads) counts, whose rows are in these periods of days.py.

    It gives the delays; what each row multiplies click rates by; the part of each row's clicks that
    has arrived; what each of the counts is worth; and what new ones will be worth.
    """
    hourly, traffic = table[:, FIRST_DAY:], table.impressions.sum(-1)
    ages = np.append(max(now % HOUR, 1e-3) + HOUR * np.arange(len(period) - FIRST_DAY, -1, -1), 0.0)
    delays = Delays.learned(by_delay, traffic[:, POOLED:], ages)
    arrived, exposure = np.ones((2, *traffic.shape))
    arrived[:, POOLED:] = delays.arrived(ages)
    exposure[:, FIRST_DAY:] = daily_rhythm(hourly, arrived[:, FIRST_DAY:])
    exposure[:, FIRST_DAY:] *= _without_bursts(table, exposure * arrived)
    table = Tally(table.impressions * (exposure * arrived)[..., None], table.clicks)

    in_period = (period == np.arange(period[-1] + 1)[:, None]).astype(float)

    def by_period(counts: Tally) -> Tally:
        return Tally(in_period @ counts.impressions, in_period @ counts.clicks).clamped()

    swings = learn_swings(daily := by_period(table))
    # The newest hours rest on the learned delays, whose error must not pass for a change.
    valid = still_valid(table * arrived[..., None], period, daily, fit_days(daily, swings), swings)
    days = fit_days(by_period(table * valid), swings)
    weights = (days.weights * days.comparable[:, None])[:, period]
    return delays, exposure * days.effects[:, period], arrived, valid * weights, weights[:, -1]


def _without_bursts(table: Tally, weights: Floats) -> Floats:
    """Say what each hour's impressions count for, if a rush of them brought no more clicks.

    A looping client is shown the leading ad, and says nothing about it. A new slot has no usual
    traffic by which to tell a rush, and goes by its imported click rate.
    """
    hourly, weights = table[:, FIRST_DAY:], weights[:, FIRST_DAY:]
    traffic, clicks = hourly.impressions.sum(-1), hourly.clicks.sum(-1)
    others = np.maximum(traffic.sum(-1, keepdims=True) - traffic, 1)
    usual = ((traffic**2).sum(-1, keepdims=True) - traffic**2) / others
    expected = weights * np.matvec(hourly.impressions, hourly.summed(weights).rate())
    is_burst = (traffic > BURST * usual) & (expected - clicks > 2 * np.sqrt(expected))
    kept = np.maximum(usual / np.maximum(traffic, 1), clicks / np.maximum(expected, 1))
    kept = np.where(is_burst, kept, 1.0)
    if traffic.shape[-1] > FIRST_HOURS:
        return kept
    imported = table[:, SETTLED, :, None].summed().rate()
    part = (clicks.sum(-1, keepdims=True) + 1) / np.maximum(
        imported * traffic.sum(-1, keepdims=True), 1
    )
    return np.where(IMPLAUSIBLE_FALL * part < 1, part, kept)

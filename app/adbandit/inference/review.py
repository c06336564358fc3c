"""The slow look at a slot's hourly counts: which of them still speak for the present."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from adbandit.inference.change import find_changes
from adbandit.inference.delay import Delays
from adbandit.inference.rhythm import DAY, daily_rhythm
from adbandit.inference.tally import Floats, Indices, Mask, Tally, sum_by

HOUR = 3600
MEMORY_HOURS = 28 * DAY
RECENT_HOURS = 2 * DAY
CONTAGION = 0.3
"""How much a change in an ad that has all the traffic makes us doubt the other ads' rates."""
BURST = 2
"""Traffic this many times that of the other hours is more than a day's own swing."""
UNKNOWN = 1e9
"""The variance that an ad's own change adds, which leaves nothing of its earlier counts."""


@dataclass(frozen=True, slots=True)
class Review:
    """The counts to trust as of one moment, and what is needed to bring them up to date."""

    at: float
    total: Tally
    """The lifetime counts that were reviewed."""
    trusted: Tally
    recent: Tally
    awaited: Floats
    """Impressions left out of `trusted` and `recent`, as their clicks are still on their way."""
    change_variance: Floats
    """The variance that change has added to each log click rate since before the first hour."""
    rhythm: Floats
    """How the present time of day multiplies click rates."""
    delays: Delays
    weights: Floats
    """What an impression of each hour counts for. The first entry is for all earlier hours."""
    awaited_weights: Floats
    discounts: list[tuple[int, Floats]]
    """Each hour with a change, and the part of every ad's earlier counts that it leaves."""

    def growth(self, total: Tally, now: float) -> Tally:
        """The evidence that has come in since, now that the totals are `total`."""
        fresh = np.maximum(total.impressions - self.total.impressions, 0) * self.rhythm
        of_fresh, of_awaited = self.delays.progress(now - self.at)
        clicks = np.maximum(total.clicks - self.total.clicks, 0)
        return Tally(fresh * of_fresh + self.awaited * of_awaited, clicks)

    def still_awaited(self, total: Tally, now: float) -> Floats:
        """Give the impressions whose clicks are still to come, now that the totals are `total`."""
        fresh = (total.impressions - self.total.impressions) * self.rhythm
        return np.maximum(self.awaited + fresh - self.growth(total, now).impressions, 0)


def review(total: Tally, hourly: Tally, now: float, delays: Floats) -> Review:
    """Study the counts by (hour, ad), up to the present hour. `delays` is as in `SlotRecord`.

    An impression weighs what it could have earned so far: more at a good time of day, and less
    while its click may still arrive.
    """
    expired = (total - hourly.summed()).clamped()
    rows = Tally(
        np.concatenate([expired.impressions[..., None, :], hourly.impressions], -2),
        np.concatenate([expired.clicks[..., None, :], hourly.clicks], -2),
    )
    count, ads = rows.clicks.shape[-2:]
    ages = np.append(max(now % HOUR, 1e-3) + HOUR * np.arange(count - 1, -1, -1), 0.0)
    learned = Delays.learned(delays, rows.impressions @ np.ones(ads), ages)
    arrived = learned.arrived(ages)
    rhythm = np.ones(arrived.shape)
    rhythm[..., 1:] = daily_rhythm(hourly, arrived[..., 1:])
    rhythm[..., 1:] *= _without_bursts(hourly, (rhythm * arrived)[..., 1:])
    weights = rhythm * arrived

    by_run = weights.reshape(-1, count)
    trusted, change_variance, discounts = _since_changes(rows.reshape(*by_run.shape, ads), by_run)
    trusted = trusted.reshape(*total.clicks.shape)
    recent = rows[..., -RECENT_HOURS:, :].summed(weights[..., -RECENT_HOURS:])
    changed_lately = trusted.impressions < recent.impressions
    return Review(
        at=now,
        total=rows.summed(),
        trusted=trusted,
        recent=trusted * changed_lately + recent * ~changed_lately,
        awaited=np.vecmat(rhythm - weights, rows.impressions),
        change_variance=change_variance.reshape(total.clicks.shape),
        rhythm=rhythm[..., -1:],
        delays=learned,
        weights=weights,
        awaited_weights=rhythm - weights,
        discounts=discounts,
    )


class Entries(NamedTuple):
    """A slot's hourly counts by segment, most of which would be 0 in a table."""

    hour: Indices
    cell: Indices
    """Into the flattened (segments, ads)."""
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


def review_entries(
    total: Tally, entries: Entries, hours: int, rates: Floats, now: float, delays: Floats
) -> Review:
    """Review (rows, ads) counts, whose entries have hours from 0 to the present one.

    If `delays` has a row for each of theirs, the rows are independent. Otherwise they are segments:
    the slot is reviewed as a whole, and what that finds is applied to each. The `rates` last fitted
    put them on one scale, or an ad would seem to change whenever it was moved to another segment.
    """
    rows, ads = shape = total.clicks.shape
    cell, impressions, clicks = entries.cell, entries.counts.impressions, entries.counts.clicks
    if len(delays) == rows:
        at = (cell // max(ads, 1) * (hours - 1) + entries.hour) * ads + cell
        tables = (sum_by(at, each, rows * hours * ads) for each in (impressions, clicks))
        return review(total, Tally(*tables).reshape(rows, hours, ads), now, delays)

    def by_cell(values: Floats) -> Floats:
        return sum_by(cell, values, total.clicks.size).reshape(shape)

    usual = (rates * (total.impressions + 1)).sum(0) / (total.impressions + 1).sum(0)
    scale = rates / usual
    at = entries.hour * ads + cell % max(ads, 1)
    pooled = impressions * scale.ravel()[cell], clicks
    hourly = Tally(*(sum_by(at, each, hours * ads).reshape(hours, ads) for each in pooled))
    whole = review(Tally(total.impressions * scale, total.clicks).summed(), hourly, now, delays[0])

    kept = np.ones((hours + 1, ads))
    for hour, part in whole.discounts:
        kept[:hour] *= part[0]
    row = entries.hour + 1
    left = kept.ravel()[at + ads]
    weighed, lately = impressions * whole.weights[row] * left, row > hours - RECENT_HOURS
    in_hours = Tally(by_cell(impressions), by_cell(clicks))
    expired = (total - in_hours).clamped()
    return replace(
        whole,
        total=in_hours + expired,
        trusted=Tally(by_cell(weighed), by_cell(clicks * left)) + expired * kept[0],
        recent=Tally(by_cell(weighed * lately), by_cell(clicks * left * lately)),
        awaited=by_cell(impressions * whole.awaited_weights[row]),
    )


def _without_bursts(hourly: Tally, weights: Floats) -> Floats:
    """What each hour's impressions count for, if a rush of them brought the slot no more clicks.

    A looping client is shown the leading ad, and says nothing about it.
    """
    ones = np.ones(hourly.clicks.shape[-1])
    traffic, clicks = hourly.impressions @ ones, hourly.clicks @ ones
    others = np.maximum(traffic.sum(-1, keepdims=True) - traffic, 1)
    usual = ((traffic**2).sum(-1, keepdims=True) - traffic**2) / others
    expected = weights * np.matvec(hourly.impressions, hourly.summed(weights).rate())
    is_burst = (traffic > BURST * usual) & (expected - clicks > 2 * np.sqrt(expected))
    kept = np.maximum(usual / np.maximum(traffic, 1), clicks / np.maximum(expected, 1))
    return np.where(is_burst, kept, 1.0)


def _since_changes(rows: Tally, weights: Floats) -> tuple[Tally, Floats, list[tuple[int, Floats]]]:
    """Add up (runs, hours, ads) counts, discounting at every change what came before it.

    An ad that changed loses all its earlier counts. The others lose some, because what changed
    may be the audience, and ads with little traffic could never show that for themselves.
    """
    runs, hours, ads = rows.clicks.shape
    run, hour, ad, size = find_changes(rows, weights)
    before = rows.impressions[run, hour - 1]
    traffic = before[np.arange(len(ad)), ad] / np.maximum(before.sum(-1), 1)
    shared = np.zeros((runs, hours))
    np.add.at(shared, (run, hour), CONTAGION * traffic * size**2)

    trusted, change_variance = Tally.zeros((runs, ads)), np.zeros((runs, ads))
    discounts = []
    for start, end in pairwise([0, *np.unique(hour), hours]):
        variance = shared[:, start, None].repeat(ads, 1)
        variance[run[hour == start], ad[hour == start]] = UNKNOWN
        change_variance += variance
        discounts.append((start, kept := trusted.kept_after(variance)))
        trusted = trusted * kept + rows[:, start:end].summed(weights[:, start:end])
    return trusted, change_variance, discounts

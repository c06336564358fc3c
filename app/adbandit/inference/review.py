"""The slow look at a scope's hourly counts: which of them still speak for the present."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from adbandit.inference.change import find_changes
from adbandit.inference.delay import Delays
from adbandit.inference.rhythm import DAY, daily_rhythm
from adbandit.inference.tally import Floats, Tally

HOUR = 3600
MEMORY_HOURS = 28 * DAY
RECENT_HOURS = 2 * DAY
CONTAGION = 0.3
"""How much a change in an ad that has all the traffic makes us doubt the other ads' rates."""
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
    doubt: Floats
    """The variance that change has added to each log click rate since before the first hour."""
    rhythm: Floats
    """How the present time of day multiplies click rates."""
    delays: Delays

    def growth(self, total: Tally, now: float) -> Tally:
        """The evidence that has come in since, now that the totals are `total`."""
        fresh = np.maximum(total.impressions - self.total.impressions, 0) * self.rhythm
        of_fresh, of_awaited = self.delays.progress(now - self.at)
        clicks = np.maximum(total.clicks - self.total.clicks, 0)
        return Tally(fresh * of_fresh + self.awaited * of_awaited, clicks)


def review(total: Tally, hourly: Tally, now: float, delays: Floats) -> Review:
    """Study the counts by (hour, ad), up to the present hour. `delays` is as in `Record`.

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
    weights = rhythm * arrived

    by_run = weights.reshape(-1, count)
    trusted, doubt = _since_changes(rows.reshape(*by_run.shape, ads), by_run)
    trusted = trusted.reshape(*total.clicks.shape)
    recent = rows[..., -RECENT_HOURS:, :].summed(weights[..., -RECENT_HOURS:])
    changed_lately = trusted.impressions < recent.impressions
    return Review(
        at=now,
        total=rows.summed(),
        trusted=trusted,
        recent=trusted * changed_lately + recent * ~changed_lately,
        awaited=np.vecmat(rhythm - weights, rows.impressions),
        doubt=doubt.reshape(total.clicks.shape),
        rhythm=rhythm[..., -1:],
        delays=learned,
    )


def _since_changes(rows: Tally, weights: Floats) -> tuple[Tally, Floats]:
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

    trusted, doubt = Tally.zeros((runs, ads)), np.zeros((runs, ads))
    for start, end in pairwise([0, *np.unique(hour), hours]):
        variance = shared[:, start, None].repeat(ads, 1)
        variance[run[hour == start], ad[hour == start]] = UNKNOWN
        doubt += variance
        trusted = trusted.doubted(variance) + rows[:, start:end].summed(weights[:, start:end])
    return trusted, doubt

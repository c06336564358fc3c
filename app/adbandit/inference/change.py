"""Finding the hours at which an ad's click rate changed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adbandit.inference.rhythm import DAY
from adbandit.inference.tally import Floats, Indices, Mask, Tally

THRESHOLD = 12.0
"""The log likelihood ratio that a change needs. Chance alone gives it once in thousands of ads."""
LEAST_CHANGE = 0.2
FIRST_DAY_CHANGE = 0.7
"""Until a day has repeated, its rhythm is unknown, and only a larger change is believed."""
MIN_CLICKS = 8
"""Ads with fewer clicks are not searched, as they have next to no evidence to lose."""
STRAY_IMPRESSIONS = 300
"""A fall must stand without this many, which is more than one looping client can get counted."""
ADS_AT_ONCE = 64


class Changes(NamedTuple):
    """Changes of click rate, as parallel arrays."""

    run: Indices
    hour: Indices
    """The first hour at the new rate."""
    ad: Indices
    size: Floats
    """In log click rate, and at most 1 either way."""


def find_changes(hourly: Tally, weights: Floats) -> Changes:
    """Every ad's changes, from its clearest one on.

    Counts are (runs, hours, ads), and `weights` say how much an impression of each hour counts.
    """
    least = LEAST_CHANGE if weights.shape[-1] > 1.25 * DAY else FIRST_DAY_CHANGE
    runs, ads = np.nonzero(hourly.summed().clicks >= MIN_CLICKS)
    found = [Changes(runs[:0], runs[:0], runs[:0], np.zeros(0))]
    for start in range(0, len(ads), ADS_AT_ONCE):
        run, ad = runs[start : start + ADS_AT_ONCE], ads[start : start + ADS_AT_ONCE]
        series = hourly[run, :, ad]
        so_far = Tally((series.impressions * weights[run]).cumsum(-1), series.clicks.cumsum(-1))
        found += _search(so_far, run, ad, least)
    return Changes(*map(np.concatenate, zip(*found, strict=True)))


def refutes(earlier: Tally, later: Tally) -> Mask:
    """Whether the later counts show another click rate than the earlier ones."""
    surplus = later.impressions - later.clicks / np.maximum(earlier.rate(), 1e-9)
    excused = Tally(later.impressions - surplus.clip(0, STRAY_IMPRESSIONS), later.clicks)
    return _disagreement(earlier, excused) > THRESHOLD


def _disagreement(first: Tally, second: Tally) -> Floats:
    """The log likelihood ratio of two click rates against one for both."""
    both = first + second
    # Clicks vary less than the Poisson law says, by the chance of a miss.
    return (_fit(first) + _fit(second) - _fit(both)) / np.maximum(1 - both.rate(), 0.1)


def _search(so_far: Tally, run: Indices, ad: Indices, least: float) -> Iterator[Changes]:
    """Split each row of running totals at its best hour, then search the hours after that."""
    while run.size:
        before, after = so_far[:, :-1], so_far[:, -1:] - so_far[:, :-1]
        hour = (_fit(before) + _fit(after)).argmax(-1)
        best = np.arange(len(hour)), hour
        before, after = before[best], after[best]
        size = np.log((after.rate() + 1e-9) / (before.rate() + 1e-9)).clip(-1, 1)
        real = refutes(before, after) & (np.abs(size) > least)
        run, ad = run[real], ad[real]
        yield Changes(run, hour[real] + 1, ad, size[real])
        so_far = (so_far[real] - before[real, None]).clamped()


def _fit(counts: Tally) -> Floats:
    """The Poisson log likelihood at the observed rate, less the terms that every split shares."""
    impressions = np.maximum(counts.impressions, counts.clicks)
    return counts.clicks * np.log((counts.clicks + 1e-9) / (impressions + 1e-9))

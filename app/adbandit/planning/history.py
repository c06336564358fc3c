"""What four weeks of hourly requests say: which hours were unusual, and what rhythm repeats.

Tables have a row for each hour up to the present one, and a column for each slot.
"""

import numpy as np

from adbandit.catalog.week import HOURS as WEEK_HOURS
from adbandit.inference.tally import Floats, Mask

DAY_HOURS = 24
SPIKE = 4
"""A day's peak is about twice its median hour, so an hour of this multiple is no ordinary one."""
BEYOND_CHANCE = 20
"""Chance alone does not add or take away this many requests in a slot that has only a few."""
LONG_WEEKEND = 3 * DAY_HOURS
QUIETEST = 0.05
"""No hour is forecast at less than this part of the average, so every flight has some traffic."""


def spikes(requests: Floats) -> Mask:
    """Mark the hours far above both their slot's median and the same hour a day or week apart.

    So a peak that repeats is no spike, and a rise is believed once it has lasted for a day.
    """
    busy_hours = np.count_nonzero(requests, axis=0)
    middle = len(requests) - 1 - busy_hours // 2
    median = np.take_along_axis(np.sort(requests, axis=0), middle[None], axis=0)
    usual = np.maximum(
        median, np.maximum(_apart(requests, DAY_HOURS), _apart(requests, WEEK_HOURS))
    )
    # One or two busy hours do not say what is usual.
    spiked: Mask = (requests > SPIKE * usual + BEYOND_CHANCE) & (busy_hours > 2)
    return spiked


def silences(requests: Floats) -> Mask:
    """Mark the hours before a slot's first request, and those of an outage that is over.

    An outage is a day or more without a request, where many were due. A gap as short as a weekend
    is one only if the same hour had requests a week apart. A silence that still lasts is not
    marked, so the forecast for a slot that has been taken down fades.
    """
    count, hours = len(requests), np.arange(len(requests))[:, None]
    last = np.maximum.accumulate(np.where(requests > 0, hours, -1))
    following = np.minimum.accumulate(np.where(requests > 0, hours, count)[::-1])[::-1]
    gap, total = following - last - 1, requests.sum(0)
    due = gap * total / np.maximum(count - following[0], 1)
    is_no_weekend = (gap > LONG_WEEKEND) | (_apart(requests, WEEK_HOURS) > 0)
    outage = (gap >= DAY_HOURS) & (due >= BEYOND_CHANCE) & is_no_weekend & (following < count)
    # A slot with only a few requests may have been there all along, as far back as the site.
    silent: Mask = outage | np.where(
        total >= BEYOND_CHANCE, last < 0, (last < 0).all(1, keepdims=True)
    )
    return silent


def learn_rhythm(requests: Floats, weekday: int, hour: int) -> Floats:
    """Give each hour of the week its multiple of the average, from a whole site's requests.

    `weekday` and `hour` are the local ones of the last entry. Only whole days without a spike or
    a silence count. The daily rhythm needs two of them, and the weekly one about two weeks.
    """
    table = requests[:, None]
    unusual = (spikes(table) | silences(table))[:, 0]
    midnight = len(requests) - 1 - hour
    days = requests[midnight % DAY_HOURS : midnight].reshape(-1, DAY_HOURS)
    is_usual = ~unusual[midnight % DAY_HOURS : midnight].reshape(-1, DAY_HOURS).any(1)
    weekdays = (weekday + np.arange(-len(days), 0)) % 7
    by_weekday = [days[is_usual & (weekdays == each)].sum(1)[::-1] for each in range(7)]
    # Two weeks of history have only twelve or thirteen whole days, so some stand in twice.
    weeks = (int(is_usual.sum()) + 2) // 7 if all(map(len, by_weekday)) else 0
    weekly = _repeating(np.array([np.resize(each, weeks) for each in by_weekday]).T)
    rhythm = np.outer(weekly, _repeating(days[is_usual & days.any(1)])).ravel()
    return rhythm / float(rhythm.mean())


def _apart(requests: Floats, hours: int) -> Floats:
    """Give the larger of the counts so many hours before and after each hour."""
    padded = np.pad(requests, [(hours, hours), (0, 0)])
    return np.maximum(padded[: -2 * hours], padded[2 * hours :])


def _repeating(periods: Floats) -> Floats:
    """Give the shape that the rows share, shrunk towards flat as far as they differ.

    shape = 1 + (mean shape - 1) x (1 - variance of that mean / variance along it)
    """
    count, length = periods.shape
    if count < 2:
        return np.ones(length)
    shapes = (periods + 1e-9) / (periods.mean(1, keepdims=True) + 1e-9)
    swing, noise = shapes.mean(0) - 1, shapes.var(0, ddof=1).mean() / count
    believed = max(1 - noise / (swing.var() + 1e-9), 0)
    shape: Floats = np.maximum(1 + believed * swing, QUIETEST)
    return shape

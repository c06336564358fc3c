"""A slot's daily rhythm: the swing in click rate that all its ads share."""

import numpy as np

from adbandit.inference.tally import Floats, Tally

DAY = 24


def daily_rhythm(hourly: Tally, arrived: Floats) -> Floats:
    """For each hour, how its time of day multiplies click rates.

    Each hour is compared with the same ads' rates over its own day, so that neither a change of
    ad nor a trend looks like rhythm. Only a swing that repeats from day to day is believed.
    """
    *runs, hours, ads = hourly.clicks.shape
    if hours <= DAY:
        return np.ones((*runs, hours))
    days = -(-hours // DAY)
    padding = days * DAY - hours
    expected, surplus = np.zeros((2, *runs, days * DAY))
    for end in range(hours, 0, -DAY):
        day = slice(max(end - DAY, 0), end)
        counts = hourly[..., day, :]
        rates = counts.summed(arrived[..., day]).rate()
        expected[..., padding:][..., day] = np.matvec(counts.impressions, rates) * arrived[..., day]
    surplus[..., padding:] = hourly.clicks @ np.ones(ads) - expected[..., padding:]
    expected, surplus = expected.reshape(*runs, days, DAY), surplus.reshape(*runs, days, DAY)

    variance = np.maximum(_across_days(surplus), 0) / (_across_days(expected) + 1)
    swing = variance * surplus.sum(-2) / (variance * expected.sum(-2) + 1)
    return np.tile(np.maximum(1 + swing, 0.05), days)[..., padding:]


def _across_days(values: Floats) -> Floats:
    """The sum of the products of every two values at the same hour of different days."""
    products: Floats = (values.sum(-2) ** 2 - (values**2).sum(-2)).sum(-1, keepdims=True)
    return products

"""Evidence for policies, made from plain counts."""

import numpy as np

from adbandit.inference.counts import Counts
from adbandit.policies import DELAY_BUCKETS, SlotRecord, Tally, gather
from adbandit.reporting.statistics import as_seen_by, summarise


def tally(*counts):
    """Each of `counts` is one ad's impressions and clicks."""
    return Tally(*np.array(counts, dtype=float).reshape(-1, 2).T)


def record(total, imported=None):
    return SlotRecord(total, imported or Tally.zeros(total.clicks.shape), np.zeros(DELAY_BUCKETS))


def evidence(*counts):
    return gather(record(tally(*counts)), None, now=0)


def summary(evidence, policy=None):
    """Summarise the evidence of a slot without segments."""
    return (policy and as_seen_by(policy, evidence)) or summarise(evidence[None], np.ones(1))


def counted(hourly, delays=None, imported=None):
    """Review (hours, ads) counts at the end of their last hour. Give them, and that time."""
    hours, ads = hourly.clicks.shape
    counts, now = Counts((1, ads)), hours * 3600 - 1
    for hour in range(hours):
        counts.add_impressions(hourly.impressions[hour, None], hour * 3600)
        counts.add_events(
            np.arange(ads), hourly.clicks[hour], np.full(ads, hour * 3600), np.zeros(ads)
        )
    counts.delays[0] = 0 if delays is None else delays
    counts.imported = imported[None] if imported else counts.imported
    counts.renew_review(now)
    return counts, now


def reviewed(impressions, rates, delays=None, imported=None, seed=3):
    """Give the evidence at the end of the hours that the (hours, ads) arrays describe."""
    impressions = np.broadcast_to(impressions, rates.shape).astype(int)
    clicks = np.random.default_rng(seed).binomial(impressions, rates)
    counts, now = counted(Tally(1.0 * impressions, 1.0 * clicks), delays, imported)
    return gather(counts.record, counts.review, now)[0]


def steady(hours, *rates):
    return np.tile(rates, (hours, 1))

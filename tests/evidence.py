"""Evidence for policies, made from plain counts."""

import numpy as np

from adbandit.policies import DELAY_BUCKETS, SlotRecord, Tally, gather


def tally(*counts):
    """Each of `counts` is one ad's impressions and clicks."""
    return Tally(*np.array(counts, dtype=float).reshape(-1, 2).T)


def record(total, imported=None):
    return SlotRecord(total, imported or Tally.zeros(total.clicks.shape), np.zeros(DELAY_BUCKETS))


def evidence(*counts):
    return gather(record(tally(*counts)), None, now=0)

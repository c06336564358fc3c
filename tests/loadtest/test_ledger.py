from collections import Counter

import pytest

from adbandit_loadtest.audience import Ad
from adbandit_loadtest.latency import Latencies
from adbandit_loadtest.ledger import Account, differences

A, B = (Ad("acme", "a"), "clicks"), (Ad("acme", "b"), "clicks")


@pytest.mark.parametrize(
    ("counted", "in_doubt", "found"),
    [
        ({A: 5}, 0, []),
        ({A: 5, B: 2}, 2, []),
        ({A: 8}, 2, ["3 more clicks were counted than acknowledged, with 2 in doubt"]),
        ({A: 4}, 2, ["1 acknowledged clicks of acme/a are missing"]),
        ({A: 4, B: 1}, 1, ["1 acknowledged clicks of acme/a are missing"]),
    ],
)
def test_doubt_excuses_extra_counts_and_never_missing_ones(counted, in_doubt, found):
    account = Account(Counter({A: 5}), Counter(clicks=in_doubt))
    assert list(differences(account, Counter(counted))) == found


def test_percentiles_are_right_to_one_percent():
    latencies = Latencies()
    for milliseconds in range(1, 1001):
        latencies.add(milliseconds / 1000)
    assert [latencies.milliseconds(p) for p in (50, 99)] == pytest.approx([500, 990], rel=0.01)

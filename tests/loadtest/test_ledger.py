from collections import Counter

import pytest

from adbandit_loadtest.audience import Ad
from adbandit_loadtest.ledger import Account, Latencies, differences
from adbandit_loadtest.site import billing_faults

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


@pytest.mark.parametrize(
    ("terms", "spend", "found"),
    [
        ({"cpm": 7, "max_impressions": 100}, 0.7, []),
        ({"cpc": 0.4, "budget": 1}, 1, []),
        ({"max_impressions": 99}, 0, ["100 impressions on a cap of 99"]),
        ({"cpc": 0.4, "budget": 1}, 1.2, ["1.2 spent of a budget of 1"]),
        ({"cpc": 0.4}, 0.8, ["0.8 was charged where 1.2 is owed"]),
    ],
)
def test_a_passed_limit_and_a_wrong_bill_are_faults(terms, spend, found):
    assert list(billing_faults(terms, {"impressions": 100, "clicks": 3, "spend": spend})) == found

"""What holds for all seven policies."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adbandit.policies import POLICIES, Tally, gather, parse_policy
from tests.evidence import evidence, record, tally

pytestmark = pytest.mark.parametrize("policy", [kind() for kind in POLICIES.values()], ids=str)

IMPRESSIONS = st.sampled_from([0, 1, 2, 30, 1000, 10**6, 10**12])
RATES = st.sampled_from([0, 0.0002, 0.01, 0.011, 0.5, 1])
PRICES = st.sampled_from([(1, 0), (400_000, 0), (0, 5000), (0, 1), (10**12, 0)])
ADS = st.lists(st.tuples(IMPRESSIONS, RATES, st.booleans(), PRICES), min_size=1, max_size=8)


@settings(max_examples=150)
@given(ads=ADS, priced=st.booleans())
def test_shares_are_probabilities_over_the_live_ads(policy, ads, priced):
    impressions, rates, live, prices = map(np.array, zip(*ads, strict=True))
    counts = evidence(*zip(impressions, np.floor(impressions * rates), strict=True))

    with np.errstate(divide="raise", invalid="raise", over="raise"):
        shares = policy.probabilities(counts.among(live, *(prices.T if priced else ())))

    assert (shares >= 0).all()
    assert (shares[~live] == 0).all()
    assert shares.sum() == pytest.approx(1 if live.any() else 0)


def test_identical_ads_share_equally(policy):
    assert policy.probabilities(evidence(*[(500, 10)] * 3)) == pytest.approx([1 / 3] * 3)


def test_the_currency_does_not_change_the_shares(policy):
    counts, live = evidence((900, 20), (1000, 15), (50, 0)), np.ones(3, dtype=bool)
    per_click, per_impression = np.array([0.4, 0.5, 0]), np.array([0, 0, 0.008])
    in_dollars = policy.probabilities(counts.among(live, per_click, per_impression))
    in_yen = policy.probabilities(counts.among(live, 150 * per_click, 150 * per_impression))
    assert in_yen == pytest.approx(in_dollars)


def test_runs_side_by_side_get_the_shares_that_they_get_alone(policy):
    runs = [[(100, 3), (200, 3)], [(0, 0), (5000, 400)]]
    both = Tally(*np.array(runs, dtype=float).transpose(2, 0, 1))
    alone = np.array([policy.probabilities(evidence(*run)) for run in runs])
    assert policy.probabilities(gather(record(both), None, 0)) == pytest.approx(alone)


@pytest.mark.parametrize("ads", [3, 40])
def test_the_simulators_draws_follow_the_services_probabilities(policy, ads):
    counts = tally((400, 12), (300, 6), *[(60, 0)] * (ads - 2))
    runs = Tally(np.tile(counts.impressions, (400, 1)), np.tile(counts.clicks, (400, 1)))

    drawn = policy.allot(gather(record(runs), None, 0), 100, np.random.default_rng(1))

    assert (drawn.sum(-1) == 100).all()
    expected = policy.probabilities(gather(record(counts), None, 0))
    assert drawn.mean(0) / 100 == pytest.approx(expected, abs=0.015)


def test_the_short_form_reads_back(policy):
    assert parse_policy(str(policy)) == policy

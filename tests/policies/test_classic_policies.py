from dataclasses import replace
from math import exp, log, sqrt

import numpy as np
import pytest
from scipy import integrate, stats

from adbandit.errors import UserError
from adbandit.policies import ClassicThompson, EpsilonGreedy, Gradient, Softmax, Ucb, parse_policy
from tests.evidence import evidence, tally

BOTH = np.ones(2, dtype=bool)


def test_classic_thompson_serves_the_chance_of_being_best():
    shares = ClassicThompson().probabilities(evidence((100, 3), (200, 3)))
    assert shares[0] == pytest.approx(0.8276, abs=0.0005)


@pytest.mark.parametrize(
    "counts",
    [[(0, 0), (10, 1), (40, 9)], [(10**6, 10_000), (3, 0), (2000, 25)], [(5, 5), (9, 8), (1, 0)]],
)
def test_the_integration_agrees_with_quadrature(counts):
    rates = [stats.beta(1 + clicks, 1 + shown - clicks) for shown, clicks in counts]

    def beats_the_others(quantile):
        return np.prod([other.cdf(rates[0].ppf(quantile)) for other in rates[1:]])

    expected, _ = integrate.quad(beats_the_others, 0, 1, epsabs=1e-5)
    assert ClassicThompson().probabilities(evidence(*counts))[0] == pytest.approx(
        expected, abs=0.002
    )


def test_a_price_per_click_competes_with_a_price_per_impression():
    priced = evidence((1000, 10), (0, 0)).among(BOTH, np.array([0.5, 0]), np.array([0, 0.006]))
    expected = stats.beta(11, 991).sf(0.006 / 0.5)
    assert ClassicThompson().probabilities(priced)[0] == pytest.approx(expected, abs=0.002)


def test_epsilon_greedy_gives_every_ad_its_part_of_epsilon():
    shares = EpsilonGreedy().probabilities(evidence((100, 1), (100, 9), (100, 2), (100, 0)))
    assert shares == pytest.approx([0.025, 0.925, 0.025, 0.025])


def test_an_unseen_ad_counts_as_perfect():
    counts = evidence((100, 90), (0, 0))
    for policy in (EpsilonGreedy(epsilon=0), Softmax(), Ucb()):
        assert policy.probabilities(counts) == pytest.approx([0, 1], abs=1e-9)


def test_ucb_turns_to_the_less_known_ad_where_the_bounds_cross():
    crossing = (0.05 - 0.03) / (sqrt(log(1000) / 100) - sqrt(log(1000) / 900))
    counts = evidence((900, 45), (100, 3))
    assert Ucb(c=crossing * 0.99).probabilities(counts).tolist() == [1, 0]
    assert Ucb(c=crossing * 1.01).probabilities(counts).tolist() == [0, 1]


def test_softmax_multiplies_the_traffic_by_e_for_each_temperature_of_lead():
    ahead, behind = Softmax().probabilities(evidence((1000, 16), (1000, 10)))
    assert ahead / behind == pytest.approx(exp(2))


def test_extreme_parameters_give_finite_shares():
    counts = evidence((10**12, 10**10), (10**12, 10**10 + 10**6))
    assert Softmax(temperature=1e-9).probabilities(counts).tolist() == [0, 1]
    state = np.array([1e6, -1e6]), counts.lifetime.impressions, counts.lifetime.clicks
    assert Gradient().probabilities(replace(counts, state=state)).tolist() == [1, 0]


def test_the_gradient_step_follows_its_rule():
    before, after = tally((6, 1), (4, 1)), tally((7, 2), (4, 1))
    moved = Gradient().updated(np.zeros(2), before, after, BOTH)
    assert moved == pytest.approx(0.06 * (1 - 0.2) * np.array([0.5, -0.5]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("greedy", "unknown policy 'greedy'"),
        ("ucb:k=1", "unknown parameter 'k'; ucb takes c"),
        ("ucb:0.3", "key=value"),
        ("ucb:c=1,c=2", "given twice"),
        ("ucb:c=nan", "c: must be a number"),
        ("epsilon-greedy:epsilon=2", "epsilon: must be 1 or less"),
    ],
)
def test_a_wrong_policy_is_explained(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_policy(text)

"""Days that swing are not taken for differences between ads."""

import numpy as np
import pytest

from adbandit.evaluation.scenarios import Setting, daily_swings, generate
from adbandit.evaluation.schedule import Schedule
from adbandit.inference.days import FIRST_DAY, fit_days, learn_swings
from adbandit.policies import Tally
from benchmarks.calibration import measure
from benchmarks.suite import Case
from tests.evidence import reviewed, steady, summary


def daily(impressions, rates, rng):
    """Give (runs, days, ads) counts as periods."""
    impressions = np.pad(
        np.broadcast_to(impressions, rates.shape), [(0, 0), (FIRST_DAY, 0), (0, 0)]
    )
    rates = np.pad(rates, [(0, 0), (FIRST_DAY, 0), (0, 0)])
    return Tally(1.0 * impressions, 1.0 * rng.binomial(impressions, rates))


@pytest.mark.parametrize(("swing", "wobble"), [(0, 0), (0.3, 0), (0.15, 0.15)])
def test_it_learns_how_far_days_swing_and_ads_wobble(swing, wobble):
    rng = np.random.default_rng(1)
    days = np.array([daily_swings(rng, 28, swing) for _ in range(30)])
    rates = 0.004 * days[..., None] * rng.lognormal(0, wobble, (30, 28, 5))
    learned = np.sqrt(learn_swings(daily(50_000, rates, rng))).mean(1)
    assert learned == pytest.approx([swing, wobble], abs=0.035)


def test_days_on_which_the_leader_ran_alone_say_nothing_of_its_rival():
    impressions, rates = np.zeros((1, 28, 2), int), np.full((1, 28, 2), 0.004)
    impressions[0, 0], impressions[0, 1:, 0], rates[0, 0] = 25_000, 50_000, 0.002
    rng = np.random.default_rng(2)
    rates[0, 1:] *= daily_swings(rng, 27, 0.4)[:, None]
    counts = daily(impressions, rates, rng)

    evidence = fit_days(counts, learn_swings(counts)).evidence(counts)[0]

    raw, first_day = counts.summed()[0].rate(), counts[0, FIRST_DAY].rate()
    assert raw[0] / raw[1] > 1.6
    assert np.divide(*evidence.rate()) == pytest.approx(np.divide(*first_day), rel=0.2)
    # The two are compared no more precisely than by the 50 clicks that each had side by side.
    assert (1 / evidence.clicks).sum() > 0.7 * (1 / counts.clicks[0, FIRST_DAY]).sum()


def test_a_run_of_good_days_makes_no_winner():
    impressions = np.tile([1980, 20], (28 * 24, 1))
    impressions[:48] = 1000
    for seed in range(10):
        days = daily_swings(np.random.default_rng(seed), 28, 0.35)
        rates = steady(28 * 24, 0.004, 0.004) * days.repeat(24)[:, None]
        counts = reviewed(impressions, rates, seed=seed)
        assert summary(counts).chance_to_be_best(counts.live).max() < 0.95


def test_identical_ads_seldom_have_a_winner_or_a_gain():
    schedule = Schedule(1_400_000, days=28)
    worlds = generate("twins", Setting(schedule, np.random.default_rng(5)), 40)
    _, _, _, ever_a_winner, _, _, a_gain, *_ = measure(Case("twins", worlds, schedule))
    assert max(int(each.rstrip("%")) for each in (ever_a_winner, a_gain)) <= 10

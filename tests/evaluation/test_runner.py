import numpy as np
import pytest

from adbandit.evaluation import runner
from adbandit.evaluation.clicks import InFlight
from adbandit.evaluation.runner import simulate
from adbandit.evaluation.scenarios import SCENARIOS, Setting, generate
from adbandit.evaluation.schedule import Schedule
from adbandit.importers.worlds import RateChange, World
from adbandit.policies import ClassicThompson, EpsilonGreedy, Random, Thompson


def world(*changes):
    return World("test", [RateChange(*change) for change in changes])


def test_regret_is_measured_against_the_best_live_ad():
    """Each half costs even rotation 5,000 steps at a mean gap: 0.1, then 0.05."""
    changing = world((0, "a", 0.3), (0, "b", 0.1), (5000, "a", None), (5000, "c", 0.2))
    outcome = simulate(Random(), [changing] * 50, Schedule(10_000, batch=300), seed=1)
    assert outcome.final_regret.mean() == pytest.approx(750, rel=0.01)
    assert outcome.even_clicks[:, -1] == pytest.approx(1750)
    assert outcome.mean_reward[:, -1].mean() == pytest.approx(0.175, rel=0.02)


def test_runs_keep_their_order_when_they_are_played_in_groups(monkeypatch):
    monkeypatch.setattr(runner, "ADS_AT_ONCE", 4)
    worlds = [
        world(*((0, str(ad), rate) for ad in range(ads))) for ads, rate in [(3, 1), (1, 0), (2, 1)]
    ]
    assert simulate(Random(), worlds, Schedule(10), 1).clicks[:, -1].tolist() == [10, 0, 10]


def test_a_seed_fixes_the_outcome():
    worlds = [world((0, "a", 0.1), (0, "b", 0.2))] * 3

    def clicks(seed):
        return simulate(Thompson(), worlds, Schedule(500, batch=25), seed).clicks.tolist()

    assert clicks(1) == clicks(1) != clicks(2)


def test_a_policy_learns_nothing_within_a_batch():
    worlds = [world((0, "a", 1), (0, "b", 0))] * 20
    outcome = simulate(EpsilonGreedy(epsilon=0), worlds, Schedule(1000, batch=400), 1)
    assert outcome.final_regret.mean() == pytest.approx(200, rel=0.05)


def test_every_delayed_click_arrives_once_after_the_mean_delay():
    in_flight = InFlight(300, np.random.default_rng(1))
    arrivals = [
        in_flight.deliver(np.array([[20 * (step < 5000)]]), step, step + 10)
        for step in range(0, 12_000, 10)
    ]
    assert sum(clicks.count.sum() for clicks in arrivals) == 10_000
    assert sum(clicks.count @ clicks.delay for clicks in arrivals) / 10_000 == pytest.approx(
        300, rel=0.04
    )


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_scenario_can_be_played_for_longer_than_the_hourly_counts_are_kept(scenario):
    schedule = Schedule(3000, days=70, delay=30, batch=150)
    worlds = generate(scenario, Setting(schedule, np.random.default_rng(1), ads=3), count=2)
    outcome = simulate(Thompson(), worlds, schedule, 1)
    assert outcome.steps[-1] == 3000
    assert (np.diff(outcome.regret) >= 0).all()
    assert (outcome.clicks[:, -1] > 0).all()


@pytest.mark.parametrize(
    ("scenario", "steps", "delay", "most"),
    [("needle", 100_000, 0, 0.6), ("drop", 10**6, 0, 0.4), ("churn", 10**6, 10_000, 0.9)],
)
def test_the_default_loses_fewer_clicks_than_classic_thompson(scenario, steps, delay, most):
    schedule = Schedule(steps, delay=delay, batch=steps // 250)
    worlds = generate(scenario, Setting(schedule, np.random.default_rng(1)), count=24)
    default, classic = (
        simulate(policy, worlds, schedule, 1).final_regret.mean()
        for policy in (Thompson(), ClassicThompson())
    )
    assert default < most * classic

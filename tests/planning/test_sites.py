"""Whole sites, played through the planner and the decider."""

import numpy as np
import pytest

from adbandit.evaluation.optimum import Yardsticks, captured, day_and_night, fairness, pages_of
from adbandit.evaluation.site_runner import Conditions, simulate_site
from adbandit.evaluation.site_scenarios import Shape, generate_sites
from adbandit.importers.sites import SiteWorld
from adbandit.policies import Random, Thompson, Ucb

QUICK = Conditions(plans=50)


def two_slots(**campaigns):
    """10,000 requests a slot. Every ad is clicked at 5%."""
    deals = {
        name: {"ads": ["a"], "slots": ["top", "side"], **terms} for name, terms in campaigns.items()
    }
    return SiteWorld(
        requests=20_000,
        days=10.0,
        traffic={"top": {"all": 0.5}, "side": {"all": 0.5}},
        campaigns=deals,
        rates={f"{name}/a": {"top": {"all": 0.05}, "side": {"all": 0.05}} for name in deals},
    )


def paced(goal, **terms):
    return {"pacing": "even", "cpm": 5, "max_impressions": goal, "starts": 0, "ends": 10, **terms}


def impressions(world, policy, conditions=QUICK):
    result = simulate_site(world, policy, 1, conditions).result
    return {name: totals.impressions for name, totals in result.items()}


@pytest.mark.parametrize("policy", [Thompson(), Random(), Ucb()], ids=str)
def test_a_broad_deal_moves_aside_for_a_narrow_one_under_every_policy(policy):
    world = two_slots(
        broad=paced(10_000), narrow=paced(9000, slots=["top"]), house={"priority": -1}
    )
    assert impressions(world, policy) == {"broad": 10_000, "narrow": 9000, "house": 1000}


def test_a_shortfall_is_shared_in_proportion_and_falls_on_the_lower_priority():
    world = two_slots(urgent=paced(5000, priority=1), large=paced(20_000), small=paced(10_000))
    expected = {"urgent": 5000, "large": 10_000, "small": 5000}
    assert impressions(world, Thompson()) == pytest.approx(expected, rel=0.04)


def test_a_goal_is_paced_with_nothing_else_in_its_slots():
    run = simulate_site(two_slots(lone=paced(2000)), Thompson(), 1, QUICK)
    assert (run.result["lone"].impressions, run.off_pace < 0.05) == (2000, True)


def test_pages_keep_each_slots_traffic():
    [world] = generate_sites("sponsors", 1, seed=3)
    asked = dict.fromkeys(world.parts(), 0.0)
    for (slots, segment), part in pages_of(world, 3).items():
        for slot in slots:
            asked[slot, segment] += part / 3
    assert asked == pytest.approx(world.parts())


@pytest.mark.parametrize(
    ("kind", "conditions"),
    [
        ("overlap", Conditions(day_and_night, click_delay=3600, plans=56)),
        ("mixed", Conditions(page_size=3, plans=40)),
    ],
)
def test_a_sold_site_captures_most_of_the_gain_and_keeps_its_promises(kind, conditions):
    [world] = generate_sites(kind, 1, seed=3, shape=Shape(segments=3, rate=0.02))
    yardsticks, run = (
        Yardsticks.of(world, conditions.profile, conditions.page_size),
        simulate_site(world, Thompson(), 1, conditions),
    )
    assert captured([run.result], [yardsticks]) > 0.7
    assert fairness(run.result, yardsticks) > 0.85
    assert run.off_pace < 0.05
    for name, campaign in world.booked(0.0 + 1e9).items():
        totals = run.result[name]
        done = np.nanmax(
            [
                totals.impressions / (campaign.max_impressions or np.nan),
                totals.spend / (campaign.budget or np.inf),
            ]
        )
        assert campaign.pacing == "asap" or 0.99 <= done <= 1 + 1e-9, name

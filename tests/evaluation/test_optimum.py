"""Rotation and the best allocation, on sites small enough to solve by hand."""

import numpy as np
import pytest

from adbandit.errors import UserError
from adbandit.evaluation.optimum import (
    Totals,
    Yardsticks,
    captured,
    day_and_night,
    fairness,
    falling,
)
from adbandit.evaluation.site_scenarios import SITE_SCENARIOS, Shape, generate_sites
from adbandit.importers.sites import SiteWorld


def site(**campaigns):
    """Two equal slots and 1,000 requests. A campaign is its terms and its rate in each slot."""
    return SiteWorld(
        requests=1000,
        days=10,
        traffic={"top": {"all": 0.5}, "side": {"all": 0.5}},
        campaigns={
            name: {"ads": ["a"], "slots": list(rates), **terms}
            for name, (terms, rates) in campaigns.items()
        },
        rates={
            f"{name}/a": {slot: {"all": rate} for slot, rate in rates.items()}
            for name, (_, rates) in campaigns.items()
        },
    )


def deal(goal, **terms):
    return {"cpm": 10, "max_impressions": goal, "pacing": "even", "ends": 10, **terms}


HOUSE = ({"priority": -1}, {"top": 0.01, "side": 0.01})


def test_deals_swap_to_the_slots_that_suit_them():
    world = site(x=(deal(500), {"top": 0.3, "side": 0.1}), y=(deal(500), {"top": 0.1, "side": 0.3}))
    yardsticks = Yardsticks.of(world)
    assert yardsticks.rotation["x"] == pytest.approx((500, 100, 5), rel=1e-3)
    assert yardsticks.best["x"] == pytest.approx((500, 150, 5), rel=1e-3)
    halfway = {name: Totals(500, 125, 5) for name in "xy"}
    assert captured([halfway], [yardsticks]) == pytest.approx(0.5, abs=0.01)
    assert fairness(halfway, yardsticks) == pytest.approx(1.25, rel=1e-3)


def test_no_sponsor_is_left_with_the_bad_slot():
    world = site(x=(deal(500), {"top": 0.5, "side": 0.1}), y=(deal(500), {"top": 0.2, "side": 0.1}))
    yardsticks = Yardsticks.of(world)
    assert fairness(yardsticks.best, yardsticks) == pytest.approx(1, abs=1e-3)
    assert captured([yardsticks.best], [yardsticks]) is None


def test_a_wide_deal_makes_room_for_a_narrow_one():
    world = site(
        wide=(deal(450), {"top": 0.1, "side": 0.1}), narrow=(deal(450), {"top": 0.1}), house=HOUSE
    )
    yardsticks = Yardsticks.of(world)
    for result in (yardsticks.rotation, yardsticks.best):
        shown = [totals.impressions for totals in result.values()]
        assert shown == pytest.approx([450, 450, 100], rel=1e-3)


def test_a_shortfall_is_shared_in_proportion():
    world = site(x=(deal(600), {"top": 0.3}), y=(deal(400), {"top": 0.1}))
    best = Yardsticks.of(world).best
    assert [best[name].impressions for name in "xy"] == pytest.approx([300, 200], rel=1e-3)


def test_a_budget_is_spent_where_it_displaces_the_least():
    buyer = {"cpc": 1, "budget": 30, "pacing": "even", "ends": 10}
    world = site(
        buyer=(buyer, {"top": 0.2, "side": 0.1}), network=({"cpm": 10}, {"top": 0, "side": 0})
    )
    yardsticks = Yardsticks.of(world)
    assert yardsticks.measure == "revenue"
    assert yardsticks.score(yardsticks.rotation) == pytest.approx(30 + 8, rel=1e-3)
    assert yardsticks.score(yardsticks.best) == pytest.approx(30 + 8.5, rel=1e-3)


def test_a_flight_has_only_the_traffic_of_its_days():
    world = site(late=(deal(450, starts=5), {"top": 0.1, "side": 0.1}), house=HOUSE)
    assert Yardsticks.of(world, day_and_night).best["late"].impressions == pytest.approx(450, 1e-3)
    assert Yardsticks.of(world, falling(5)).best["late"].impressions == pytest.approx(400, 1e-3)


def test_terms_that_are_not_solved_are_refused():
    with pytest.raises(UserError, match="campaign 'x' has share"):
        Yardsticks.of(site(x=({"share": 0.5}, {"top": 0.1})))


@pytest.mark.parametrize("kind", SITE_SCENARIOS)
@pytest.mark.parametrize("shape", [Shape(), Shape(30, 2, 7, 50_000, days=3, rate=0.05, reach=9)])
def test_every_generated_goal_can_be_delivered(kind, shape):
    for world in generate_sites(kind, 2, shape=shape):
        yardsticks = Yardsticks.of(world)
        assert yardsticks.score(yardsticks.best) > yardsticks.score(yardsticks.rotation)
        for name, campaign in world.booked(start=1e9).items():
            impressions, _, spend = yardsticks.best[name]
            assert impressions == pytest.approx(campaign.max_impressions or impressions, rel=1e-3)
            assert spend == pytest.approx(campaign.budget or spend, rel=1e-2)


def test_generated_worlds_follow_the_seed_and_the_rate():
    shape = Shape(campaigns=3, rate=0.02)
    worlds = generate_sites("promos", 100, 1, shape)
    assert worlds[:1] == generate_sites("promos", 1, 1, shape) != generate_sites("promos", 1, 2)
    rates = [world.rates["promo0/a"][slot]["news"] for world in worlds for slot in world.traffic]
    assert np.mean(rates) == pytest.approx(0.02, rel=0.2)

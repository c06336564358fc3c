"""What is free for a draft, and whether the plan then delivers it."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.request import AdRequest
from adbandit.evaluation.site_runner import START, UTC, Conditions, SimulatedSite
from adbandit.importers.sites import SiteWorld
from adbandit.planning.audience import Sampler
from adbandit.planning.outlook import CAUTION
from adbandit.planning.plan import Plan, SlotPlan
from adbandit.policies import parse_policy
from adbandit.reporting.availability import Market
from tests.sites import ad

GOLF, WEEKEND = {"keywords": ["golf"]}, {"weekdays": ["sat", "sun"]}
NOW = datetime(2026, 2, 1, tzinfo=UTC).timestamp()


def campaign(goal=None, **fields):
    paced = {"pacing": "even", "max_impressions": goal} if goal else {}
    return Campaign(
        **{"ads": [ad("a")], "starts": "2026-03-02", "ends": "2026-03-29"} | paced | fields
    )


def market(page=("default",), **campaigns):
    """In each slot 1,000 requests a day that can be relied on, a quarter of them about golf."""
    campaigns["house"] = campaign(slots=page, priority=-1)
    catalog, sampler = plan_changes(Catalog(), campaigns, {}, NOW, UTC), Sampler()
    for words, weight in (["golf", "sport"], 1), (["news"], 3):
        requests = [AdRequest(slot, keywords=frozenset(words)) for slot in page]
        sampler.note(requests, weight, catalog, NOW)
    slot = replace(SlotPlan.empty(), traffic=[("", "", 1000 / 86_400 / CAUTION)])
    audience = {row: count for (_, row), count in sampler.unsaved.items()}
    return Market(catalog, Plan(dict.fromkeys(page, slot)), audience, {}, UTC, NOW)


@pytest.mark.parametrize(
    ("booked", "draft", "matching", "available"),
    [
        (campaign(14_000), {}, 28_000, 14_000),
        (campaign(14_000), {"targeting": GOLF}, 7000, 7000),
        (campaign(24_000), {"targeting": GOLF}, 7000, 4000),
        (campaign(40_000), {"targeting": GOLF}, 7000, 0),
        (
            campaign(5000, targeting=GOLF),
            {"targeting": {"keywords": ["golf", "sport"]}},
            7000,
            2000,
        ),
        (campaign(23_000), {"targeting": WEEKEND}, 8000, 5000),
        (campaign(6000, targeting=WEEKEND), {"starts": "2026-03-23"}, 7000, 7000),
        (campaign(5000, ends="2026-03-08"), {}, 28_000, 23_000),
        (campaign(budget=70, cpm=5, pacing="even"), {}, 28_000, 14_000),
        (campaign(share=0.25, targeting=GOLF), {}, 28_000, 26_250),
        (campaign(share=0.5, max_impressions=1000), {}, 28_000, 27_000),
        (campaign(priority=1, targeting=GOLF), {}, 28_000, 21_000),
        (campaign(priority=1, max_daily_impressions=100), {}, 28_000, 25_200),
        (campaign(14_000, priority=-1), {"priority": 5}, 28_000, 14_000),
    ],
)
def test_what_a_rival_leaves(booked, draft, matching, available):
    answer = market(rival=booked).forecast(campaign(**draft))
    assert answer["matching"] == matching
    assert answer["available"] == pytest.approx(available, abs=0.015 * matching)
    assert answer["contending"] == ["rival"]


@pytest.mark.parametrize("terms", [{"share": 0.25}, {"priority": 1, "targeting": GOLF}])
def test_a_rival_without_an_end_beside_a_paced_deal(terms):
    site = market(rival=campaign(ends=None, **terms), deal=campaign(14_000))
    assert site.forecast(campaign())["available"] == pytest.approx(7000, abs=400)
    assert site.inventory(2)["rows"][1]["sold"] >= 13_600


def test_only_a_promise_of_the_same_requests_contends():
    site = market(
        elsewhere=campaign(9000, targeting={"not_keywords": ["golf"]}),
        earlier=campaign(9000, starts="2026-02-01", ends="2026-03-01"),
        paused=campaign(9000, status="paused"),
        unpaced=campaign(cpm=9, max_impressions=9000),
        itself=campaign(5000, targeting=GOLF),
    )
    answer = site.forecast(campaign(targeting=GOLF), replacing="itself")
    assert (answer["available"], answer["contending"]) == (7000, [])


def test_a_campaign_gets_one_of_the_slots_that_share_a_page():
    site, both = market(page=["top", "side"]), {"slots": ["top", "side"]}
    for draft, available in (both, 28_000), (both | {"max_per_page": 2}, 56_000):
        assert site.forecast(campaign(**draft))["available"] == available


def test_inventory_by_month():
    site = market(deal=campaign(7000), sponsor=campaign(share=0.1, ends="2026-04-10"))
    rows = [(row["month"], row["forecast"], row["sold"]) for row in site.inventory(3)["rows"]]
    march = "2026-03", 31_000, pytest.approx(10_000, rel=0.01)
    assert rows == [("2026-02", 28_000, 0), march, ("2026-04", 30_000, 1000)]


def test_deals_that_fit_together_are_delivered_although_one_must_run_ahead():
    """Of 33,600 requests, the last two days' 9,600 are nearly all taken."""
    deals = {
        "broad": (19_000, {}),
        "weekend": (9000, WEEKEND),
        "lunch": (
            1000,
            {"hours": [11, 12, 13], "weekdays": ["mon", "tue", "wed", "thu", "fri", "sat"]},
        ),
        "golf": (3000, GOLF),
    }
    terms = {"ads": ["a"], "pacing": "even", "ends": 7}
    campaigns = {id: terms | {"max_impressions": n, "targeting": t} for id, (n, t) in deals.items()}
    campaigns["house"] = {"ads": ["a"]}
    world = SiteWorld(
        requests=1,
        days=7,
        traffic={"default": {"news": 1}},
        campaigns=campaigns,
        rates={f"{id}/a": {"default": {"news": 0.01}} for id in campaigns},
    )
    site = SimulatedSite(world, parse_policy("thompson"), np.random.default_rng(0), Conditions())
    plain = AdRequest("default", "news")
    pages = {plain: 150, plain._replace(keywords=frozenset(["golf"])): 50}
    for second in range(0, 7 * 86_400, 3600):
        site.replan(START + second, review=False)
        asked = Counter({(("default",), request, ()): n for request, n in pages.items()})
        site.visit(asked, second, second + 3600)
    delivered = {id: site.result()[id].impressions / goal for id, (goal, _) in deals.items()}
    assert delivered == pytest.approx(dict.fromkeys(deals, 1), abs=0.01)

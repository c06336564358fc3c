"""The policies as the live service runs them."""

import json
from collections import Counter

import pytest

from tests.servers import wait_until
from tests.traffic import visitors_of


def test_classic_thompson_serves_an_ad_with_its_chance_of_being_best(site):
    site.put("slots/default", {"policy": {"name": "classic-thompson"}})
    site.book(ads=["a", "b"])
    site.import_history(acme__a=(100, 3), acme__b=(200, 3))

    row, answer = site.rows()["acme/a"], site.select()

    assert row["p_best"] == row["probability"] == pytest.approx(0.8276, abs=0.002)
    expected = 0.8276 if answer["ad_id"] == "a" else 0.1724
    assert answer["probability"] == pytest.approx(expected, abs=0.002)


def test_identical_ads_share_equally_under_a_greedy_policy(site):
    site.put("slots/default", {"policy": "epsilon-greedy:epsilon=0"})
    site.book(ads=["a", "b", "c"])
    assert site.select()["probability"] == pytest.approx(1 / 3)


@pytest.mark.anyio
async def test_a_better_new_ad_takes_the_traffic_from_a_proven_leader(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book("leader")
    site.import_history(leader=(100_000, 2000))
    site.book("new")
    async with visitors_of(site, clock, {"leader/a": 0.02, "new/a": 0.04}) as visitors:
        for _ in range(60):
            served = await visitors.visit(200)
            clock.advance(60)
    assert served["new/a"] > 180


@pytest.mark.anyio
async def test_the_service_leaves_a_leader_that_has_faded(site, clock):
    async def hours_of_traffic(visitors, hours):
        for _ in range(hours):
            served = await visitors.visit(250)
            clock.advance(3600)
        return served

    clock.set("2026-03-01T00:00Z")
    site.book(ads=["leader", "second"])
    async with visitors_of(site, clock, {"acme/leader": 0.2, "acme/second": 0.1}) as visitors:
        assert (await hours_of_traffic(visitors, 96))["acme/leader"] > 225
        visitors.rates["acme/leader"] = 0.04
        assert (await hours_of_traffic(visitors, 24))["acme/second"] > 200

    leader, second = site.rows().values()
    assert leader["ctr"] > second["ctr"], "lifetime counts alone would have kept the leader"
    assert second["p_best"] > 0.9

    # No plan is made from here on, so the last one is all that the worker has to go by.
    site.book("newcomer", priority=-1)
    site.import_history(newcomer=(100, 1))
    assert Counter(site.select()["ad_id"] for _ in range(40))["second"] > 30


@pytest.mark.anyio
async def test_each_segment_finds_its_own_winner(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.put("slots/default", {"segments": ["sports", "travel"]})
    site.book(ads=["sports", "travel"])
    async with visitors_of(site, clock) as visitors:
        for _ in range(20):
            for segment in ("sports", "travel"):
                visitors.rates = {"acme/sports": 0.03, "acme/travel": 0.03, f"acme/{segment}": 0.15}
                await visitors.visit(100, segment=segment)
            clock.advance(60)
    for segment in ("sports", "travel"):
        assert site.rows(segment=segment)[f"acme/{segment}"]["probability"] > 0.9


@pytest.mark.anyio
async def test_workers_share_the_gradient_preferences(open_site, clock):
    clock.set("2026-03-01T00:00Z")
    site = open_site(policy="gradient")
    site.book(ads=["good", "poor"])
    async with visitors_of(site, clock, {"acme/good": 0.5, "acme/poor": 0.05}) as visitors:
        for _ in range(50):
            await visitors.visit(20)
            clock.advance(2)
    newcomer = open_site(policy="gradient")
    assert Counter(newcomer.select()["ad_id"] for _ in range(30))["good"] > 25


@pytest.mark.anyio
async def test_a_page_fills_its_most_clicked_slot_first(site, clock):
    clock.set("2026-03-01T00:00Z")
    slots = ["footer", "top"]
    site.book("house", slots=slots, max_per_page=2)
    async with visitors_of(site, clock, workers=1) as visitors:
        for slot, rate in zip(slots, (0.02, 0.2), strict=True):
            visitors.rates = {"house/a": rate}
            await visitors.visit(1200, slot)
        site.book("best", slots=slots, priority=1)
        await visitors.visit(0)
    server = site.app.server
    wait_until(lambda: server.decider.plan.catalog_version == server.replica.version)
    page = site.page("footer", "nowhere", "top")
    assert [ad and (ad["slot"], ad["campaign_id"]) for ad in page] == [
        ("footer", "house"),
        None,
        ("top", "best"),
    ]
    site.click(page[2]["token"])
    log = site.admin.get("/admin/decisions?format=jsonl").text.splitlines()[-2:]
    assert [(row["slot"], row["clicked"]) for row in map(json.loads, log)] == [
        ("footer", False),
        ("top", True),
    ]

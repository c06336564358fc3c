"""What was promised is delivered, whatever is booked after it. These run on the real service."""

import pytest

from tests.servers import wait_until
from tests.sites import ad
from tests.traffic import visitors_of

pytestmark = pytest.mark.anyio

MARCH = {"pacing": "even", "starts": "2026-03-01", "ends": "2026-03-30"}
STEPS_A_DAY, REQUESTS_A_STEP = 2, 200
"""The month has 12,000 requests."""


@pytest.fixture
async def days(site, clock):
    """Play some days, and then let the worker that takes the bookings catch up with the plan."""
    clock.set("2026-03-01T00:00Z")
    site.book("house", priority=-1)
    async with visitors_of(site, clock, workers=1) as visitors:

        async def play(count, **options):
            for _ in range(count * STEPS_A_DAY):
                await visitors.visit(REQUESTS_A_STEP, **options)
                clock.advance(86_400 / STEPS_A_DAY)
            await visitors.replan()
            version = site.app.server.replica.version
            wait_until(lambda: (plan().made_at, plan().catalog_version) == (clock(), version))

        def plan():
            return site.app.server.decider.plan

        yield play


def at_risk(site):
    return [risk["campaign_id"] for risk in site.get("at-risk")]


@pytest.mark.parametrize("price", [{"vcpm": 5}, {"cpc": 1}, {"cpa": 20}], ids=str)
@pytest.mark.parametrize("days_before_the_deal", [0, 2])
async def test_a_deal_goes_before_a_budget_that_cannot_be_spent(
    site, days, price, days_before_the_deal
):
    site.book("budget", budget=5000, **MARCH | price)
    await days(days_before_the_deal)
    site.book("deal", cpm=5, max_impressions=3000, **MARCH)
    await days(15 - days_before_the_deal)
    stats = site.stats("deal")
    assert stats["impressions"] == pytest.approx(stats["due_impressions"], abs=0.05 * 3000)
    assert at_risk(site) == ["budget"]
    await days(15)
    assert site.counts("deal")[0] == 3000


@pytest.mark.parametrize("mistake", ["booked", "raised", "resumed"])
async def test_a_goal_beyond_what_is_available_takes_nothing_from_a_promise(site, days, mistake):
    site.book("first", cpm=5, max_impressions=1500, **MARCH)
    if mistake == "raised":
        site.book("second", cpm=5, max_impressions=1500, **MARCH)
    if mistake == "resumed":
        site.book("second", cpm=5, max_impressions=10_000, status="paused", **MARCH)
    await days(7)
    site.book("second", cpm=5, max_impressions=10_000 if mistake == "resumed" else 150_000, **MARCH)
    await days(1)
    assert at_risk(site) == ["second"]
    assert site.stats("first")["expected_impressions"] == 1500
    await days(22)
    assert site.counts("first")[0] == 1500
    assert site.counts("second")[0] > 7500


async def test_a_promise_outlives_a_new_title_and_a_raise(site, days, open_site):
    for name in "ab":
        site.book(name, max_impressions=20_000, **MARCH)
    await days(2)
    site.book("a", [ad("a", title="New")], max_impressions=20_000, **MARCH)
    site.book("b", max_impressions=21_000, **MARCH)
    await days(1)
    expected = [site.stats(name)["expected_impressions"] for name in "ab"]
    assert expected == pytest.approx([6000, 6000], rel=0.05)


async def test_a_higher_priority_still_goes_first(site, days):
    site.book("first", max_impressions=6000, **MARCH)
    await days(2)
    site.book("urgent", max_impressions=9000, priority=1, **MARCH)
    await days(1)
    assert (at_risk(site), site.stats("urgent")["expected_impressions"]) == (["first"], 9000)


async def test_like_deals_of_different_widths_are_both_on_pace(site, days):
    await days(2, width=700)
    for width in 600, 640:
        banner = ad("a", size=f"{width}x90", image_url="https://shop.example/a.png")
        site.book(f"w{width}", [banner], max_impressions=3000, **MARCH)
    await days(8, width=700)
    assert at_risk(site) == []
    for stats in map(site.stats, ("w600", "w640")):
        assert stats["impressions"] == pytest.approx(stats["due_impressions"], abs=0.05 * 3000)


async def test_a_deal_booked_to_what_is_available_just_after_a_spike_is_delivered(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book("house", priority=-1)
    async with visitors_of(site, clock, workers=1) as visitors:

        async def hours(count, requests):
            for _ in range(count):
                await visitors.visit(requests)
                clock.advance(3600)

        await hours(47, 30)
        await hours(1, 600)
        await visitors.replan()
        wait_until(lambda: site.app.server.decider.plan.made_at == clock())
        flight = {"starts": "2026-03-03", "ends": "2026-03-05"}
        available = site.admin.post("/admin/forecast", json=flight).json()["available"]
        site.book("deal", pacing="even", max_impressions=available, **flight)
        await hours(72, 30)
    assert site.counts("deal")[0] == available == pytest.approx(0.96 * 72 * 30, rel=0.01)

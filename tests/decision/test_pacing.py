import pytest

from tests.traffic import day_and_night, visitors_of

pytestmark = pytest.mark.anyio


async def test_a_goal_is_met_though_traffic_falls_away_at_the_end(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book(pacing="even", max_impressions=1000, starts="2026-03-01", ends="2026-03-01")
    async with visitors_of(site, clock) as visitors:
        for step in range(240):
            await visitors.visit(42 if step < 220 else 4)
            clock.advance(360)
    assert 990 <= site.stats()["impressions"] <= 1000


@pytest.mark.parametrize(
    ("terms", "measure", "goal"),
    [
        ({"max_impressions": 2000}, "impressions", 2000),
        ({"cpm": 5, "budget": 10}, "spend", 10),
        ({"cpc": 0.5, "budget": 150}, "spend", 150),
    ],
)
async def test_delivery_follows_the_line_beside_a_stronger_rival(site, clock, terms, measure, goal):
    clock.set("2026-03-01T00:00Z")
    site.book(pacing="even", starts="2026-03-01", ends="2026-03-03", **terms)
    site.book("rival", cpc=5)
    steps = 3 * 24 * 2
    async with visitors_of(site, clock, {"acme/a": 0.15, "rival/a": 0.3}) as visitors:
        for step in range(steps):
            await visitors.visit(round(80 * day_and_night(step / 2)))
            clock.advance(1800)
            if step % 3 == 0:
                assert site.stats()[measure] / goal == pytest.approx(step / steps, abs=0.05)
    assert 0.99 * goal <= site.stats()[measure] <= goal

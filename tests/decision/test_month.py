"""A month of overlapping flights, with every kind of limit and both kinds of price."""

import pytest

from tests.traffic import day_and_night, visitors_of

CAMPAIGNS = {
    "sponsor": {"share": 0.2, "cpm": 8, "starts": "2026-03-05", "ends": "2026-03-20"},
    "paced": {"pacing": "even", "cpm": 6, "max_impressions": 3000, "ends": "2026-03-30"},
    "budgeted": {"ads": ["a", "b"], "cpc": 0.9, "budget": 100, "starts": "2026-03-10"},
    "daily": {"cpc": 0.5, "max_daily_impressions": 150},
    "steady": {"ads": ["a", "b", "c"], "cpc": 0.3},
    "flat": {"cpm": 4, "budget": 7.77, "ends": "2026-03-25"},
    "house": {"priority": -1},
}
RATES = {
    "budgeted/a": 0.01,
    "budgeted/b": 0.06,
    "daily/a": 0.08,
    "steady/a": 0.01,
    "steady/b": 0.02,
    "steady/c": 0.07,
}


async def revenue_of_a_month(site, clock):
    clock.set("2026-03-01T00:00-05:00")
    for campaign_id, terms in CAMPAIGNS.items():
        site.book(campaign_id, **terms)
    async with visitors_of(site, clock, RATES) as visitors:
        for hour in range(0, 30 * 24, 4):
            await visitors.visit(round(160 * day_and_night(hour)))
            clock.advance(4 * 3600)

    report = site.get("report", by="day,campaign")
    by_day = {name: {} for name in CAMPAIGNS}
    for row in report["rows"]:
        by_day[row["campaign_id"]][row["day"]] = row["impressions"]
    whole_days = {row["day"]: row["impressions"] for row in site.get("report", by="day")["rows"]}

    assert report["total"]["impressions"] == visitors.served.total()
    assert (min(by_day["sponsor"]), max(by_day["sponsor"])) == ("2026-03-05", "2026-03-20")
    in_flight = sum(whole_days[day] for day in by_day["sponsor"])
    assert site.stats("sponsor")["impressions"] / in_flight == pytest.approx(0.2, abs=0.015)
    assert site.stats("paced")["impressions"] == 3000
    assert max(by_day["daily"].values()) <= 150
    assert min(by_day["budgeted"]) == "2026-03-10"
    assert site.stats("budgeted")["spend"] <= 100
    assert site.stats("flat")["spend"] <= 7.77
    assert not by_day["house"]
    return report["total"]["spend"]


@pytest.mark.anyio
async def test_a_month_breaks_no_limit_and_earns_more_than_even_rotation(open_site, clock):
    learning = open_site(timezone="America/New_York")
    rotating = open_site(timezone="America/New_York", namespace="rotating", policy="random")
    revenues = [await revenue_of_a_month(site, clock) for site in (learning, rotating)]
    print(f"revenue: {revenues[0]} against {revenues[1]} by even rotation")

    assert revenues[0] > 1.15 * revenues[1]
    assert learning.stats("budgeted")["spend"] == 100
    assert learning.get("gain")["low"] > 0
    assert rotating.get("gain")["estimate"] == pytest.approx(0, abs=30)

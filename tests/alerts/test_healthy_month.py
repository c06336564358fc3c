"""A sold site whose days swing and whose nights are dead, with nothing wrong."""

import asyncio
from random import Random

import pytest

from tests.alerts.watching import check, subjects
from tests.traffic import day_and_night, visitors_of

SLOTS = ["top", "side"]
CAMPAIGNS = {
    "sponsor": {"share": 0.2, "fee": 900, "starts": "2027-03-05", "ends": "2027-03-20"},
    "takeover": {"share": 1, "takeover": True, "starts": "2027-03-24", "ends": "2027-03-24"},
    "paced": {"pacing": "even", "cpm": 6, "max_impressions": 4000, "ends": "2027-03-30"},
    "weekdays": {"pacing": "even", "cpm": 9, "max_impressions": 900, "ends": "2027-03-26"}
    | {"targeting": {"weekdays": ["mon", "tue", "wed", "thu", "fri"]}},
    "daily": {"cpc": 0.5, "max_daily_impressions": 100},
    "steady": {"ads": ["a", "b"], "cpc": 0.3},
    "outbid": {"cpm": 0.01},
    "house": {"priority": -1},
}
RATES = {"paced/a": 0.002, "daily/a": 0.003, "steady/a": 0.002, "steady/b": 0.003}


@pytest.mark.anyio
async def test_a_healthy_month_raises_no_alert_but_endings(watch, clock):
    site, rng, raised = watch(), Random(5), set()
    for campaign_id, terms in CAMPAIGNS.items():
        site.book(campaign_id, slots=SLOTS, **terms)
    async with visitors_of(site, clock, RATES, workers=1) as visitors:
        for day in range(30):
            swing = rng.lognormvariate(0, 0.3) * (0.6 if day % 7 in (4, 5) else 1)
            for hour in range(9, 33, 3):
                pages = 0 if hour == 27 else round(90 * swing * day_and_night(hour))
                await visitors.read_pages(pages, SLOTS)
                await visitors.workers[0].queue.flush()
                raised.update(subjects(await asyncio.to_thread(check, site)))
                clock.advance(3 * 3600)

    assert raised == {("ending", id) for id in ("sponsor", "takeover", "paced", "weekdays")}
    for id in "paced", "weekdays":
        assert site.stats(id)["impressions"] >= 0.99 * CAMPAIGNS[id]["max_impressions"]

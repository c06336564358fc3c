"""Sold inventory, as a publisher sees it: who gets the traffic, and what is said about it."""

from collections import Counter

import pytest

from tests.servers import wait_until
from tests.sites import ad
from tests.traffic import day_and_night, visitors_of

MARCH = {"pacing": "even", "starts": "2026-03-01", "ends": "2026-03-30"}


def verdict(site):
    return site.get("dashboard/slots/default")


@pytest.mark.parametrize("policy", ["thompson", "classic-thompson", "ucb", "epsilon-greedy"])
@pytest.mark.parametrize("terms", [{}, {"share": 1}, MARCH | {"max_impressions": 10**6}])
def test_a_cpm_campaigns_better_ad_gets_its_traffic_and_the_verdict(site, clock, policy, terms):
    clock.set("2026-03-10T00:00Z")
    site.put("slots/default", {"policy": policy})
    site.book(ads=["worse", "better"], cpm=5, **terms)
    site.import_history(acme__worse=(5000, 50), acme__better=(5000, 400))
    assert site.rows()["acme/better"]["probability"] > 0.9
    assert verdict(site)["verdict"]["sentence"].startswith("“Title better” is the winner")


def test_a_share_holds_in_every_slot_of_a_page(site):
    site.book("whole", ["a", "b"], slots=["top", "side"], share=1)
    assert sorted(each["ad_id"] for each in site.page("top", "side")) == ["a", "b"]
    site.book("whole", slots=["top", "side"], share=0.5)
    site.book("other", slots=["top", "side"], share=0.5)
    pages = [site.page("top", "side") for _ in range(40)]
    assert {each["probability"] for page in pages for each in page} == {0.5}


def test_a_campaign_appears_at_most_max_per_page_times_with_different_ads(site):
    site.book(ads=["a", "b", "c"], max_per_page=2)
    first, second, third = site.page("default", "default", "default")
    assert (first["ad_id"] != second["ad_id"], third) == (True, None)
    assert site.select(shown="acme")
    assert site.select(shown="acme,acme") is None
    assert site.select(exclude="acme") is None


def test_what_is_left_after_a_renewal_is_paced_over_the_new_flight(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book(max_impressions=100)
    for _ in range(5):
        site.book(max_impressions=100, max_per_page=20)
        site.page(*["default"] * 20)
    site.book(max_impressions=200, **MARCH)
    assert (site.counts()[0], site.stats()["state"]) == (100, "serving")
    assert sum(bool(site.select()) for _ in range(20)) in range(1, 5)


def test_a_new_goal_begins_a_new_line_but_not_a_new_flight(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book(max_impressions=100, **MARCH)
    clock.set("2026-03-11T00:00Z")
    site.book(max_impressions=200, **MARCH)
    clock.set("2026-03-16T00:00Z")
    stats = site.stats()
    assert (stats["flight_progress"], stats["due_impressions"], stats["due_spend"]) == (
        0.5,
        50,
        None,
    )


def test_a_lower_fixed_price_is_outbid_however_well_it_is_clicked(site):
    site.book("dear", cpm=6)
    assert site.book("cheap", cpm=5.9)["state"] == "outbid"
    site.import_history(dear=(5000, 50), cheap=(5000, 400))
    stats = site.stats("cheap")
    assert (stats["serving"], stats["reason"].partition(":")[0]) == (False, "outbid by dear")


def test_one_that_gets_the_later_slots_of_pages_is_not_outbid(site):
    site.book("dear", cpm=6)
    site.book("cheap", cpm=5.9)
    wait_until(lambda: site.page("default", "default") and site.stats("cheap")["serving"])


def test_a_campaign_with_no_ad_to_show_is_not_serving(site):
    assert site.book(ads=[ad("a", status="paused")])["state"] == "no_ads"
    site.put("slots/default", {"sizes": ["728x90"]})
    assert "size" in site.book()["reason"]


def test_the_verdict_is_among_real_rivals_and_ranks_as_the_server_does(site):
    site.book("sponsor", share=0.3)
    site.book("cheap", cpc=0.1)
    site.book("dear", cpc=1)
    site.book("future", cpc=9, starts="2999-01-01")
    site.book("spent", cpc=9, budget=0)
    site.import_history(sponsor=(5000, 500), cheap=(5000, 400), dear=(5000, 150))
    answer = verdict(site)
    rivals = [each for each in answer["ads"] if each["chance"] is not None]
    assert [each["campaign_id"] for each in rivals] == ["dear", "cheap"]
    assert [each["revenue_per_1000"] for each in rivals] == pytest.approx([30, 8], rel=0.05)
    assert answer["verdict"]["state"] == "winner"


def test_a_slot_whose_campaigns_are_all_paused_has_no_winner(site):
    site.book(ads=["a", "b"], status="paused")
    site.import_history(acme__a=(5000, 50), acme__b=(5000, 400))
    assert verdict(site)["verdict"]["sentence"] == "Nothing is running in this slot now."


def test_an_ad_far_above_a_crowd_is_taken_at_its_word(site):
    crowd = [f"ad{number}" for number in range(59)]
    site.book(ads=[*crowd, "star"])
    site.import_history(**{f"acme__{name}": (1000, 30) for name in crowd}, acme__star=(140, 28))
    star = site.rows()["acme/star"]
    assert (star["ctr_low"], star["ctr_high"]) == pytest.approx((0.14, 0.27), abs=0.012)
    assert verdict(site)["verdict"]["state"] == "winner"


def test_requests_that_leave_no_choice_gain_nothing(site):
    site.book("good")
    site.book("poor")
    for number in range(40):
        token = site.select(exclude="poor" if number else "good")["token"]
        site.click(token)
    gain = wait_until(
        lambda: (
            (found := site.get("gain"))["clicks"] == 40 and abs(found["estimate"]) < 1e-9 and found
        )
    )
    assert not gain["enough_evidence"]


@pytest.mark.anyio
async def test_a_goal_beyond_the_traffic_shows_its_expected_shortfall(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book("huge", max_impressions=900_000_000, **MARCH)
    site.book("later", max_impressions=10, **MARCH | {"starts": "2026-03-20"})
    async with visitors_of(site, clock) as visitors:
        for _ in range(12):
            await visitors.visit(100)
            clock.advance(3600)
    wait_until(lambda: site.app.server.decider.plan.made_at == clock())
    expected = {each["id"]: each["expected_impressions"] for each in site.get("campaigns")}
    assert expected == {"huge": pytest.approx(100 * 24 * 30, rel=0.02), "later": 10}


@pytest.mark.anyio
async def test_paced_deals_go_where_each_is_clicked_and_are_both_delivered(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.put("slots/default", {"segments": ["sports", "travel"]})
    day = MARCH | {"ends": "2026-03-01", "cpm": 5, "max_impressions": 2400}
    site.book("sports", **day)
    site.book("travel", **day)
    site.book("house", priority=-1)
    matched = Counter()
    async with visitors_of(site, clock) as visitors:
        for step in range(48):
            for segment in ("sports", "travel"):
                visitors.rates = {"sports/a": 0.05, "travel/a": 0.05, f"{segment}/a": 0.25}
                matched[segment] += (await visitors.visit(70, segment=segment))[f"{segment}/a"]
            clock.advance(1800)
            if step == 30:
                await visitors.replan()
                wait_until(lambda: site.app.server.decider.plan.made_at == clock())
                stats = site.stats("sports")

    assert [site.counts(each)[0] for each in ("sports", "travel")] == pytest.approx(
        [2400] * 2, rel=0.01
    )
    assert min(matched.values()) > 0.8 * 2400
    assert (stats["placements"][0]["segment"], stats["expected_impressions"]) == ("sports", 2400)
    assert stats["ctr"] > 1.2 * stats["rotation_ctr"]


@pytest.mark.anyio
async def test_a_paced_fee_is_delivered_evenly_beside_a_dearer_rival(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book("flat", fee=1, max_impressions=1500, **MARCH | {"ends": "2026-03-03"})
    site.book("dear", cpm=50)
    async with visitors_of(site, clock) as visitors:
        for hour in range(0, 72, 2):
            await visitors.visit(round(150 * day_and_night(hour)))
            clock.advance(2 * 3600)

    days = site.get("report", by="day", campaign="flat")["rows"]
    assert [day["impressions"] for day in days] == pytest.approx([500] * 3, rel=0.15)
    assert [day["spend"] for day in days] == [0.33, 0.33, 0.34]
    assert site.counts("flat")[0] == pytest.approx(1500, rel=0.01)

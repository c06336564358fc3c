"""Flights, priorities, shares, caps and money, as a site sees them."""

from collections import Counter

import pytest

from adbandit.policies import POLICIES


def served(site, times, **fields):
    answers = [site.select(**fields) for _ in range(times)]
    return Counter(answer and answer["campaign_id"] for answer in answers)


def test_a_daily_cap_reopens_at_local_midnight(open_site, clock):
    clock.set("2026-03-10T02:30Z")
    site = open_site(timezone="America/Sao_Paulo")
    site.book(max_daily_impressions=5)
    assert served(site, 6) == {"acme": 5, None: 1}

    clock.set("2026-03-10T02:59:59Z")
    assert site.select() is None
    assert site.stats()["state"] == "capped_today"
    clock.set("2026-03-10T03:00:00Z")
    assert site.select()["counted"]

    rows = site.get("report", by="day")["rows"]
    assert {row["day"]: row["impressions"] for row in rows} == {"2026-03-09": 5, "2026-03-10": 1}


def test_a_one_day_flight_lasts_25_hours_when_the_clocks_go_back(open_site, clock):
    site = open_site(timezone="America/New_York")
    saved = site.book(starts="2026-11-01", ends="2026-11-01")
    assert (saved["starts"], saved["ends"]) == ("2026-11-01", "2026-11-01")
    for instant, state in [
        ("2026-11-01T03:59:59Z", "not_started"),
        ("2026-11-01T04:00:00Z", "serving"),
        ("2026-11-02T04:59:59Z", "serving"),
        ("2026-11-02T05:00:00Z", "ended"),
    ]:
        clock.set(instant)
        assert (site.stats()["state"], bool(site.select())) == (state, state == "serving")


def test_priority_then_pacing_then_price_decides_who_competes(site):
    site.book("house", priority=-1, cpc=9)
    site.book("free", max_impressions=2)
    site.book("priced", cpm=1, max_impressions=2)
    site.book("paced", pacing="even", max_impressions=100, starts="2999-01-01", ends="2999-01-02")
    site.book("paced", pacing="even", max_impressions=50, ends="2999-01-02")
    site.book("urgent", priority=1, max_impressions=2)
    assert "outranked by urgent" in site.stats("house")["reason"]

    order = [site.select()["campaign_id"] for _ in range(9)]

    assert order == [*["urgent"] * 2, *["paced"] * 2, *["priced"] * 2, *["free"] * 2, "house"]
    assert {each["id"]: each["state"] for each in site.get("campaigns")} == {
        "urgent": "capped",
        "paced": "ahead_of_pace",
        "priced": "capped",
        "free": "capped",
        "house": "serving",
    }


def test_a_sponsor_gets_its_share_and_no_more(site):
    site.book("sponsor", share=0.25, priority=-5)
    assert served(site, 400)["sponsor"] == pytest.approx(100, abs=30)
    site.book("rival", priority=5)
    counts = served(site, 400)
    assert counts["sponsor"] == pytest.approx(100, abs=30)
    assert counts["sponsor"] + counts["rival"] == 400


def test_a_cap_spans_slots_and_can_be_lowered_and_raised(site):
    site.book(slots=["top", "side"], max_impressions=5)
    assert served(site, 3, slot="top") + served(site, 3, slot="side") == {"acme": 5, None: 1}
    assert site.select(slot="top") is None
    site.book(slots=["top"], max_impressions=2)
    assert (site.select(slot="top"), site.counts()) == (None, (5, 0, 0))
    site.book(slots=["top"], max_impressions=7)
    assert served(site, 3, slot="top") == {"acme": 2, None: 1}


def test_a_cpm_budget_is_spent_to_the_last_millionth(site):
    site.book(cpm=3, budget=0.01)
    assert served(site, 5) == {"acme": 4, None: 1}
    assert (site.stats()["spend"], site.stats()["state"]) == (0.01, "budget_spent")


def test_late_clicks_are_counted_but_not_charged_past_the_budget(site):
    site.book(cpc=0.4, budget=1)
    tokens = [site.select()["token"] for _ in range(5)]
    assert {site.click(token) for token in tokens} == {"counted"}
    assert site.select() is None
    assert (site.counts(), site.stats()["spend"]) == ((5, 0, 5), 1)
    assert site.get("report")["total"]["spend"] == 1


def test_a_click_costs_the_price_at_which_the_ad_was_served(site):
    site.book(cpc=0.1)
    tokens = [site.select()["token"] for _ in range(3)]
    site.book(cpc=5)
    for token in tokens:
        site.click(token)
    assert site.stats()["spend"] == 0.3


@pytest.mark.parametrize("policy", sorted(POLICIES.keys() - {"random", "gradient"}))
def test_priced_ads_are_ranked_by_revenue(site, policy):
    site.put("slots/default", {"policy": policy})
    site.book("popular", cpc=0.1)
    site.book("dear", cpc=1)
    site.book("flat", cpm=12)
    site.import_history(popular=(10**6, 80_000), dear=(10**6, 30_000), flat=(10**6, 50_000))
    rows = site.rows()
    assert rows["dear/a"]["probability"] > 0.9
    assert rows["dear/a"]["p_best_value"] == pytest.approx(1)
    assert rows["popular/a"]["p_best"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("fields", "state", "words"),
    [
        ({"status": "paused"}, "paused", "paused"),
        ({"status": "archived"}, "archived", "archived"),
        ({"starts": "2999-01-01"}, "not_started", "2999-01-01"),
        ({"ends": "2001-01-01"}, "ended", "2001-01-01"),
        ({"max_impressions": 0}, "capped", "max_impressions"),
        ({"cpc": 1, "budget": 0}, "budget_spent", "budget"),
        ({"share": 0}, "outranked", "share"),
    ],
)
def test_a_campaign_says_why_it_is_not_serving(site, fields, state, words):
    saved = site.book(**fields)
    assert (saved["serving"], saved["state"], site.select()) == (False, state, None)
    assert words in saved["reason"]

"""Eligibility against a plain statement of the rules, and draws against their stated chances."""

from collections import Counter
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from adbandit.catalog.booking import Delivery
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.eligibility import RULES, Rule
from adbandit.catalog.limits import LIMITS
from adbandit.catalog.request import AdRequest, Page
from adbandit.catalog.slot import HistoryRow, Slot
from adbandit.catalog.slot_ads import SlotAds
from adbandit.decision.decider import Decider
from adbandit.decision.draws import Draws
from adbandit.decision.page import Decision, fill_page
from adbandit.decision.round import Round
from adbandit.policies import Thompson
from tests.sites import ad

UTC = ZoneInfo("UTC")
SEGMENTS = [f"s{number}" for number in range(20)]
TERMS = [
    {},
    {"targeting": {"keywords": ["a", "b"], "not_keywords": ["c"]}},
    {"targeting": {"not_keywords": ["a"], "devices": ["mobile"]}, "max_per_page": 2},
    {"targeting": {"countries": ["DE"], "segments": SEGMENTS[10:]}},
    {"targeting": {"not_countries": ["US"]}, "max_impressions": 100},
    {"share": 0.1},
]


WHOLE_PAGES = {
    "all": {"share": 0.2, "takeover": True, "category": "bank"},
    "bank": {"share": 0.3, "category": "bank"},
    "rival": {"share": 0.2, "category": "bank", "targeting": {"devices": ["mobile"]}},
    "bidder": {"category": "bank"},
}


def catalog_with(others=None, **slot):
    banners = [ad(size, size=size, image_url="https://a.example/a") for size in ("9x9", "30x9")]
    sets = [[ad("a"), ad("b"), ad("c", status="paused")], banners]
    campaigns = {f"c{n}": Campaign(ads=sets[n // 6], **TERMS[n % 6]) for n in range(12)}
    campaigns |= {id: Campaign(ads=sets[0], **terms) for id, terms in (others or {}).items()}
    slots = {"default": Slot(segments=SEGMENTS, **slot)}
    history = [
        HistoryRow(campaign_id=id, ad_id=each.id, impressions=2000, clicks=20 + 3 * len(id) + n)
        for n, (id, campaign) in enumerate(campaigns.items())
        for each in campaign.ads
    ]
    booked = Catalog() | plan_changes(Catalog(), campaigns, slots, 0, UTC)
    return booked | Catalog(histories={"default": history})


def any_page(rng):
    campaigns = [f"c{n}" for n in range(13)]
    return Page(
        [("default", rng.choice([None, 0, 8, 9, 10, 29, 30, 31]))],
        rng.choice([None, "other", *SEGMENTS]),
        exclude=frozenset(rng.sample([*campaigns, "c0/a", "c1/b", "c6/30x9"], rng.randrange(3))),
        shown=tuple(rng.choices(campaigns, k=rng.randrange(5))),
        counted=rng.random() < 0.8,
        keywords=frozenset(rng.sample("abcd", rng.randrange(4))),
        country=rng.choice([None, "DE", "US"]),
        device=rng.choice([None, "mobile", "tablet"]),
    )


def request_of(page):
    return AdRequest(page, page.slots[0][1], page.shown)


def is_eligible(candidate, page):
    booking, ad, width = candidate.booking, candidate.ad, page.slots[0][1]
    campaign, wanted = booking.campaign, booking.targeting
    fitting = [each.width for each in campaign.ads if width is None or each.width <= width]
    return (
        ad.status == "active"
        and ad.width == max(fitting, default=None)
        and page.exclude.isdisjoint([booking.id, f"{booking.id}/{ad.id}"])
        and (campaign.share or page.shown.count(booking.id) < campaign.max_per_page)
        and (page.counted or campaign.max_impressions is None)
        and page.segment in (wanted.segments or [page.segment])
        and not (wanted.keywords and page.keywords.isdisjoint(wanted.keywords))
        and page.keywords.isdisjoint(wanted.not_keywords or ())
        and page.country in (wanted.countries or [page.country])
        and page.country not in (wanted.not_countries or ())
        and page.device in (wanted.devices or [page.device])
    )


def test_the_eligible_ads_are_those_that_pass_every_rule():
    ads, rng = SlotAds("default", catalog_with()), Random(0)
    for page in (any_page(rng) for _ in range(2000)):
        passing = [each for each in ads.candidates if is_eligible(each, page)]
        assert ads.members(ads.eligible(request_of(page), -1)) == passing


def test_a_new_rule_is_obeyed_by_serving_and_named_by_why_not_here(site, monkeypatch):
    def no_wine_in_norway(ads):
        wine = ads.where(lambda each: "wine" in each.ad.title)
        return lambda eligible, request: eligible & ~(wine * (request.page.country == "NO"))

    monkeypatch.setitem(RULES, "alcohol", Rule(no_wine_in_norway, "it is not allowed there"))
    site.book(ads=["wine"])
    assert site.select(country="DE")
    assert site.select(country="NO") is None
    [row] = site.get("slots/default/why", country="NO")
    assert (row["chance"], row["rule"], row["reason"]) == (0, "alcohol", "it is not allowed there")


@pytest.mark.parametrize("slot", [{}, {"holdout": 0.3}, {"holdout": 0.3, "others": WHOLE_PAGES}])
def test_each_ad_is_drawn_as_often_as_its_decision_says(slot):
    catalog, rng, draws = catalog_with(**slot), Random(1), 4000
    decider = Decider(lambda: catalog, Thompson(), UTC)
    state = decider.slot("default", 1)
    for page in (any_page(rng) for _ in range(25)):
        eligible = state.ads.eligible(request_of(page), state.running)
        shares = state.chances(state.offers(eligible), state.ads.segment_of(page))
        drawn = (Draws(rng.random(), rng.random(), rng.random()) for _ in range(draws))
        pages = (fill_page(page, each, Round(decider, 1, rng.random)) for each in drawn)
        decisions = [each for [each] in pages if isinstance(each, Decision)]
        seen = Counter(each.candidate.name for each in decisions)
        counts = np.array([seen[name] for name in state.ads.names])
        expected = draws * shares
        assert (abs(counts - expected) <= 5 * np.sqrt(expected) + 2 * (shares > 0)).all()
        for name, chance in {(each.candidate.name, each.probability) for each in decisions}:
            assert chance == pytest.approx(shares[state.ads.names.index(name)], rel=1e-9)


def test_the_running_campaigns_are_those_without_an_obstacle():
    rng, obstacles = Random(3), set()
    start = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp())
    choices = {
        "status": ["paused", "archived"],
        "starts": ["2026-01-03", "2026-01-05"],
        "ends": ["2026-01-06", "2026-01-08"],
        "targeting": [{"hours": [9, 10, 11]}, {"weekdays": ["mon", "fri"]}],
        "max_impressions": [50, 100],
        "max_daily_impressions": [5, 10],
        "max_clicks": [1, 2],
        "budget": [0.05, 0.1],
    }
    campaigns = {}
    for number in range(300):
        terms = {name: rng.choice(some) for name, some in choices.items() if rng.random() < 0.3}
        if "ends" in terms and terms.keys() & {"max_impressions", "budget"} and number % 2:
            terms["pacing"] = "even"
        campaigns[f"c{number}"] = Campaign(ads=[ad("a")], cpm=1, **terms)
    catalog = plan_changes(Catalog(), campaigns, {}, start, UTC)
    deliveries = Decider(lambda: catalog, Thompson(), UTC).deliveries
    for now in range(start, start + 9 * 86_400, 5 * 3600):
        had = {id: rng.choice([0, 5, 49, 50, 100]) for id in campaigns}
        deliveries.update(
            {id: Delivery(n, n % 11, 0, n // 50, n * 1000) for id, n in had.items()}, now
        )
        found = {id: deliveries.progress(b, now).obstacle for id, b in catalog.bookings.items()}
        assert deliveries.running(catalog, now).ids == {id for id in found if not found[id]}
        obstacles.update(found.values())
    assert obstacles == {None, *LIMITS}


def test_an_edit_works_out_only_its_own_campaigns_ads_again():
    before = catalog_with()
    old = before.candidates("default")
    after = before | plan_changes(before, {"c0": Campaign(ads=[ad("z")])}, {}, 1, UTC)
    new = after.candidates("default")
    assert [each.name for each in new if each not in old] == ["c0:z"]
    assert [each.name for each in old if each not in new] == ["c0:a", "c0:b", "c0:c"]

"""The quick ways to eligibility and to a draw, against the plain ones."""

from collections import Counter
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.eligibility import RULES, TARGETING
from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.request import AdRequest
from adbandit.catalog.slot import HistoryRow, Slot
from adbandit.decision.decide import Decision, decide
from adbandit.decision.decider import Decider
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


def catalog_with(**slot):
    banners = [ad(size, size=size, image_url="https://a.example/a") for size in ("9x9", "30x9")]
    sets = [[ad("a"), ad("b"), ad("c", status="paused")], banners]
    campaigns = {f"c{n}": Campaign(ads=sets[n // 6], **TERMS[n % 6]) for n in range(12)}
    slots = {"default": Slot(segments=SEGMENTS, **slot)}
    history = [
        HistoryRow(campaign_id=id, ad_id=each.id, impressions=2000, clicks=20 + 3 * len(id) + n)
        for n, (id, campaign) in enumerate(campaigns.items())
        for each in campaign.ads
    ]
    booked = Catalog() | plan_changes(Catalog(), campaigns, slots, 0, UTC)
    return booked | Catalog(histories={"default": history})


def any_request(rng):
    campaigns = [f"c{n}" for n in range(13)]
    return AdRequest(
        "default",
        rng.choice([None, "other", *SEGMENTS]),
        exclude=frozenset(rng.sample(campaigns, rng.randrange(3))),
        shown=tuple(rng.choices(campaigns, k=rng.randrange(5))),
        width=rng.choice([None, 0, 8, 9, 10, 29, 30, 31]),
        counted=rng.random() < 0.8,
        keywords=frozenset(rng.sample("abcd", rng.randrange(4))),
        country=rng.choice([None, "DE", "US"]),
        device=rng.choice([None, "mobile", "tablet"]),
    )


def test_the_eligible_ads_are_those_that_pass_every_rule():
    ads, rng = SlotAds("default", catalog_with()), Random(0)
    rules = (RULES | TARGETING).values()
    for request in (any_request(rng) for _ in range(2000)):
        passing = [c for c in ads.candidates if all(rule.passes(c, request) for rule in rules)]
        assert ads.members(ads.eligible(request, -1)) == passing


@pytest.mark.parametrize("slot", [{}, {"holdout": 0.3}])
def test_each_ad_is_drawn_as_often_as_its_decision_says(slot):
    catalog, rng, draws = catalog_with(**slot), Random(1), 4000
    state = Decider(lambda: catalog, Thompson(), UTC).slot("default", 1)
    for request in (any_request(rng) for _ in range(25)):
        shares = state.odds(state.eligible(request), state.segment_of(request)).shares()
        answers = [decide(request, state, rng.random) for _ in range(draws)]
        decisions = [each for each in answers if isinstance(each, Decision)]
        seen = Counter(each.candidate.name for each in decisions)
        counts = np.array([seen[name] for name in state.ads.names])
        expected = draws * shares
        assert (abs(counts - expected) <= 5 * np.sqrt(expected) + 2 * (shares > 0)).all()
        for name, chance in {(each.candidate.name, each.probability) for each in decisions}:
            assert chance == pytest.approx(shares[state.ads.names.index(name)], rel=1e-9)

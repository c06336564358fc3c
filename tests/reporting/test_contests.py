"""What a slot's page is told: the verdict, the curves and the share of traffic."""

import numpy as np
import pytest

from adbandit.reporting.standings import MAX_CHARTED
from adbandit.reporting.statistics import Summary
from tests.sites import ad
from tests.traffic import visitors_of


def charts(site, **params):
    return site.get("dashboard/slots/default", **params)


def test_the_verdict_follows_the_evidence(site):
    def state():
        return charts(site)["verdict"]["state"]

    assert state() == "empty"
    site.book()
    assert state() == "alone"
    site.book(ads=["a", "b"])
    for a, b, expected in [
        ((3, 3), (50, 0), "early"),
        ((1000, 52), (1000, 50), "open"),
        ((1000, 100), (1000, 50), "winner"),
    ]:
        site.import_history(acme__a=a, acme__b=b)
        assert state() == expected


@pytest.mark.parametrize(
    ("chance", "words"),
    [(0.004, "under 1%"), (0.949, "just under 95%"), (0.957, "96%"), (0.999, "over 99%")],
)
def test_rounding_never_overstates_a_chance(site, monkeypatch, chance, words):
    site.book(ads=["a", "b"])
    site.import_history(acme__a=(1000, 100), acme__b=(1000, 50))
    monkeypatch.setattr(Summary, "chance_to_earn_most", lambda *_: np.array([chance, 0]))
    assert charts(site)["verdict"]["sentence"].endswith(f" is {words}.")


def test_priced_ads_race_by_revenue_and_a_house_ad_does_not_block_the_win(site):
    site.book("cheap", cpc=0.1)
    site.book("dear", cpc=1)
    site.book("house", priority=-1)
    site.import_history(cheap=(1000, 100), dear=(1000, 50))
    answer = charts(site)
    assert [ad["campaign_id"] for ad in answer["ads"]] == ["dear", "cheap", "house"]
    assert answer["ads"][-1]["chance"] is None
    assert answer["verdict"]["sentence"].endswith("earns the most is over 99%.")


def test_a_targeted_campaign_competes_beside_the_house_ad_that_fills_the_rest(site):
    german = {"targeting": {"countries": ["DE"]}}
    site.book("local", ["a", "b"], priority=1, **german)
    site.book("beneath", **german)
    site.book("house", priority=-1)
    site.import_history(local__a=(1000, 100), local__b=(1000, 50), house=(1000, 10))
    answer = charts(site)
    assert {ad["name"] for ad in answer["ads"] if not ad["competing"]} == {"beneath:a"}
    assert answer["verdict"]["sentence"].startswith(
        "“Title a (local)” is the winner among the ads of local"
    )
    assert site.rows()["local/a"]["p_best"] > 0.99


def test_a_banner_for_phones_does_not_keep_a_wide_one_from_winning(site):
    sizes = {"a": "728x90", "b": "728x90", "phone": "320x50"}
    site.book(ads=[ad(id, size=size, image_url="https://a.example/") for id, size in sizes.items()])
    site.import_history(acme__a=(1000, 100), acme__b=(1000, 50))
    sentence = charts(site)["verdict"]["sentence"]
    assert sentence.startswith("“Title a” is the winner among the 728x90 ads of acme")


def test_a_curve_peaks_at_its_ads_rate(site):
    site.book(ads=["a", "b"])
    site.import_history(acme__a=(10_000, 200), acme__b=(10_000, 600))
    peaks = [max(zip(c["density"], c["rates"], strict=True))[1] for c in charts(site)["curves"]]
    assert peaks == pytest.approx([0.06, 0.02], abs=0.001)


def test_traffic_is_shared_out_by_local_hour(open_site, clock):
    clock.set("2026-03-01T12:10Z")
    site = open_site(timezone="Europe/Paris")
    site.book("one")
    site.book("two")
    site.select(exclude="two")
    clock.advance(2 * 3600)
    for excluded in ("one", "one", "one", "two"):
        site.select(exclude=excluded)
    traffic = charts(site)["traffic"]
    assert [edge[11:] for edge in traffic["edges"]] == [f"{h}:00:00+01:00" for h in range(13, 17)]
    assert traffic["impressions"] == [1, 0, 4]
    assert sorted(traffic["shares"].values()) == [[0, 0, 0.75], [1, 0, 0.25]]


def test_the_answer_does_not_grow_with_the_slot(site):
    site.book(ads=[f"ad{number}" for number in range(200)])
    answer = charts(site)
    assert (answer["ad_count"], len(answer["ads"]), len(answer["curves"])) == (200, 25, MAX_CHARTED)


def sentences(site):
    return [contest["verdict"]["sentence"] for contest in charts(site)["contests"]]


@pytest.mark.anyio
async def test_a_campaign_that_no_request_matches_is_compared_with_nothing(site, clock):
    site.book("absent", ["x"], cpm=9, targeting={"keywords": ["golf"]})
    site.book("present", ["y"], cpm=1)
    async with visitors_of(site, clock) as visitors:
        await visitors.visit(50)
    assert sentences(site) == [
        "“Title y” has no rival here. Add another ad to find out which does better."
    ]
    assert site.rows()["absent/x"].items() >= {"p_best": 0, "p_best_value": None}.items()


def test_campaigns_for_different_countries_never_meet(site):
    site.book("german", ["de"], targeting={"countries": ["DE"]})
    site.book("french", ["fr"], targeting={"countries": ["FR"]})
    site.import_history(german__de=(5000, 500), french__fr=(5000, 50))
    answer = charts(site)
    assert [contest["verdict"]["state"] for contest in answer["contests"]] == ["alone", "alone"]
    assert [ad["chance"] for ad in answer["ads"]] == [None, None]


def test_a_sold_slot_has_a_result_for_each_contest_and_says_how_it_is_divided(site):
    site.book("bank", ["loan"], name="The Bank", share=0.15)
    site.book("house", ["letter", "shop"])
    site.import_history(bank__loan=(5000, 750), house__letter=(5000, 300), house__shop=(5000, 150))
    assert sentences(site) == [
        "“Title letter” is the winner among the ads of house. "
        "The chance that it has the best click rate is over 99%.",
        "“Title loan” has traffic of its own, and no other ad to be compared with.",
    ]
    parts = charts(site)["division"]["parts"]
    assert [(each["name"], each["share"], each["reason"]) for each in parts] == [
        ("house", pytest.approx(0.85), "competes by its clicks for the requests that deals leave"),
        ("The Bank", pytest.approx(0.15), "a sponsor, with 15% of the requests reserved"),
    ]


def test_between_prices_by_the_impression_the_price_decides(site):
    site.book("dear", ["x"], cpm=5)
    site.book("cheap", ["y"], cpm=2)
    assert sentences(site) == ["“Title x” is the winner. It pays the most, whatever is clicked."]


def test_a_bidder_is_outbid_by_the_other_bidder_under_its_name(site):
    site.book("sponsor", share=0.6, cpm=0.5)
    site.book("high", name="High & Co", cpm=3)
    assert site.book("low", cpm=1)["reason"].startswith("outbid by High & Co:")


def test_ads_that_are_well_known_to_be_alike_have_no_winner(site):
    site.book(ads="abc")
    site.import_history(acme__a=(10**6, 2080), acme__b=(10**6, 2000), acme__c=(10**6, 1990))
    assert sentences(site)[0].startswith("There is no difference worth having")


def test_ads_with_one_title_are_told_apart(site):
    banner = {"title": "Sale", "image_url": "https://a.example/"}
    site.book(
        ads=[ad("wide", size="728x90", **banner), ad("x", title="Sale"), ad("y", title="Sale")]
    )
    labels = {each["label"] for each in charts(site)["ads"]}
    assert labels == {"Sale (728x90)", "Sale (x)", "Sale (y)"}


def test_before_its_first_request_a_slot_is_shared_as_why_not_here_says(site):
    site.book("broad", priority=1, targeting={"not_keywords": ["war"]})
    site.book("house")
    why = {row["campaign_id"]: row["chance"] for row in site.get("slots/default/why")}
    assert {row["campaign_id"]: row["probability"] for row in site.rows().values()} == why
    assert why["broad"] == 1


@pytest.mark.anyio
async def test_placed_ads_show_where_they_suit_and_their_rates_there(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.put("slots/default", {"segments": ["golf", "food"]})
    site.book("golf")
    site.book("food")
    async with visitors_of(site, clock) as visitors:
        for segment in ["golf", "food"] * 8:
            visitors.rates = {"golf/a": 0.05, "food/a": 0.05, f"{segment}/a": 0.3}
            await visitors.visit(200, segment=segment)
            clock.advance(60)
    for row in site.rows().values():
        assert 0.22 < row["ctr_low"] < row["ctr"] < row["ctr_high"]
    division = charts(site)["division"]
    for part in division["parts"]:
        own = part["suits"][division["segments"].index(part["campaign_id"])]
        assert (own["lift"] > 0.5, own["clear"], own["share"] > 0.9) == (True, True, True)

"""What a slot's page is told: the verdict, the curves and the share of traffic."""

import numpy as np
import pytest

from adbandit.reporting.race import MAX_CHARTED
from adbandit.reporting.statistics import Summary
from tests.sites import ad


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
        "“Title a” is the winner among the ads of local"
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

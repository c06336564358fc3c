"""Availability, deals at risk and "why not here?", through the API."""

import json
import threading
from http.client import HTTPConnection

import pytest

from adbandit.planning import selling
from tests.servers import wait_until
from tests.sites import KEY, ad


def forecast(site, **draft):
    response = site.admin.post("/admin/forecast", json=draft)
    assert response.status_code == 200, response.text
    return response.json()


def test_a_draft_is_forecast_by_keywords_that_nobody_targeted(site, clock):
    clock.set("2026-03-01T00:00:00Z")
    site.book("house", priority=-1)
    assert forecast(site)["history"] == {"days": 0, "requests": 0}
    for number in range(60):
        site.select(keywords="golf" if number % 3 == 0 else "news", country="DE")
    wait_until(lambda: forecast(site)["history"]["requests"] == 60)
    clock.set("2026-03-02T00:00:00Z")
    wait_until(lambda: forecast(site)["history"] == {"days": 1, "requests": 60})

    april = {"starts": "2026-04-01", "ends": "2026-04-10"}
    golf = april | {
        "targeting": {"keywords": ["Golf"], "countries": ["DE"], "devices": ["desktop"]}
    }
    answer = forecast(site, **golf)
    assert (answer["matching"], answer["available"], answer["contending"]) == (192, 192, [])
    assert forecast(site, **april, targeting={"devices": ["mobile"]})["matching"] == 0
    assert len(site.get("campaigns")) == 1

    site.book("broad", **april, pacing="even", max_impressions=500)
    answer = forecast(site, **golf)
    assert (answer["available"], answer["contending"]) == (pytest.approx(76, abs=3), ["broad"])
    assert forecast(site, **site.get("campaigns/broad"))["available"] == 576
    assert site.get("campaigns/broad")["expected_impressions"] == 500
    assert site.get("at-risk") == []
    month = site.get("inventory")["rows"][1]
    assert (month["month"], month["sold"]) == ("2026-04", pytest.approx(500, abs=3))

    site.book("greedy", **golf, pacing="even", max_impressions=400, priority=1)
    assert site.get("campaigns/greedy")["expected_impressions"] == pytest.approx(200, abs=2)
    risks = {risk["campaign_id"]: risk["shortfall"] for risk in site.get("at-risk")}
    assert risks == pytest.approx({"greedy": 0.5, "broad": 0.2}, abs=0.02)


def test_a_bad_draft_names_its_field(site):
    for field, draft in {
        "targeting.countries": {"targeting": {"countries": ["ZZ"]}},
        "ends": {"starts": "2036-03-02", "ends": "2036-03-01"},
    }.items():
        response = site.admin.post("/admin/forecast", json=draft)
        assert response.status_code == 422
        assert response.json()["detail"].startswith(field)


def test_why_not_here_names_each_campaigns_rule(site):
    site.book("sponsor", share=0.25)
    site.book("golf", targeting={"keywords": ["golf"]})
    site.book("german", targeting={"keywords": ["golf"], "countries": ["DE", "AT"]})
    site.book("wide", [ad("a", size="728x90", image_url="https://shop.example/a.png")])
    site.book("paused", status="paused")
    site.book("house", priority=-1)
    rows = site.get("slots/default/why", keywords="Golf", country="FR", width=320)
    assert [(row["campaign_id"], row["chance"], row["rule"]) for row in rows] == [
        ("golf", 0.75, None),
        ("sponsor", 0.25, None),
        ("german", 0, "countries"),
        ("house", 0, "outranked"),
        ("paused", 0, "paused"),
        ("wide", 0, "width"),
    ]
    assert rows[2]["reason"] == "it is only for the countries DE, AT"
    assert site.admin.get("/admin/slots/nowhere/why").status_code == 404


def test_forecasts_take_turns_and_one_whose_caller_has_gone_is_dropped(site, monkeypatch):
    begun, may_end, availability = [], threading.Event(), selling.availability

    def slow(site, forecast, draft_id):
        begun.append(site.catalog.bookings[draft_id].campaign.priority)
        may_end.wait(30)
        return availability(site, forecast, draft_id)

    def ask(priority):
        connection = HTTPConnection(site.url.removeprefix("http://"))
        body = json.dumps({"priority": priority})
        connection.request("POST", "/admin/forecast", body, {"Authorization": f"Bearer {KEY}"})
        return connection

    monkeypatch.setattr(selling, "availability", slow)
    running = ask(0)
    wait_until(lambda: begun)
    stale, last = [ask(priority) for priority in range(1, 5)], ask(5)
    for connection in running, *stale:
        connection.close()
    site.get("slots")  # The worker has seen those close by the time that it answers this.
    assert begun == [0]
    may_end.set()
    assert (last.getresponse().status, begun) == (200, [0, 5])
    last.close()


def test_a_campaign_has_the_same_cause_in_its_state_and_in_why_not_here(site):
    site.book("sponsor", share=0.6, cpm=0.5)
    site.book("dear", cpm=3)
    site.book("cheap", cpm=1)
    site.book("house", priority=-1)
    reasons = {row["campaign_id"]: row["reason"] for row in site.get("slots/default/why")}
    assert reasons == {each["id"]: each["reason"] for each in site.get("campaigns")}
    assert reasons["cheap"].startswith("outbid by dear:")

import logging

import pytest

from tests.sites import GOOGLEBOT

VISITOR = {"x-forwarded-for": "203.0.113.7"}


def statuses(site, times, forwarded_for=None):
    headers = {"x-forwarded-for": forwarded_for} if forwarded_for else {}
    return [site.http.get("/select", headers=headers).status_code for _ in range(times)]


@pytest.fixture
def site(open_site, clock):
    clock.set("2026-03-01T12:00Z")
    site = open_site(selects_per_minute=3, clicks_per_hour=2)
    site.book(cpc=1)
    return site


def test_an_outside_address_is_refused_past_its_limit_until_the_minute_is_over(site, clock, caplog):
    assert statuses(site, 5, "203.0.113.7") == [200, 200, 200, 429, 429]
    clock.advance(59)
    refusal = site.http.get("/select", headers=VISITOR)
    assert "ADBANDIT_SELECTS_PER_MINUTE" in refusal.json()["detail"]
    assert refusal.headers["retry-after"] == "1"
    assert statuses(site, 1, "203.0.113.8") == [200]
    clock.advance(1)
    assert statuses(site, 1, "203.0.113.7") == [200]

    assert site.counts() == (5, 0, 0)
    assert site.get("stats")["limited_today"] == {"select": {"rate_limited": 3}}
    [warning] = [each.message for each in caplog.records if each.levelno == logging.WARNING]
    assert "ADBANDIT_TRUSTED_NETWORKS" in warning
    assert "203.0.113" not in warning


def test_each_slot_of_a_page_counts_against_the_limit(site):
    page = {"slots": ["default"] * 2}
    answers = [site.http.post("/select/page", json=page, headers=VISITOR) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [200, 429]


def test_a_page_without_slots_gets_no_ads(site):
    answer = site.http.post("/select/page", json={"slots": []}, headers=VISITOR)
    assert (answer.status_code, answer.json()["ads"]) == (200, [])


def test_clicks_past_the_limit_cost_nothing_and_links_still_redirect(site):
    tokens = [site.select()["token"] for _ in range(4)]

    def send(token, **fields):
        return site.http.post("/feedback", json={"token": token, **fields}, headers=VISITOR)

    assert send(tokens[0], user_agent=GOOGLEBOT).json()["status"] == "ignored"
    assert [send(token).status_code for token in tokens[:3]] == [200, 200, 429]
    assert "ADBANDIT_CLICKS_PER_HOUR" in send(tokens[2]).json()["detail"]
    assert site.http.get(f"/click/{tokens[3]}", headers=VISITOR).status_code == 302
    assert send(tokens[3], event="view").json()["status"] == "counted"
    assert (site.counts(), site.stats()["spend"]) == ((4, 1, 2), 2)


@pytest.mark.parametrize("chain", [None, "10.1.2.3", "192.168.0.9, 127.0.0.1", "::ffff:10.0.0.1"])
def test_trusted_networks_have_no_limit(site, chain):
    assert statuses(site, 5, chain) == [200] * 5


@pytest.mark.parametrize(
    "chain",
    [
        "198.51.100.{}, 203.0.113.7",
        "10.0.0.{}, 203.0.113.7, 10.0.0.1",
        "203.0.113.7:5000{}",
        "2001:db8:0:1::{}",
        "[2001:db8:0:1::7]:44{}",
    ],
)
def test_one_visitor_cannot_pass_for_many(site, chain):
    assert [statuses(site, 1, chain.format(n))[0] for n in range(4)] == [200, 200, 200, 429]


def test_an_untrusted_caller_is_not_believed(open_site):
    site = open_site(selects_per_minute=2, trusted_networks="10.0.0.0/8")
    site.book()
    headers = {"x-forwarded-proto": "https", "x-forwarded-host": "ads.example"}
    assert site.http.get("/select", headers=headers).json()["click_url"].startswith(site.url)
    assert statuses(site, 2, "10.0.0.1") == [200, 429]


def test_click_links_use_the_public_origin(site, open_site):
    def origin(site, headers):
        return site.http.get("/select", headers=headers).json()["click_url"].partition("/click/")[0]

    proxied = {"x-forwarded-proto": "https", "host": "ads.example"}
    assert origin(site, proxied) == "https://ads.example"
    assert origin(site, {"host": 'a"><script>'}) == site.url
    assert (
        origin(open_site(public_url="https://a.example/ads/"), proxied) == "https://a.example/ads"
    )

"""A worker whose Redis is stopped, frozen, full, read-only or emptied."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.counting.deadlines import skippable_deadlines
from tests.servers import free_port, wait_until
from tests.sites import at_once

FAULTS = {
    "stopped": (lambda redis: redis.stop(), lambda redis: redis.start()),
    "frozen": (lambda redis: redis.freeze(), lambda redis: redis.thaw()),
    "out of memory": (
        lambda redis: redis.call("CONFIG SET", "maxmemory", 1),
        lambda redis: redis.call("CONFIG SET", "maxmemory", 0),
    ),
    "read-only": (
        lambda redis: redis.call("REPLICAOF", "127.0.0.1", free_port()),
        lambda redis: redis.call("REPLICAOF", "NO", "ONE"),
    ),
}


@pytest.fixture
def pass_the_deadline(monkeypatch):
    return skippable_deadlines(monkeypatch)


@pytest.fixture
def site(open_site, own_redis, pass_the_deadline):
    site = open_site(redis_url=own_redis.url)
    site.book("capped", max_impressions=100, cpc=1, priority=1)
    site.book("house")
    return site


@pytest.mark.parametrize("fault", FAULTS)
def test_pages_are_served_through_a_fault_and_counting_resumes(
    site, own_redis, caplog, pass_the_deadline, fault
):
    break_it, mend_it = FAULTS[fault]
    linked, reported = site.select(), site.select()

    break_it(own_redis)
    with ThreadPoolExecutor(1) as pool:
        crowd = pool.submit(at_once, site.select, 20)
        if fault == "frozen":
            wait_until(lambda: pass_the_deadline() or site.health() == "degraded")
        answers = crowd.result()
    assert {(each["campaign_id"], each["counted"]) for each in answers} == {("house", False)}
    for link in (linked["click_url"], linked["click_url"], answers[0]["click_url"]):
        assert site.http.get(link).status_code == 302
    refusal = site.feedback(reported["token"])
    assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
    assert site.health() == "degraded"

    mend_it(own_redis)
    wait_until(lambda: site.health() == "ok")
    assert site.click(reported["token"]) == "counted"
    assert site.select()["campaign_id"] == "capped"
    assert (site.counts("capped"), site.counts("house")) == ((3, 0, 2), (0, 0, 0))
    assert site.stats("house")["uncounted"]["select"] == {"redis_away": 20}
    assert len([each for each in caplog.records if each.levelno >= logging.WARNING]) == 1


def test_flights_still_end_while_redis_is_away(site, own_redis, clock):
    clock.set("2026-03-01T23:59Z")
    site.book("sale", slots=["top"], ends="2026-03-01")
    own_redis.stop()
    assert site.select(slot="top")["campaign_id"] == "sale"
    clock.advance(60)
    assert site.select(slot="top") is None


def test_an_edit_is_refused_while_redis_is_away(site, own_redis):
    own_redis.stop()
    assert site.admin.put("/admin/slots/top", json={}).status_code == 503


def test_a_worker_started_before_redis_waits_for_it(open_site, own_redis):
    own_redis.stop()
    site = open_site(redis_url=own_redis.url)
    paths = "/healthz", "/readyz", "/select"
    assert [site.http.get(path).status_code for path in paths] == [200, 503, 503]
    own_redis.start()
    wait_until(lambda: site.health() == "ok")
    assert site.select() is None


def test_after_a_flush_old_links_redirect_and_count_nothing(site, open_site, own_redis):
    before = site.select()
    own_redis.call("FLUSHALL")
    assert site.select() is None
    site.book("capped")

    assert site.feedback(before["token"]).json()["reason"] == "unknown_impression"
    assert site.http.get(before["click_url"]).headers["location"] == before["url"]
    assert open_site(redis_url=own_redis.url).click(site.select()["token"]) == "counted"
    assert site.counts("capped") == (1, 0, 1)


def test_an_evicted_stream_cannot_count_a_click_twice(site, own_redis):
    token = site.select()["token"]
    site.click(token)
    own_redis.call("DEL", *own_redis.call("KEYS", "*:stream:*"))
    assert site.select()["counted"]
    assert site.click(token) == "ignored"
    assert site.counts("capped") == (2, 0, 1)


def test_overload_is_shed_with_503(open_site, own_redis):
    site = open_site(redis_url=own_redis.url, max_waiting=2)
    site.book()

    def select():
        response = site.http.get("/select")
        if response.status_code == 503:
            own_redis.thaw()
        return response

    own_redis.freeze()
    answers = at_once(select, 12, threads=12)

    shed = [answer for answer in answers if answer.status_code == 503]
    assert "ADBANDIT_MAX_WAITING" in shed[0].json()["detail"]
    assert site.counts() == (12 - len(shed), 0, 0)


def test_an_alert_sees_the_first_unknown_impression(site, own_redis):
    series = 'adbandit_uncounted_total{call="click",reason="unknown_impression"}'
    token = site.select()["token"]
    assert f"{series} 0.0" in site.admin.get("/metrics").text
    own_redis.call("DEL", *own_redis.call("KEYS", "*:stream:*"))
    site.click(token)
    assert f"{series} 1.0" in site.admin.get("/metrics").text

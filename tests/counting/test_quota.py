"""A looping client against a busy office, and the other rules of the limits on one address."""

import asyncio
import os
import signal
from contextlib import suppress
from random import Random

import pytest

from adbandit.catalog.request import Page
from adbandit.counting.quota import Limits, OverQuota
from adbandit.settings import Settings
from tests.operations.processes import workers
from tests.sites import BROWSER, GOOGLEBOT, at_once
from tests.traffic import visitors_of

OUTSIDER = {"x-forwarded-for": "203.0.113.7", "user-agent": BROWSER}
ADDRESS, NOW, DAY = 7, 1_800_000_000.0, 86_400


@pytest.fixture
def limits():
    return Limits(Settings(_env_prefix="NO_SUCH_PREFIX_"))


def counted(limits, times, viewed=0.0):
    """How many requests count, when a share of the ads is viewed 20 seconds later."""
    random, views, total = Random(0), [], 0
    for time in times:
        while views and views[0] <= time:
            views.pop(0)
            limits.credit_view(ADDRESS, "top")
        if limits.take_impressions(ADDRESS, "top", 1, NOW + time):
            total += 1
            if random.random() < viewed:
                views.append(time + 20)
    return total


def evenly(count, seconds, start=0):
    return [start + seconds * number / count for number in range(count)]


@pytest.mark.parametrize("site_reports_views", [False, True])
@pytest.mark.parametrize(
    "times", [evenly(6000, 600), [60 * minute for minute in range(10) for _ in range(600)]]
)
def test_a_loop_is_billed_at_most_300_times(times, site_reports_views, limits):
    if site_reports_views:
        limits.credit_view(None, "top")
    assert 250 <= counted(limits, times) <= 300


@pytest.mark.parametrize("rush_at", [0, 1800])
def test_an_office_counts_in_full(rush_at, limits):
    times = sorted(evenly(4500, 3 * 3600) + evenly(500, 60, rush_at) + evenly(500, 60, 7200))
    assert counted(limits, times, viewed=0.6) == len(times)


def test_an_office_counts_in_full_on_a_site_that_reports_no_views(limits):
    assert counted(limits, evenly(16_000, 8 * 3600)) == 16_000


@pytest.mark.parametrize("viewed", [0, 0.6])
def test_an_office_counts_again_after_a_loop_in_it_has_ended(viewed, limits):
    counted(limits, evenly(6000, 600))
    counted(limits, evenly(1000, 1800, start=600), viewed)
    assert counted(limits, evenly(1000, 1800, start=2400), viewed) == 1000


def test_an_allowance_of_zero_turns_the_limit_off():
    assert counted(Limits(Settings(unviewed_impressions=0)), evenly(1000, 60)) == 1000


@pytest.mark.parametrize("error", [DAY, -1000 * DAY])
def test_a_wrong_clock_has_no_lasting_effect(error, limits):
    limits.take_requests(ADDRESS, 600, NOW + error)
    limits.take_impressions(ADDRESS, "top", 1, NOW + error)
    for minute in range(3):
        limits.take_requests(ADDRESS, 600, NOW + 60 * minute)
        with pytest.raises(OverQuota) as refusal:
            limits.take_requests(ADDRESS, 1, NOW + 60 * minute)
        assert refusal.value.retry_after == 60
    assert counted(limits, evenly(1000, 3600)) == 1000


def test_a_loop_holds_no_other_address_back(limits):
    counted(limits, evenly(600, 60))
    others = [limits.take_impressions(n, "top", 1, NOW + 60) for n in range(100, 2100)]
    assert others.count(False) <= 1  # One in 262,144 shares its row.


def test_past_its_allowance_an_address_gets_a_house_ad_uncounted_until_it_views(open_site, clock):
    clock.set("2026-03-01T12:00Z")
    site = open_site(unviewed_impressions=5)
    site.book(cpm=1000, budget=50)
    site.book("house")

    def select(agent=BROWSER, **fields):
        return site.http.get("/select", params=fields, headers=OUTSIDER | {"user-agent": agent})

    for _ in range(6):
        assert select(slot="nowhere").status_code == 404
        assert not select(GOOGLEBOT).json()["counted"]
    ads = [select().json() for _ in range(6)]
    outcomes = [(ad["campaign_id"], ad["counted"]) for ad in ads]
    assert outcomes == [("acme", True)] * 5 + [("house", False)]
    assert site.get("stats")["limited_today"] == {"select": {"rate_limited": 1}}
    assert all(site.select()["counted"] for _ in range(10))

    for _ in range(3):
        view = {"token": ads[0]["token"], "event": "view"}
        site.http.post("/feedback", json=view, headers=OUTSIDER)
    assert [select().json()["counted"] for _ in range(4)] == [True] * 3 + [False]
    assert site.stats()["spend"] == 18


def test_twenty_readers_who_double_click_at_once_make_twenty_clicks(site):
    site.book(cpc=1)
    links = [site.select()["click_url"] for _ in range(21)]
    twice = iter([link for link in links[:20] for _ in range(2)])
    at_once(lambda: site.http.get(next(twice), headers=OUTSIDER), 40, threads=40)
    assert site.counts() == (21, 0, 20)
    assert site.http.get(links[20], headers=OUTSIDER).status_code == 302
    assert site.counts() == (21, 0, 20)


def test_a_repeat_of_a_click_through_another_host_uses_no_allowance(site, open_site):
    site.book()
    other, links = open_site(clicks_per_hour=1), []
    for _ in range(2):
        links.append(f"/click/{site.select()['token']}")
    site.http.get(links[0], headers=OUTSIDER)
    for link in links:
        other.http.get(link, headers=OUTSIDER)
    assert site.counts() == (2, 0, 2)


def test_the_workers_of_a_host_share_one_allowance(serve):
    service = serve(workers=2, unviewed_impressions=2)
    service.book()
    outcomes = []
    # While one worker is frozen the other takes every connection.
    for frozen in workers(service):
        os.kill(frozen, signal.SIGSTOP)
        try:
            outcomes += [service.http.get("/select", headers=OUTSIDER).json() for _ in range(2)]
        finally:
            with suppress(ProcessLookupError):
                os.kill(frozen, signal.SIGCONT)
    assert [ad["counted"] for ad in outcomes] == [True, True, False, False]


@pytest.mark.parametrize("proxy", ["169.254.1.1", "100.64.0.9", "fe80::1"])
def test_visitors_behind_a_link_local_or_shared_range_proxy_have_limits_of_their_own(
    proxy, open_site
):
    site = open_site(selects_per_minute=1)
    site.book()
    chains = [{"x-forwarded-for": f"203.0.113.{n}, {proxy}"} for n in (1, 2, 2)]
    assert [site.http.get("/select", headers=c).status_code for c in chains] == [200, 200, 429]


def test_a_proxy_that_sets_only_x_real_ip_is_believed(open_site):
    site = open_site(selects_per_minute=1)
    site.book()
    visitors = [{"x-real-ip": f"203.0.113.{n}"} for n in (1, 2, 2)]
    assert [site.http.get("/select", headers=v).status_code for v in visitors] == [200, 200, 429]


@pytest.mark.anyio
async def test_a_loop_spends_little_of_a_budget_and_does_not_flip_a_slot(site, clock):
    clock.set("2026-03-01T00:00Z")
    site.book(ads=["better", "worse"], cpm=10, budget=50)
    site.book("house")
    async with visitors_of(site, clock, {"acme/better": 0.1, "acme/worse": 0.03}, 1) as visitors:
        for _ in range(24):
            await visitors.visit(60)
            clock.advance(3600)
        spent = site.stats()["spend"]
        for _ in range(10):
            loop = (
                visitors.workers[0].select(Page([("default", None)]), None, 7) for _ in range(600)
            )
            await asyncio.gather(*loop)
            clock.advance(60)
            await visitors.visit(0)
        assert site.stats()["spend"] - spent <= 3
        assert (await visitors.visit(100))["acme/better"] > 75

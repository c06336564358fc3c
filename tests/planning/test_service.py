"""One worker plans for the site, and ads go on being served when none does."""

import logging
import os
import re
import signal
import subprocess

from adbandit.planning.planner import Planner
from adbandit.planning.service import MOST_SLOTS_IN_A_THREAD
from tests.servers import wait_until

MONTH = {"pacing": "even", "starts": "2026-03-01", "ends": "2026-03-30"}


def leaders(*sites):
    return [site for site in sites if site.app.server.planning.is_leader]


def test_one_worker_plans_for_all_and_another_takes_over(open_site):
    first = open_site()
    wait_until(lambda: leaders(first))
    second = open_site()
    first.book(ads=["a", "b"])

    def learns_from_a_click():
        before = second.rows()["acme/a"]["evidence"]["clicks"]
        second.click(wait_until(lambda: (ad := second.select())["ad_id"] == "a" and ad["token"]))
        wait_until(lambda: second.rows()["acme/a"]["evidence"]["clicks"] > before)

    learns_from_a_click()
    assert leaders(first, second) == [first]
    first.app.server.planning.enabled = False
    learns_from_a_click()
    assert leaders(second)


def test_goals_are_paced_and_ads_served_while_planning_fails(open_site, clock, monkeypatch, caplog):
    monkeypatch.setattr(Planner, "plan", lambda *_: 1 / 0)
    clock.set("2026-03-01T00:00Z")
    site = open_site()
    site.book("paced", max_impressions=100, **MONTH)
    site.book("house", priority=-1)
    wait_until(lambda: "Could not plan" in caplog.text)
    for day, delivered in ((0, 4), (3, 14)):
        clock.advance(day * 86_400)
        assert all(site.select()["counted"] for _ in range(15))
        assert site.counts("paced")[0] == delivered
    assert len([each for each in caplog.records if each.levelno >= logging.ERROR]) == 1


def test_reading_reports_changes_nothing_that_serves(site, own_redis, open_site):
    site = open_site(redis_url=own_redis.url, policy="gradient")
    server = site.app.server
    site.book(ads=["a", "b"])
    site.select()
    wait_until(lambda: own_redis.call("KEYS", "*:preferences:*") and not server.tallies)
    server.planning.enabled = False
    site.feedback("forged")  # It is answered after a commit, so none is still on its way.
    planning = server.planning
    wait_until(lambda: not planning._planning.locked() and server.feed._stamp == planning._stamp)

    def state():
        keys = [key for key in own_redis.call("KEYS", "*") if ":preferences:" in key]
        return [own_redis.call("GET", key) for key in keys], server.decider.slot(
            "default", server.clock()
        )

    before = wait_until(
        lambda: server.decider.plan.slots["default"].total.impressions.any() and state()
    )
    for path in ("slots/default/stats", "dashboard/slots/default", "campaigns", "gain"):
        site.get(path)
    assert state() == before


def test_a_large_site_is_planned_in_a_process_that_is_replaced_and_ends_with_its_worker(serve):
    service = serve()
    [worker] = re.findall(r"Worker (\d+) started", service.log)

    def planners():
        found = subprocess.run(["pgrep", "-P", worker], capture_output=True, text=True)
        return [int(pid) for pid in found.stdout.split()]

    def is_planned(requests):
        return service.get("inventory")["history"]["requests"] == requests

    service.book()
    service.select()
    wait_until(lambda: is_planned(1))
    assert not planners()

    service.book(slots=["default", *(f"slot{n}" for n in range(MOST_SLOTS_IN_A_THREAD))])
    [first] = wait_until(planners)
    service.select()
    wait_until(lambda: is_planned(2))

    os.kill(first, signal.SIGKILL)
    [second] = wait_until(lambda: set(planners()) - {first})
    service.select()
    wait_until(lambda: is_planned(3))
    assert "The planner ended with status -9" in service.log

    os.kill(int(worker), signal.SIGKILL)
    state = ["ps", "-o", "stat=", "-p", str(second)]
    wait_until(lambda: subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z"))

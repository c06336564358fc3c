"""What serving asks of Redis, in commands and keys."""

import re
from collections import Counter

import pytest

from tests.servers import wait_until
from tests.sites import ad

TALLIES = re.compile(r"^\w+ \S+:(requests|audience):|^SADD")


@pytest.fixture
def site(open_site, own_redis, clock):
    clock.set("2026-03-01T12:00Z")
    site = open_site(redis_url=own_redis.url, policy="classic-thompson")
    site.book(max_impressions=10**6, cpm=1)
    site.import_history(acme=(10**6, 10**4))
    return site


def commands_of(redis, action):
    """The commands that each call to Redis ran, leaving out those of an idle worker."""
    with redis.client() as client, client.monitor() as monitor:
        action()
        redis.call("ECHO", "done")
        calls = []
        while (seen := monitor.next_command())["command"] != "ECHO done":
            if seen["client_type"] != "lua":
                calls.append(Counter())
            if calls and not TALLIES.search(seen["command"]):
                calls[-1][seen["command"].split()[0]] += 1
    return [call for call in calls if call["SETRANGE"] or call["SETBIT"] or call["SCAN"]]


def test_a_select_is_one_call_whatever_the_catalog_holds(site, own_redis):
    site.select()
    [small] = commands_of(own_redis, site.select)

    others = {f"c{n}": {"ads": [ad("a")], "slots": [f"s{n}"]} for n in range(500)}
    site.admin.post("/admin/apply", json={"campaigns": others}).raise_for_status()
    site.select()

    assert commands_of(own_redis, site.select) == [small]
    assert small.total() <= 20


def test_a_page_and_a_click_are_one_call_each(site, own_redis):
    site.book("other")
    site.import_history(acme=(10**6, 10**4), other=(10**6, 10**4))
    token = site.page("default", "default")[0]["token"]
    assert len(commands_of(own_redis, lambda: site.page("default", "default"))) == 1
    assert len(commands_of(own_redis, lambda: site.click(token))) == 1


def test_made_up_names_create_no_keys_fields_or_labels(site, own_redis):
    def footprint():
        labels = [line.split()[0] for line in site.admin.get("/metrics").text.splitlines()]
        fields = own_redis.call("HKEYS", site.app.server.database.keys.uncounted)
        keys = set(own_redis.call("KEYS", "*")) - {site.app.server.database.keys.pending}
        return keys, sorted(fields), labels

    def ask(name):
        site.http.get("/select", params={"slot": name})
        site.http.get(f"/click/{name}")
        site.select(segment=name, exclude=name)

    ask("first")
    for made_later in "plan", "planner", "requests:*", "totals:*":
        wait_until(lambda name=made_later: own_redis.call("KEYS", f"*:{name}"))
    before = footprint()
    for number in range(200):
        ask(f"name{number}")
    assert footprint() == before


def test_dedupe_keys_go_when_the_click_window_has_passed(open_site, own_redis):
    site = open_site(redis_url=own_redis.url, click_window=600)
    site.book()
    site.select()
    [stream] = own_redis.call("KEYS", "*:stream:*")
    assert 500 < own_redis.call("TTL", stream) <= 602
    own_redis.call("PEXPIRE", stream, 1)
    wait_until(lambda: not own_redis.call("KEYS", "*:stream:*"))
    assert site.select()["counted"]
    assert site.counts() == (2, 0, 0)

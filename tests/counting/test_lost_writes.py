"""A Redis that comes back without its last writes, and the workers that put them back."""

import logging

import pytest

from adbandit.store import redo
from adbandit.store.keys import Keys
from tests.api.test_images import picture, stored, upload
from tests.servers import wait_until
from tests.sites import ad

EXEC = b"*1\r\n$4\r\nEXEC\r\n"


class Disk:
    """The append-only file, which a crash can cut short."""

    def __init__(self, server):
        self._server = server
        [self._path] = server.directory.glob("appendonlydir/*.incr.aof")

    def now(self):
        self._server.call("PING")
        return self._path.stat().st_size

    def crash(self, back_to, torn=False):
        """`torn` leaves nearly all of the first lost commit that counted something."""
        self._server.kill()
        commands = self._path.read_bytes()
        if torn:
            back_to = commands.index(EXEC, commands.index(b":delivery:", back_to)) - 5
        self._path.write_bytes(commands[:back_to])
        self._server.start()


@pytest.fixture
def disk(own_redis):
    return Disk(own_redis)


@pytest.fixture
def open_worker(open_site, own_redis):
    return lambda: open_site(redis_url=own_redis.url)


def counted(site):
    return wait_until(lambda: (served := site.select()) and served["counted"] and served["token"])


def figures(site):
    """They must agree, though they come from three kinds of counter."""
    wait_until(lambda: site.health() == "ok" and site.admin.get("/admin/report").is_success)
    total, stats, slot = site.get("report")["total"], site.stats(), site.rows()["acme/a"]
    rows = {(each["impressions"], each["views"], each["clicks"]) for each in (total, stats, slot)}
    return len(rows) == 1 and total["spend"] == stats["spend"] and (*rows.pop(), total["spend"])


def stall(site):
    """Keep a worker from reconnecting, until the function that this returns is called."""
    session = site.app.server.session

    async def refuse(_):
        raise TimeoutError

    session.open = refuse
    return lambda: delattr(session, "open")


@pytest.mark.parametrize(("price", "spend"), [("cpm", 0.042), ("vcpm", 0.04), ("cpc", 20)])
def test_all_is_put_back_once_before_the_next_draw(open_worker, disk, monkeypatch, price, spend):
    monkeypatch.setattr(redo, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(redo, "ADDITIONS_PER_CALL", 7)
    site = open_worker()
    site.book(**{price: 2})
    tokens = [site.select()["token"] for _ in range(5)]
    saved = disk.now()
    tokens += [site.select()["token"] for _ in range(15)]
    for token in tokens:
        site.view(token)
    for token in tokens[::2]:
        site.click(token)

    disk.crash(saved)
    counted(site)
    assert figures(site) == (21, 20, 10, spend)
    disk.crash(saved)
    wait_until(lambda: figures(site) == (21, 20, 10, spend))
    assert [site.click(token) for token in tokens[-2:]] == ["duplicate", "counted"]


def test_a_click_waits_for_the_worker_that_served_its_impression(open_worker, disk):
    server, clicker = open_worker(), open_worker()
    server.book(cpc=1)
    saved = disk.now()
    before, linked, reported = (server.select()["token"] for _ in range(3))
    assert clicker.click(before) == "counted"

    resume = stall(server)
    disk.crash(saved)
    counted(clicker)
    assert clicker.http.get(f"/click/{linked}").status_code == 302
    assert clicker.feedback(reported).status_code == 503
    assert figures(clicker) == (1, 0, 0, 0)

    resume()
    wait_until(lambda: figures(clicker) == (4, 0, 2, 2))
    assert [clicker.click(token) for token in (before, reported)] == ["duplicate", "counted"]
    assert "unknown_impression" not in str(clicker.stats()["uncounted"])


@pytest.mark.parametrize(("limit", "spend"), [("budget", 5), ("max_impressions", 8)])
def test_a_budget_holds_and_a_cap_is_passed_by_at_most_what_was_lost(
    open_worker, disk, limit, spend
):
    slow, quick = open_worker(), open_worker()
    slow.book(cpm=1000, **{limit: 5})
    saved = disk.now()
    for _ in range(3):
        slow.select()
    resume = stall(slow)
    disk.crash(saved)
    for _ in range(5):
        counted(quick)
    resume()
    wait_until(lambda: figures(quick) == (8, 0, 0, spend))
    assert (slow.select(), quick.select()) == (None, None)


@pytest.mark.parametrize("last", ["impression", "click"])
def test_a_torn_commit_counts_once_also_after_the_next_restart(open_worker, disk, own_redis, last):
    site = open_worker()
    site.book(cpc=1)
    token = site.select()["token"]
    wait_until(lambda: not site.app.server.tallies)
    site.feedback("forged")  # It is answered after a commit, so none is still on its way.
    saved = disk.now()
    site.select() if last == "impression" else site.click(token)
    expected = (2, 0, 0, 0) if last == "impression" else (1, 0, 1, 1)

    disk.crash(saved, torn=True)
    wait_until(lambda: figures(site) == expected)
    own_redis.restart()
    assert wait_until(lambda: figures(site)) == expected


def test_a_torn_commit_never_counts_if_its_worker_ended_too(serve, disk, own_redis):
    service = serve(redis_url=own_redis.url)
    service.book()
    service.select()
    saved = disk.now()
    service.select()
    service.stop()

    disk.crash(saved, torn=True)
    service.start()
    wait_until(lambda: not own_redis.call("INFO")["aof_rewrite_in_progress"])
    own_redis.restart()
    assert wait_until(lambda: figures(service)) == (1, 0, 0, 0)


def test_what_no_longer_fits_in_memory_stays_lost(open_worker, disk, monkeypatch, caplog):
    monkeypatch.setattr(redo, "CHUNK_BYTES", 1)
    monkeypatch.setattr(redo, "MAX_BYTES", 1500)
    site = open_worker()
    site.book()
    saved = disk.now()
    tokens = [site.select()["token"] for _ in range(30)]
    disk.crash(saved)
    counted(site)
    assert 1 < site.counts()[0] < 31
    assert site.click(tokens[0]) == "ignored"
    assert any(r.levelno == logging.ERROR and "stays lost" in r.message for r in caplog.records)


def test_a_record_dropped_for_its_age_is_not_taken_for_lost_writes(open_worker, own_redis):
    site = open_worker()
    site.book()
    site.select()
    writers, writer = Keys(site.settings.namespace).writers, site.app.server.session.writer
    drop = "local at = cjson.decode(redis.call('HGET', KEYS[1], ARGV[1]))[2]; "
    drop += "redis.call('HDEL', KEYS[1], ARGV[1]); "
    drop += "redis.call('HSET', KEYS[1], 'dropped', cjson.encode({0, at, '', '', {}}))"
    own_redis.call("EVAL", drop, 1, writers, writer.id)
    counted(site)
    assert site.counts() == (2, 0, 0)

    own_redis.call("HSET", writers, "silent", '[7,1000,"","",{}]')
    open_worker()
    assert not own_redis.call("HEXISTS", writers, "silent")
    assert own_redis.call("HEXISTS", writers, writer.id)


def test_lost_edits_are_put_back(open_worker, disk):
    editor, other = open_worker(), open_worker()
    editor.book(cpm=1)
    saved = disk.now()
    editor.book(cpm=1, max_impressions=2)
    other.book("new", slots=["side"])
    disk.crash(saved)
    counted(other)
    restarted = open_worker()
    assert restarted.select(slot="side")["campaign_id"] == "new"
    assert [restarted.select() is not None for _ in range(2)] == [True, False]


def test_a_lost_image_is_put_back_with_its_campaign_but_a_removed_one_is_not(open_worker, disk):
    uploader, other = open_worker(), open_worker()
    saved = disk.now()
    removed, used = (upload(uploader, picture(seed=seed)).json() for seed in range(2))
    other.book(ads=[ad("a", **used)])
    other.admin.delete(f"/admin{removed['image_url']}").raise_for_status()
    disk.crash(saved)
    wait_until(lambda: other.http.get(used["image_url"]).content == picture(seed=1))
    assert stored(other) == {used["image_url"]: ["acme"]}

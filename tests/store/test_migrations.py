"""Redis data, a backup and links that the last build of format 1 made."""

import asyncio
import json
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import pytest
import redis

from adbandit.settings import Settings
from adbandit.store.backup.file import reading
from adbandit.store.backup.restore import check_backup, restore_backup
from adbandit.store.backup.take import take_backup
from adbandit.store.database import Database
from adbandit.store.keys import FORMAT, Keys
from adbandit.store.migrations import migrate
from adbandit.store.site import agree
from tests.servers import wait_until
from tests.store import releases

FILES = Path(__file__).parent / "format1"
OLD = json.loads((FILES / "site.json").read_text())


@pytest.fixture(autouse=True)
def soon_after(clock):
    clock.set(datetime.fromtimestamp(OLD["time"] + 60, UTC).isoformat())


@pytest.fixture
def load(shared_redis):
    return lambda namespace: releases.load(shared_redis, OLD["redis"], namespace)


@pytest.fixture
def run(shared_redis):
    def run(namespace, job, kind=Database):
        async def on_site():
            async with kind(shared_redis.url, namespace) as database:
                return await job(database)

        return asyncio.run(on_site())

    return run


@pytest.fixture
def restore(run, defaults, clock):
    def restore(path):
        with reading(path) as backup:
            arguments = backup, check_backup(backup), clock()
            run(defaults["namespace"], lambda db: restore_backup(db, *arguments, replace=False))

    return restore


def contents(server, namespace):
    keys = Keys(namespace)
    with redis.from_url(server.url) as client:
        client.hdel(keys.site, "version")
        read = {b"hash": client.hgetall, b"set": client.smembers, b"string": client.get}
        read[b"list"] = lambda key: client.lrange(key, 0, -1)
        return {
            key.decode().removeprefix(keys.prefix): read[client.type(key)](key)
            for key in client.scan_iter(f"{keys.prefix}*")
        }


def assert_whole(site):
    rows = site.get("report", by="day,ad,slot,segment")["rows"]
    for row, old in zip(rows, OLD["report"]["rows"], strict=True):
        assert {name: row[name] for name in old} == old
    assert "gone" in {slot["id"] for slot in site.get("slots")}
    assert site.get("slots/top/history")[0]["impressions"] == 100

    for link in OLD["links"]:
        for event in "view", "click":
            status = site.feedback(link["token"], event=event).json()["status"]
            assert status == ("duplicate" if event in link["events"] else "counted")
        assert site.http.get(f"/click/{link['token']}").headers["location"] == link["url"]
    assert (site.counts("acme"), site.stats("acme")["spend"]) == ((6, 6, 6), 2.4)

    assert [site.select(slot="side") is not None for _ in range(4)] == [True, True, True, False]
    assert site.click(site.select(slot="top")["token"]) == "counted"
    assert site.stats("acme")["spend"] == 2.9


def test_redis_data_and_links_open_whole(load, defaults, open_site):
    load(defaults["namespace"])
    assert_whole(open_site())


def test_a_backup_opens_whole(restore, open_site, tmp_path):
    restore(releases.unexpired(FILES / "site.backup", tmp_path))
    assert_whole(open_site())


def test_taking_a_backup_does_not_migrate(load, run, restore, open_site, shared_redis, tmp_path):
    old, path = load("backed-up"), tmp_path / "site.backup"
    run(old, lambda database: take_backup(database, old, path, OLD["time"]))
    assert shared_redis.call("HGET", Keys(old).site, "format") == "1"
    restore(path)
    assert_whole(open_site())


def test_a_migration_may_be_cut_short_or_overtaken_at_any_step(load, run, shared_redis):
    run(load("at-once"), migrate)
    expected = contents(shared_redis, "at-once")

    class Overtaken(Database):
        """Before the call of that number, another host migrates. This one then goes on."""

        async def call(self, *command, **options):
            if next(calls) == step:
                async with Database(shared_redis.url, namespace) as other:
                    await agree(other, Settings())
                assert contents(shared_redis, namespace) == expected
            return await super().call(*command, **options)

    for step in count():
        calls, namespace = count(), load(f"overtaken{step}")
        run(namespace, migrate, Overtaken)
        assert contents(shared_redis, namespace) == expected
        if next(calls) <= step:
            break
    assert step >= 8


def test_a_host_of_format_1_cannot_catch_up(load, defaults, open_site, shared_redis):
    """So it commits nothing more, and starts afresh, at which it refuses the newer format."""
    keys = Keys(load(defaults["namespace"]))
    version = shared_redis.call("HGET", keys.site, "version")
    sync = "EVAL", OLD["read_changes.lua"], 3, keys.site, keys.catalog, keys.changes, version
    assert shared_redis.call(*sync) == [version, "{}"]
    site = open_site()
    for _ in range(2):
        with pytest.raises(redis.ResponseError, match="names"):
            shared_redis.call(*sync)
        site.book("later")


def test_a_running_host_stops_counting_at_a_newer_format(site, shared_redis, caplog):
    site.book()
    shared_redis.call("HSET", Keys(site.settings.namespace).site, "format", FORMAT + 1)
    assert not site.select()["counted"]
    wait_until(lambda: "upgrade adbandit" in caplog.text)


def test_unknown_fields_and_unsaved_revisions_do_no_harm(site, open_site, shared_redis):
    site.book(cpc=1)
    catalog = Keys(site.settings.namespace).catalog
    saved = json.loads(shared_redis.call("HGET", catalog, "campaign:acme"))
    saved["campaign"]["ads"][0]["colour"] = saved["colour"] = "red"
    shared_redis.call("HSET", catalog, "campaign:acme", json.dumps(saved), "colour:acme", "red")
    revisions = [name for name in shared_redis.call("HKEYS", catalog) if "revision:" in name]
    shared_redis.call("HDEL", catalog, *revisions)

    restarted = open_site()
    assert restarted.click(restarted.select()["token"]) == "counted"

import asyncio

import pytest

from adbandit.store.database import Database
from adbandit.store.keys import Keys
from tests.operations.processes import under_load
from tests.servers import RedisServer, wait_until
from tests.topologies import ClusterSetup, SentinelSetup, make_certificate


@pytest.mark.parametrize("kind", [SentinelSetup, ClusterSetup])
def test_two_instances_carry_on_through_a_failover(kind, serve, tmp_path):
    with kind(tmp_path, password="hunter2", certificate=make_certificate(tmp_path)) as setup:
        one, other = sites = serve(redis_url=setup.url), serve(redis_url=setup.url)
        one.book()
        with under_load(*sites) as load:
            load.wait_for(30)
            replicated = load.clicked.copy()
            setup.wait_for_replica()
            setup.primary.kill()
            if kind is ClusterSetup:
                setup.promote_replica()
            for site in sites:
                wait_until(lambda site=site: "Redis is back" in site.log)
            load.wait_for(30)

        assert {other.click(token) for token in replicated} == {"duplicate"}
        assert "ignored" not in {one.click(token) for token in load.served}
        impressions, _, clicks = other.counts()
        assert clicks == impressions == len(load.served)
        other.book(max_impressions=impressions + 3)
        assert sum(site.select() is not None for site in sites * 5) == 3
        assert "hunter2" not in one.log


def test_what_the_replica_had_not_received_is_put_back(open_site, tmp_path):
    with ClusterSetup(tmp_path) as cluster:
        site = open_site(redis_url=cluster.url)
        site.book()
        kept = site.select()["token"]
        cluster.wait_for_replica()
        cluster.replica.call("CONFIG", "SET", "masterauth", "wrong")
        cluster.primary.call("CLIENT", "KILL", "TYPE", "replica")
        lost = site.select()["token"]
        assert [site.click(kept), site.click(lost)] == ["counted", "counted"]
        cluster.primary.kill()
        cluster.promote_replica()

        fresh = wait_until(lambda: (served := site.select())["counted"] and served["token"])
        assert site.counts() == (3, 0, 2)
        assert [site.click(t) for t in (lost, kept, fresh)] == ["duplicate", "duplicate", "counted"]
        assert site.counts() == (3, 0, 3)


def test_moving_a_site_to_another_shard_loses_nothing(open_site, defaults, tmp_path):
    with ClusterSetup(tmp_path) as cluster:
        sites = open_site(redis_url=cluster.url), open_site(redis_url=cluster.url)
        sites[0].book()
        with under_load(*sites) as load:
            load.wait_for(20)
            cluster.move_slot(Keys(defaults["namespace"]).site)
            load.wait_for(20)
        wait_until(lambda: sites[0].health() == "ok")
        assert "ignored" not in {sites[0].click(token) for token in load.served}
        assert sites[0].counts() == (len(load.served), 0, len(load.served))
        assert cluster.primary.call("DBSIZE") == 0


def test_while_a_site_is_on_two_shards_its_ads_go_out_uncounted(open_site, tmp_path, caplog):
    with ClusterSetup(tmp_path) as cluster:
        # A shard that has just been added has no slots, so clients do not know it.
        for node in cluster.other, cluster.primary, cluster.replica:
            node.call("CLUSTER", "DELSLOTS", 0)
        site = open_site(redis_url=cluster.url)
        site.book()
        token, key = site.select()["token"], Keys(site.settings.namespace).site
        slot = cluster.primary.call("CLUSTER", "KEYSLOT", key)
        source, target = (node.call("CLUSTER", "MYID") for node in (cluster.primary, cluster.other))
        cluster.other.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source)
        cluster.primary.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target)
        cluster.primary.call("MIGRATE", "127.0.0.1", cluster.other.port, key, 0, 5000)

        async def read_moved_key():
            async with Database(cluster.url, site.settings.namespace) as database:
                return await database.call("HGET", key, "timezone")

        assert asyncio.run(read_moved_key()) == "UTC"
        assert not site.select()["counted"]
        assert site.http.get(f"/click/{token}").status_code == 302
        assert site.admin.put("/admin/slots/top", json={}).status_code == 503
        cluster.move_slot(key)
        wait_until(lambda: site.select()["counted"])
        assert site.counts() == (2, 0, 1)
        assert "Traceback" not in caplog.text


@pytest.mark.parametrize("policy", ["volatile-lru", "allkeys-random"])
def test_eviction_never_counts_a_click_twice(policy, open_site, tmp_path):
    with RedisServer(tmp_path / "redis", f"maxmemory-policy {policy}") as redis:
        site = open_site(redis_url=redis.url)
        site.book()
        tokens = [site.select()["token"] for _ in range(5)]
        assert {site.click(token) for token in tokens} == {"counted"}
        redis.call("CONFIG", "SET", "maxmemory", 1)
        wait_until(lambda: not redis.call("KEYS", "*:stream:*"))
        redis.call("CONFIG", "SET", "maxmemory", 0)

        wait_until(lambda: site.admin.get("/admin/stats").is_success and site.health() == "ok")
        site.book()
        left = site.counts()
        assert left == ((5, 0, 5) if policy == "volatile-lru" else (0, 0, 0))
        fresh = [site.select()["token"] for _ in range(5)]
        assert {site.click(token) for token in tokens} == {"ignored"}
        assert {site.click(token) for token in fresh} == {"counted"}
        assert site.counts() == (left[0] + 5, 0, left[2] + 5)

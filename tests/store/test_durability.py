import asyncio

import pytest

from adbandit.errors import UserError
from adbandit.store.durability import inspect_redis
from tests.servers import RedisServer, free_port
from tests.topologies import ClusterSetup, SentinelSetup, make_certificate

EVICTING = ["maxmemory 100mb", "maxmemory-policy volatile-lru"]


def inspect(url):
    return asyncio.run(inspect_redis(url))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ([], []),
        (["maxmemory 100mb"], []),
        (["maxmemory-policy allkeys-lru"], []),
        (EVICTING, ["evicts keys"]),
        (["appendfsync always"], []),
        (["appendfsync everysec"], ["can answer before it writes"]),
        (["appendonly no"], ["keeps nothing on disk"]),
        (["appendonly no", "save 60 1"], ["since its last snapshot"]),
        ([*EVICTING, "appendonly no", 'rename-command CONFIG ""'], ["evicts", "no append-only"]),
        (["appendonly no", 'rename-command INFO ""'], []),
    ],
)
def test_a_redis_that_can_lose_counts_is_reported(config, expected, tmp_path):
    with RedisServer(tmp_path, *config) as server:
        warnings = inspect(server.url)
    assert len(warnings) == len(expected)
    assert all(words in warning for words, warning in zip(expected, warnings, strict=True))


@pytest.mark.parametrize("form", ["redis://{}", "redis+sentinel://{}/ads", "redis+cluster://{}"])
def test_a_redis_that_is_away_is_no_error(form):
    assert inspect(form.format(f"127.0.0.1:{free_port()}")) == []


@pytest.mark.parametrize("kind", [RedisServer, SentinelSetup, ClusterSetup])
def test_a_wrong_password_or_an_untrusted_certificate_is_refused(kind, tmp_path):
    certificate = make_certificate(tmp_path)
    with kind(tmp_path, password="hunter2", certificate=certificate) as server:
        assert inspect(server.url) == []
        for wrong in (
            server.url.replace("hunter2", "hunter3"),
            server.url.replace(":hunter2@", ""),
        ):
            with pytest.raises(UserError, match="ADBANDIT_REDIS_URL: Redis refused the login"):
                inspect(wrong)
        with pytest.raises(UserError, match="certificate is not trusted"):
            inspect(server.url.replace(f"ssl_ca_certs={certificate}", ""))


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("redis+cluster://{}", "not a cluster"),
        ("redis://{}/99", "no database of that number"),
        ("redis://:unwanted@{}", "refused the login"),
    ],
)
def test_a_url_that_does_not_fit_a_single_server_is_refused(form, cause, tmp_path):
    with RedisServer(tmp_path) as server, pytest.raises(UserError, match=cause):
        inspect(form.format(f"127.0.0.1:{server.port}"))


def test_a_sentinel_needs_its_own_form_of_url(tmp_path):
    with SentinelSetup(tmp_path) as setup, pytest.raises(UserError, match=r"use redis\+sentinel"):
        inspect(setup.sentinel.url)


def test_every_shard_is_asked_and_needs_the_cluster_form_of_url(tmp_path):
    with ClusterSetup(tmp_path) as setup:
        setup.other.call("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        [warning] = inspect(setup.url)
        assert "allkeys-lru" in warning
        with pytest.raises(UserError, match=r"use redis\+cluster"):
            inspect(setup.primary.url)

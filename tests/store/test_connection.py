import asyncio
import ssl
import subprocess
from contextlib import aclosing, suppress

import pytest
import redis

from adbandit.store import connection
from adbandit.store.connection import FAULTS, connect
from benchmarks.faults.proxy import Proxy
from tests.servers import RedisServer, free_port, wait_until
from tests.topologies import ClusterSetup, SentinelSetup, make_certificate

KEY = "{site}:count"
INCREMENT = "return redis.call('INCR', KEYS[1])"


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def client_of(run):
    clients = []

    def client_of(server):
        clients.append(connect(server.url))
        return clients[-1]

    yield client_of
    for client in clients:
        run(client.aclose())


async def within(seconds, command):
    async with asyncio.timeout(seconds):
        return await command


async def cancel_once_sent(server, command):
    """Redis holds the command until it has been cancelled."""
    server.call("CLIENT", "PAUSE", 60_000, "WRITE")
    task = asyncio.create_task(command)
    await asyncio.to_thread(wait_until, lambda: server.call("INFO")["blocked_clients"])
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    server.call("CLIENT", "UNPAUSE")


def write_until_it_reaches(server, client, run):
    """Every write has a deadline far shorter than the client's own timeouts."""

    def reached():
        with suppress(*FAULTS):
            run(within(0.2, client.set(KEY, f"for {server.port}")))
            return server.call("GET", KEY) == f"for {server.port}"

    wait_until(reached)


@pytest.mark.parametrize("kind", [RedisServer, SentinelSetup, ClusterSetup])
def test_every_layout_takes_a_crowd_of_commands_over_tls_with_a_password(kind, tmp_path):
    async def use(url):
        async with aclosing(connect(url)) as client:
            digest = await client.script_load(INCREMENT)
            counts = await asyncio.gather(*(client.evalsha(digest, 1, KEY) for _ in range(300)))
            await client.hset("{site}:names", "sale", "夏季")
            await client.set("{elsewhere}:count", 1)
            keys = [key async for key in client.scan_iter("{site}:*")]
            return sorted(counts), await client.hgetall("{site}:names"), sorted(keys)

    with kind(tmp_path, password="hunter2", certificate=make_certificate(tmp_path)) as server:
        assert asyncio.run(use(server.url)) == (
            list(range(1, 301)),
            {"sale": "夏季"},
            [KEY, "{site}:names"],
        )


def test_a_cancelled_command_leaves_no_reply_for_the_next(tmp_path, run, client_of):
    with RedisServer(tmp_path) as server:
        client = client_of(server)
        run(client.mset({"a": "first", "b": "second"}))
        run(cancel_once_sent(server, client.getdel("a")))
        assert run(client.get("b")) == "second"


def test_scripts_get_their_own_replies_in_a_crowd_and_after_a_cancellation(
    tmp_path, run, client_of
):
    async def crowd():
        return await asyncio.gather(*(client.evalsha(echo, 0, n) for n in range(100)))

    with RedisServer(tmp_path) as server:
        client = client_of(server)
        echo = run(client.script_load("return tonumber(ARGV[1])"))
        assert run(crowd()) == list(range(100))
        run(cancel_once_sent(server, client.evalsha(echo, 0, -1)))
        assert run(crowd()) == list(range(100))


def test_a_command_without_a_reply_ends_and_is_not_sent_again(
    tmp_path, run, client_of, monkeypatch
):
    with RedisServer(tmp_path) as server:
        client = client_of(server)
        run(client.ping())
        monkeypatch.setattr(connection, "TIMEOUT", 0.1)
        server.freeze()
        with pytest.raises(FAULTS, match="did not answer"):
            run(client.incr(KEY))
        server.thaw()
        assert wait_until(lambda: server.call("GET", KEY)) == "1"


def test_a_restarted_server_is_reached_again(tmp_path, run, client_of):
    with RedisServer(tmp_path) as server:
        client = client_of(server)
        run(client.incr(KEY))
        server.kill()
        with pytest.raises(FAULTS):
            run(client.incr(KEY))
        server.start()
        assert run(client.incr(KEY)) == 2


def test_sentinel_leads_past_a_frozen_sentinel_and_a_frozen_primary(tmp_path, run, client_of):
    with SentinelSetup(tmp_path) as setup:
        client = client_of(setup)
        setup.idle_sentinel.freeze()
        write_until_it_reaches(setup.primary, client, run)
        setup.primary.freeze()
        write_until_it_reaches(setup.replica, client, run)


def test_a_replaced_primary_is_left_while_it_still_takes_writes(tmp_path, run, client_of):
    with SentinelSetup(tmp_path) as setup:
        client = client_of(setup)
        write_until_it_reaches(setup.primary, client, run)
        setup.sentinel.call("SENTINEL", "FAILOVER", "ads")
        setup.wait_for_promotion()
        write_until_it_reaches(setup.replica, client, run)
        assert setup.primary.call("INFO")["role"] == "master"


@pytest.mark.parametrize("fault", [RedisServer.freeze, RedisServer.kill])
def test_a_cluster_client_finds_the_promoted_replica(fault, tmp_path, run, client_of):
    with ClusterSetup(tmp_path) as setup:
        client = client_of(setup)
        write_until_it_reaches(setup.primary, client, run)
        fault(setup.primary)
        setup.promote_replica()
        write_until_it_reaches(setup.replica, client, run)


def test_a_cluster_client_follows_a_moved_slot(tmp_path, run, client_of):
    with ClusterSetup(tmp_path) as setup:
        client = client_of(setup)
        run(client.eval(INCREMENT, 1, KEY))
        setup.move_slot(KEY)
        assert run(client.eval(INCREMENT, 1, KEY)) == 2
        assert setup.other.call("GET", KEY) == "2"


def test_sentinels_that_are_away_are_named_in_a_short_line(run):
    port = free_port()
    client = connect(f"redis+sentinel://127.0.0.1:{port}/ads")
    with pytest.raises(FAULTS, match=f"127.0.0.1:{port}") as fault:
        run(client.ping())
    run(client.aclose())
    assert len(str(fault.value)) < 300


def test_after_a_failover_behind_one_address_the_new_primary_is_found(tmp_path, run):
    async def fail_over(old, new):
        async with Proxy(old.port) as address, aclosing(connect(address.redis_url)) as client:
            digest = await client.script_load(INCREMENT)
            new.call("SCRIPT", "LOAD", INCREMENT)
            await asyncio.gather(*(client.evalsha(digest, 1, KEY) for _ in range(10)))
            old.call("FAILOVER")
            wait_until(lambda: new.call("INFO")["role"] == "master")
            wait_until(lambda: old.call("INFO")["master_failover_state"] == "no-failover")
            address.target_port = new.port
            with pytest.raises(FAULTS):
                await client.evalsha(digest, 1, KEY)
            return await asyncio.gather(*(client.evalsha(digest, 1, KEY) for _ in range(10)))

    with (
        RedisServer(tmp_path / "old") as old,
        RedisServer(tmp_path / "new", f"replicaof 127.0.0.1 {old.port}") as new,
    ):
        wait_until(lambda: old.call("INFO").get("slave0", {}).get("state") == "online")
        assert sorted(run(fail_over(old, new))) == list(range(11, 21))


def test_a_plain_private_authority_is_trusted_under_the_defaults_of_python_3_13(
    tmp_path, run, client_of, monkeypatch
):
    def strict_context(*args, make=ssl.create_default_context, **options):
        context = make(*args, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    commands = """
    openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=authority -keyout ca.key -out ca.pem
    openssl req -nodes -newkey rsa:2048 -subj /CN=redis -keyout key.pem -out request.pem
    echo subjectAltName=IP:127.0.0.1 > names
    openssl x509 -req -in request.pem -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names >own.pem
    cat own.pem ca.pem key.pem > all.pem
    """
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True, capture_output=True)
    with RedisServer(tmp_path, certificate=tmp_path / "all.pem") as server:
        monkeypatch.setattr(ssl, "create_default_context", strict_context)
        with pytest.raises(FAULTS, match="certificate verify failed"):
            redis.from_url(server.url).ping()
        assert run(client_of(server).ping())

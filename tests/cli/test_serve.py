import os
import signal
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.cli.commands import one_line
from tests.operations.processes import private_redis_pid, under_load, workers
from tests.servers import RedisServer, wait_until
from tests.sites import adbandit


def test_the_private_redis_starts_and_stops_with_the_service_and_keeps_everything(serve):
    service = serve(redis_url=None)
    service.book(max_impressions=3)
    clicked, unclicked = service.select()["token"], service.select()["token"]
    service.click(clicked)
    campaign, children = (
        service.get("campaigns/acme"),
        [*workers(service), private_redis_pid(service)],
    )
    assert "another adbandit is using" in one_line(service.run("serve", "--port", 0))
    assert private_redis_pid(service) == children[-1]

    assert service.stop() == 0
    for pid in children:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)

    service.start()
    assert service.get("campaigns/acme") == campaign
    assert [service.click(clicked), service.click(unclicked)] == ["duplicate", "counted"]
    assert [service.select() is not None for _ in range(2)] == [True, False]
    assert service.counts() == (3, 0, 2)


def test_nothing_acknowledged_is_lost_when_the_private_redis_or_the_service_is_killed(serve):
    service = serve(redis_url=None)
    service.book()
    with under_load(service) as load:
        load.wait_for(30)
        os.kill(private_redis_pid(service), signal.SIGKILL)
        wait_until(lambda: "Redis is back" in service.log)
        load.wait_for(30)
        assert service.log.count("Redis is away") == 1
        service.process.kill()
        service.process.wait()
        service.start()
        load.wait_for(30)
    assert {service.click(token) for token in load.clicked} == {"duplicate"}
    assert "ignored" not in {service.click(token) for token in load.served}
    impressions, _, clicks = service.counts()
    assert clicks == len(load.served) <= impressions <= len(load.served) + 2 * load.VISITORS


def test_a_service_started_before_redis_waits_and_is_not_ready(serve, own_redis):
    own_redis.stop()
    service = serve(redis_url=own_redis.url)
    statuses = [service.http.get(path).status_code for path in ("/healthz", "/readyz", "/select")]
    assert statuses == [200, 503, 503]
    own_redis.start()
    wait_until(lambda: service.health() == "ok")
    service.book()
    assert service.select()["counted"]
    assert service.log.count("Waiting for Redis") == 1


def test_a_busy_port_is_named(defaults):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = one_line(adbandit("serve", "--port", port, **defaults))
    assert f"port {port}: address already in use" in message


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("policy", "ucb:c=-1"),
        ("timezone", "Mars/Olympus"),
        ("trusted_networks", "10.0.0.0/33"),
        ("redis_url", "redis://:hunter2@127.0.0.1:port"),
    ],
)
def test_a_wrong_setting_is_named(name, value, defaults):
    message = one_line(adbandit("serve", "--port", 0, **defaults | {name: value}))
    assert f"ADBANDIT_{name.upper()}" in message
    assert "hunter2" not in message


def test_a_redis_that_can_lose_counts_is_reported_at_start(serve, tmp_path):
    lossy = "appendonly no", "maxmemory 100mb", "maxmemory-policy volatile-lru"
    with RedisServer(tmp_path / "redis", *lossy) as redis:
        log = serve(redis_url=redis.url).log
    assert (log.count("keeps nothing on disk"), log.count("evicts keys")) == (1, 1)


def test_a_redis_that_can_evict_any_key_is_refused_even_if_it_comes_late(serve, tmp_path):
    redis = RedisServer(tmp_path / "redis", "maxmemory 100mb", "maxmemory-policy allkeys-lru")
    service = serve(redis_url=redis.url)
    with redis:
        assert service.process.wait(60) == 1
        assert "maxmemory-policy noeviction" in service.log
        assert "maxmemory-policy noeviction" in one_line(service.run("serve", "--port", 0))


def test_a_users_own_modules_on_the_path_harm_nothing(serve, tmp_path, monkeypatch):
    for name in "app", "loadtest", "benchmarks", "tests":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('not ours')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    service = serve()
    assert service.run("loadtest", "--requests", 20).returncode == 0
    assert service.run("--version").stdout == f"adbandit {version('adbandit')}\n"


def test_importing_the_package_loads_no_library():
    code = "import sys, adbandit; print(*{'numpy', 'fastapi', 'redis'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []

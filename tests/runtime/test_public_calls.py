"""The public calls as they are on the wire."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest

from adbandit.runtime.throwaway import COMMAND, environment
from tests.operations.processes import workers
from tests.runtime.wire import Connection, request
from tests.servers import free_port, wait_until
from tests.sites import Site

SELECT, HEALTH = request("GET", "/select"), request("GET", "/healthz")


@pytest.fixture
def dial():
    with ExitStack() as stack:
        yield lambda site: stack.enter_context(
            closing(Connection((site.http.base_url.host, site.http.base_url.port)))
        )


def test_one_connection_carries_every_kind_of_answer_also_to_an_escaped_path(site, dial):
    site.book()
    token, connection = site.select()["token"], dial(site)
    site.click(token)
    for method, path, body, status in [
        ("GET", "/select?exclude=acme", "", 204),
        ("GET", "/select?slot=nowhere", "", 404),
        ("GET", "/select?width=wide", "", 422),
        ("HEAD", "/select?slot=nowhere", "", 404),
        ("POST", "/select/page", '{"slots": ["nowhere"]}', 200),
        ("POST", "/select/page", "{", 422),
        ("POST", "/select/page", " " * 200_000, 413),
        ("POST", "/feedback", json.dumps({"token": token}), 200),
        ("OPTIONS", "/feedback", "", 204),
        ("PUT", "/feedback", "{}", 405),
        ("GET", f"/click/{token}", "", 302),
        ("GET", "/click/forged", "", 400),
    ]:
        answer = connection.ask(request(method, path, body))
        assert answer.status == status, path
        assert answer == connection.ask(request(method, f"/%{ord(path[1]):x}{path[2:]}", body))


def test_requests_are_answered_in_order_however_they_arrive(site, dial):
    site.book()
    connection, page = dial(site), request("POST", "/select/page", '{"slots": ["default"]}')
    for pieces in [
        [SELECT, HEALTH, page],
        [SELECT + HEALTH + page],
        [SELECT, HEALTH[:9], HEALTH[9:] + page[:-5], page[-5:]],
        [SELECT + HEALTH[:9], HEALTH[9:], page],
    ] * 5:
        for piece in pieces:
            connection.send(piece)
        firsts = [next(iter(json.loads(connection.answer().body))) for _ in range(3)]
        assert firsts == ["slot", "status", "ads"]
    assert site.counts() == (40, 0, 0)


@pytest.mark.parametrize("options", [{"version": "1.0"}, {"headers": "Connection: close\r\n"}])
def test_a_connection_ends_when_asked_to(options, site, dial):
    site.book()
    connection = dial(site)
    _, headers, body = connection.ask(request("GET", "/select", **options))
    assert (headers["connection"], json.loads(body)["counted"]) == ("close", True)
    assert connection.ends()


def test_the_idle_timeout_is_a_setting(serve, dial):
    """The one test in which the server's own timer runs out."""
    service = serve(idle_timeout=1)
    silent, answered = dial(service), dial(service)
    assert "connection" not in answered.ask(HEALTH).headers
    assert silent.ends()
    assert answered.ends()


@pytest.mark.parametrize("ahead", [-100_000, 100_000])
def test_requests_are_answered_when_the_loops_clock_is_not_monotonic_time(
    ahead, open_site, dial, monkeypatch
):
    """The two differ on a Mac that has slept."""
    real = time.monotonic
    for name, module in list(sys.modules.items()):
        if name.startswith(("adbandit.", "time")) and vars(module).get("monotonic") is real:
            monkeypatch.setattr(module, "monotonic", lambda: real() + ahead)
    site = open_site()
    site.book()
    connections = [dial(site) for _ in range(20)]
    for _ in range(3):
        site.health()  # The loop has now run any timer that was due.
        assert all(json.loads(each.ask(SELECT).body)["counted"] for each in connections)


def test_an_answer_in_flight_is_sent_before_the_service_stops(serve, dial, own_redis):
    service = serve(redis_url=own_redis.url)
    service.book()
    connection = dial(service)
    connection.ask(SELECT)
    own_redis.freeze()
    try:
        idle = dial(service)
        connection.send(SELECT)
        idle.ask(HEALTH)
        service.process.terminate()
        assert idle.ends()
    finally:
        own_redis.thaw()
    _, headers, body = connection.answer()
    assert (headers["connection"], json.loads(body)["counted"]) == ("close", True)
    wait_until(lambda: service.process.poll() == 0)


def test_a_caller_that_pipelines_and_hangs_up_is_not_billed(serve, dial):
    service = serve()
    service.book()
    connection = dial(service)
    connection.ask(SELECT)
    [worker] = workers(service)
    os.kill(worker, signal.SIGSTOP)
    try:
        connection.send(SELECT * 100)
        connection.close()
    finally:
        os.kill(worker, signal.SIGCONT)
    wait_until(lambda: service.stats()["uncounted"] == {"select": {"hung_up": 1}})
    assert service.counts() == (1, 0, 0)
    assert "Traceback" not in service.log


def test_more_idle_connections_than_files_stop_no_counting(defaults):
    port = free_port()
    command = ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", *COMMAND, "serve", "--port", str(port)]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, env=environment(**defaults)))
        stack.callback(process.terminate)
        site = Site(f"http://127.0.0.1:{port}", keep_alive=False)
        stack.callback(site.close)
        wait_until(site.health, timeout=120)
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        site.book()
        assert site.click(site.select()["token"]) == "counted"
        assert site.counts() == (1, 0, 1)

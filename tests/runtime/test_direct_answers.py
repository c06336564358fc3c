"""Public calls that `adbandit serve` answers without uvicorn's ASGI cycle."""

import json
import os
import signal
import socket
from contextlib import ExitStack
from http.client import parse_headers

import pytest

from adbandit.runtime.whole_requests import RequestReader, lines
from tests.servers import wait_until
from tests.sites import BROWSER


def request(method, path, body="", headers="", version="1.1"):
    head = f"{method} {path} HTTP/{version}\r\nHost: ads\r\nUser-Agent: {BROWSER}\r\n{headers}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


class Connection:
    def __init__(self, stack, service):
        address = service.http.base_url.host, service.http.base_url.port
        self.socket = stack.enter_context(socket.create_connection(address, timeout=20))
        self.file = stack.enter_context(self.socket.makefile("rb"))

    def ask(self, sent):
        self.socket.sendall(sent)
        return self.answer(has_body=not sent.startswith(b"HEAD"))

    def answer(self, has_body=True):
        status, headers = self.file.readline(), dict(parse_headers(self.file))
        assert headers.pop("date")
        return status, headers, self.file.read(has_body * int(headers.get("content-length", 0)))


@pytest.fixture
def dial():
    with ExitStack() as stack:
        yield lambda service: Connection(stack, service)


def test_a_direct_answer_is_the_one_that_asgi_gives(serve, dial):
    service = serve()
    service.book()
    token, connection = service.select()["token"], dial(service)
    service.click(token)
    for method, path, body in [
        ("GET", "/select?exclude=acme", ""),
        ("GET", "/select?slot=nowhere", ""),
        ("GET", "/select?width=wide", ""),
        ("HEAD", "/select?slot=nowhere", ""),
        ("POST", "/select/page", '{"slots": ["nowhere"]}'),
        ("POST", "/select/page", "{"),
        ("POST", "/feedback", json.dumps({"token": token})),
        ("OPTIONS", "/feedback", ""),
        ("PUT", "/feedback", "{}"),
        ("GET", f"/click/{token}", ""),
        ("GET", "/click/forged", ""),
    ]:
        direct, escaped = request(method, path, body), f"/%{ord(path[1]):x}{path[2:]}"
        assert RequestReader({}).read(direct)
        assert not RequestReader({}).read(request(method, escaped, body))
        assert connection.ask(direct) == connection.ask(request(method, escaped, body))


def test_requests_are_answered_in_order_however_they_arrive(serve, dial):
    service = serve()
    service.book()
    connection, select, health = (
        dial(service),
        request("GET", "/select"),
        request("GET", "/healthz"),
    )
    page = request("POST", "/select/page", '{"slots": ["default"]}')
    connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for pieces in [
        [select, health, page],
        [select + health + page],
        [select, health[:9], health[9:] + page[:-5], page[-5:]],
        [select + health[:9], health[9:], page],
    ] * 5:
        for piece in pieces:
            connection.socket.sendall(piece)
        firsts = [next(iter(json.loads(connection.answer()[2]))) for _ in range(3)]
        assert firsts == ["slot", "status", "ads"]
    assert service.counts() == (40, 0, 0)


def test_a_connection_ends_when_asked_to_or_when_idle(serve, dial):
    service = serve(idle_timeout=1)
    service.book()
    for options in {"version": "1.0"}, {"headers": "Connection: close\r\n"}, {}:
        connection = dial(service)
        _, headers, body = connection.ask(request("GET", "/select", **options))
        assert json.loads(body)["counted"]
        assert headers.get("connection") == ("close" if options else None)
        assert connection.file.read() == b""


def test_an_answer_in_flight_is_sent_before_the_service_stops(serve, dial, own_redis):
    service = serve(redis_url=own_redis.url)
    service.book()
    connection = dial(service)
    connection.ask(request("GET", "/select"))
    os.kill(own_redis.process.pid, signal.SIGSTOP)
    try:
        idle = dial(service)
        connection.socket.sendall(request("GET", "/select"))
        idle.ask(request("GET", "/healthz"))
        service.process.terminate()
        assert idle.file.read() == b""
    finally:
        os.kill(own_redis.process.pid, signal.SIGCONT)
    _, headers, body = connection.answer()
    assert (headers["connection"], json.loads(body)["counted"]) == ("close", True)
    wait_until(lambda: service.process.poll() == 0)


def test_a_header_cannot_start_another():
    with pytest.raises(ValueError, match="location"):
        lines([(b"location", b"https://shop.example/\r\nset-cookie: a=b")])

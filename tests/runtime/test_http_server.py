import re
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress

import pytest
import uvicorn

from adbandit.runtime import http_server
from adbandit.runtime.http_server import HttpProtocol
from adbandit.runtime.throwaway import COMMAND, environment
from tests.servers import free_port, wait_until
from tests.sites import Site

REQUEST = b"POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 4\r\n\r\nbody"


async def read_and_answer(scope, receive, send):
    size, more = 0, True
    while more:
        message = await receive()
        size, more = size + len(message.get("body", b"")), message.get("more_body")
    if scope["path"] == "/slow":
        await receive()
    await send({"type": "http.response.start", "status": 204, "headers": [(b"read", b"%d" % size)]})
    await send({"type": "http.response.body"})


@pytest.fixture
def server():
    config = uvicorn.Config(
        read_and_answer,
        port=0,
        loop="uvloop",
        http=HttpProtocol,
        lifespan="off",
        log_config=None,
        timeout_keep_alive=60,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    wait_until(lambda: server.started)
    yield server
    server.should_exit = True
    thread.join()


@pytest.fixture
def dial(server):
    address = server.servers[0].sockets[0].getsockname()
    with ExitStack() as stack:
        yield lambda: stack.enter_context(socket.create_connection(address, timeout=20))


def status(connection):
    return int(connection.recv(4096).split()[1])


def test_requests_that_arrive_byte_by_byte_are_answered(dial):
    connection = dial()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for _ in range(3):
        for byte in REQUEST:
            connection.send(bytes([byte]))
        assert status(connection) == 204


def test_a_large_body_is_not_taken_for_headers(dial):
    connection = dial()
    connection.sendall(b"POST / HTTP/1.1\r\ncontent-length: 2000000\r\n\r\n" + b"x" * 2_000_000)
    assert status(connection) == 204


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\ncookie: "])
def test_a_head_without_end_is_refused(start, dial):
    connection = dial()
    with suppress(ConnectionError):
        connection.sendall(start + b"x" * 2_000_000)
    assert status(connection) == 431


@pytest.mark.parametrize("sent", [REQUEST[:10], REQUEST[:-1]])
def test_an_unfinished_request_is_dropped(sent, dial, monkeypatch):
    monkeypatch.setattr(http_server, "REQUEST_SECONDS", 0.05)
    connection = dial()
    connection.sendall(sent)
    assert connection.recv(1) == b""


def test_a_silent_connection_is_dropped(server, dial):
    server.config.timeout_keep_alive = 0.05
    assert dial().recv(1) == b""


def test_past_the_limit_the_longest_idle_connection_makes_room(dial, monkeypatch):
    monkeypatch.setattr(http_server, "MAX_CONNECTIONS", 2)
    oldest = dial()
    oldest.sendall(REQUEST)
    assert status(oldest) == 204
    for _ in range(2):
        newer = dial()
        newer.sendall(REQUEST)
        assert status(newer) == 204
    assert oldest.recv(1) == b""


def test_past_the_limit_with_none_idle_a_connection_gets_503(server, dial, monkeypatch):
    monkeypatch.setattr(http_server, "MAX_CONNECTIONS", 4)
    for _ in range(4):
        dial().sendall(b"GET /slow HTTP/1.1\r\n\r\n")
    wait_until(lambda: len(server.server_state.tasks) == 4)
    assert status(dial()) == 503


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


def test_the_idle_timeout_is_a_setting(serve):
    port = int(serve(idle_timeout=1).url.rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        assert connection.recv(1) == b""


@pytest.mark.parametrize("piece", [1, 1000])
@pytest.mark.parametrize(
    "body",
    [b"content-length: 4\r\n\r\nbody", b"transfer-encoding: chunked\r\n\r\n4\r\nbody\r\n0\r\n\r\n"],
)
def test_a_request_that_offers_an_upgrade_keeps_its_body(body, piece, dial):
    offer = b"connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAEA\r\n"
    sent = (b"POST / HTTP/1.1\r\n" + offer + body) * 2 + REQUEST
    connection, answers = dial(), b""
    for start in range(0, len(sent), piece):
        connection.sendall(sent[start : start + piece])
    while answers.count(b"\r\n\r\n") < 3:
        answers += connection.recv(4096) or pytest.fail("the connection was closed")
    assert re.findall(rb"read: (\d+)", answers) == [b"4"] * 3


def test_a_tunnel_is_refused(dial):
    connection = dial()
    connection.sendall(b"CONNECT a:1 HTTP/1.1\r\n\r\n")
    assert status(connection) == 400

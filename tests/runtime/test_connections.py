import socket
import threading
from contextlib import ExitStack, suppress

import pytest
import uvicorn

from adbandit.runtime import connections
from adbandit.runtime.connections import BoundedConnection
from tests.servers import wait_until

REQUEST = b"POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 4\r\n\r\nbody"


async def read_and_answer(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


@pytest.fixture
def server():
    config = uvicorn.Config(
        read_and_answer,
        port=0,
        loop="uvloop",
        http=BoundedConnection,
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
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.05)
    connection = dial()
    connection.sendall(sent)
    assert connection.recv(1) == b""


def test_a_silent_connection_is_dropped(server, dial):
    server.config.timeout_keep_alive = 0.05
    assert dial().recv(1) == b""


def test_connections_past_the_limit_get_503_and_the_others_are_served(dial, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 4)
    accepted = [dial() for _ in range(4)]
    assert status(dial()) == 503
    accepted[0].sendall(REQUEST)
    assert status(accepted[0]) == 204

"""The bounds on connections, with a small application. Seconds pass only when a test says so."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

from adbandit.runtime import http_connections
from adbandit.runtime.http_connections import STALL_SECONDS, Connections
from adbandit.runtime.http_server import MAX_HEAD_BYTES, PROGRESS_BYTES
from tests.runtime.wire import Connection, request
from tests.servers import wait_until
from tests.sites import threaded_server

IDLE_SECONDS = 65
REQUEST = request("POST", "/", "body")
CHUNKED = b"POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n4\r\nbody\r\n0\r\n"
FLOOD_BYTES = 20_000_000


class App:
    """Says how much it has read. The query is the length of the answer's body."""

    def __init__(self):
        self.released = asyncio.Event()
        self.held = self.answered = 0

    async def __call__(self, scope, receive, send):
        if scope["type"] == "lifespan":
            for _ in range(2):
                await send({"type": (await receive())["type"] + ".complete"})
            return
        if scope["path"] == "/held":
            self.held += 1
            await self.released.wait()
        size, more = 0, scope["path"] != "/unread"
        while more:
            message = await receive()
            size, more = size + len(message.get("body", b"")), message.get("more_body")
        body = b"x" * int(scope["query_string"] or 0)
        headers = [(b"read", b"%d" % size), (b"content-length", b"%d" % len(body))]
        headers.append((b"path", scope["path"].encode()))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        self.answered += 1


class Rig:
    def __init__(self, stack):
        self.app, self.stack = App(), stack
        self.server = stack.enter_context(threaded_server(self.app, IDLE_SECONDS))
        stack.callback(self.release)

    def dial(self):
        return self.stack.enter_context(closing(Connection(self.server.address)))

    def release(self):
        self.server.loop.call_soon_threadsafe(self.app.released.set)

    def catch_up(self):
        """Return once the server has seen to all that was sent before."""
        with closing(Connection(self.server.address)) as other:
            other.ask(request("GET", "/", headers="Connection: close\r\n"))
            assert other.ends()

    def pass_seconds(self, seconds):
        """Return how many connections are open afterwards."""

        async def tick():
            for _ in range(seconds):
                self.server.connections.tick()
            return len(self.server.connections)

        self.catch_up()
        return asyncio.run_coroutine_threadsafe(tick(), self.server.loop).result()

    def flood(self, connection, data):
        """Send until the server takes no more, and return how much it and the kernel have taken."""
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
        connection.socket.setblocking(False)
        sent = refusals = 0
        while sent < len(data) and refusals < 20:
            try:
                sent, refusals = sent + connection.socket.send(memoryview(data)[sent:]), 0
            except BlockingIOError:
                refusals += 1
                self.catch_up()
        connection.socket.settimeout(20)
        return sent


@pytest.fixture
def open_rig(monkeypatch):
    monkeypatch.setattr(Connections, "tick_every_second", lambda _: None)
    with ExitStack() as stack:

        def start(max_connections=http_connections.MAX_CONNECTIONS):
            monkeypatch.setattr(http_connections, "MAX_CONNECTIONS", max_connections)
            return Rig(stack)

        yield start


@pytest.fixture
def rig(open_rig):
    return open_rig()


def test_requests_that_arrive_byte_by_byte_are_answered(rig):
    connection = rig.dial()
    for _ in range(3):
        for byte in REQUEST:
            connection.send(bytes([byte]))
        assert connection.answer().headers["read"] == "4"


def test_neither_a_large_body_nor_many_heads_pass_for_one_large_head(rig):
    connection, cookie = rig.dial(), f"Cookie: {'x' * (MAX_HEAD_BYTES - 2000)}\r\n"
    for body in "", "", "x" * 2_000_000:
        assert connection.ask(request("POST", "/", body, cookie)).headers["read"] == str(len(body))


@pytest.mark.parametrize(
    ("start", "filling"),
    [
        (b"GET /", b"x"),
        (b"GET / HTTP/1.1\r\ncookie: ", b"x"),
        (b"GET / HTTP/1.1\r\n", b"a: b\r\n"),
        (CHUNKED, b"trailer: b\r\n"),
        (b"", b"\r\n"),
    ],
)
def test_a_head_without_end_is_refused(start, filling, rig):
    connection = rig.dial()
    with suppress(ConnectionError):
        connection.send(start + filling * ((MAX_HEAD_BYTES + 2000) // len(filling)))
    assert connection.answer().status == 431


@pytest.mark.parametrize("sent", [b"CONNECT a:1 HTTP/1.1\r\n\r\n", b"\x16\x03\x01 hello"])
def test_a_tunnel_and_what_is_not_http_are_refused(sent, rig):
    connection = rig.dial()
    assert connection.ask(sent).status == 400
    assert connection.ends()


def test_a_header_cannot_start_another(rig):
    connection = rig.dial()
    connection.send(request("GET", "/%0D%0Aset-cookie:a=b"))
    assert b"set-cookie" not in connection.file.read()


@pytest.mark.parametrize("piece", [1, 1000])
@pytest.mark.parametrize(
    "body",
    [b"content-length: 4\r\n\r\nbody", b"transfer-encoding: chunked\r\n\r\n4\r\nbody\r\n0\r\n\r\n"],
)
def test_a_request_that_offers_an_upgrade_keeps_its_body(body, piece, rig):
    offer = b"connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAEA\r\n"
    last = b"POST / HTTP/1.1\r\nconnection: close\r\n" + offer + body
    sent, connection = (b"POST / HTTP/1.1\r\n" + offer + body) * 2 + REQUEST + last, rig.dial()
    for start in range(0, len(sent), piece):
        connection.send(sent[start : start + piece])
    assert [connection.answer().headers["read"] for _ in range(4)] == ["4"] * 4
    assert connection.ends()


@pytest.mark.parametrize("sent", [b"", REQUEST, REQUEST + b"\r\n"])
def test_an_idle_connection_is_dropped_after_the_idle_timeout(sent, rig):
    connection = rig.dial()
    if sent:
        connection.ask(sent)
    assert rig.pass_seconds(IDLE_SECONDS) == 1
    assert rig.pass_seconds(1) == 0
    assert connection.ends()


@pytest.mark.parametrize("sent", [REQUEST[:10], REQUEST[:-1], REQUEST + REQUEST[:-1]])
def test_an_unfinished_request_has_its_own_time_and_is_then_dropped(sent, rig):
    connection = rig.dial()
    rig.pass_seconds(IDLE_SECONDS)
    connection.send(sent)
    assert rig.pass_seconds(STALL_SECONDS) == 1
    assert rig.pass_seconds(1) == 0


def test_an_upload_takes_as_long_as_it_makes_progress(rig):
    connection, sent = rig.dial(), request("POST", "/", "x" * 2_000_000)
    piece = 2 * PROGRESS_BYTES
    for start in range(0, len(sent), piece):
        connection.send(sent[start : start + piece])
        assert rig.pass_seconds(STALL_SECONDS) == 1
    assert connection.answer().headers["read"] == "2000000"


@pytest.mark.parametrize(
    "start",
    [
        b"GET / HTTP/1.1\r\ncookie: ",
        b"POST / HTTP/1.1\r\ncontent-length: 2000000\r\n\r\n",
        b"POST /unread HTTP/1.1\r\ncontent-length: 2000000\r\n\r\n",
    ],
)
def test_a_trickle_does_not_hold_a_connection(start, rig):
    connection = rig.dial()
    connection.send(start)
    for _ in range(STALL_SECONDS):
        connection.send(b"x" * 100)
        assert rig.pass_seconds(1) == 1
    assert rig.pass_seconds(1) == 0


@pytest.mark.parametrize("size", [4, 100_000])
def test_the_time_that_the_application_takes_is_not_held_against_the_client(size, rig):
    connection, sent = rig.dial(), request("POST", "/held", "x" * size)
    assert rig.flood(connection, sent) == len(sent)
    assert rig.pass_seconds(10 * IDLE_SECONDS) == 1
    rig.release()
    assert connection.answer().headers["read"] == str(size)


def test_a_download_takes_as_long_as_it_makes_progress(rig):
    connection = rig.dial()
    connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.send(request("GET", "/?40000000"))
    for _ in range(4):
        assert len(connection.file.read(8_000_000)) == 8_000_000
        assert rig.pass_seconds(STALL_SECONDS) == 1


@pytest.mark.parametrize("headers", ["", "Connection: close\r\n"])
def test_a_client_that_does_not_read_its_answer_is_dropped(headers, rig):
    rig.dial().send(request("GET", "/?20000000", headers=headers))
    wait_until(lambda: rig.app.answered)
    wait_until(lambda: rig.pass_seconds(STALL_SECONDS + 1) == 0)


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_pipelined_requests_are_read_no_faster_than_they_are_answered(method, rig):
    each = request(method, "/", "body" if method == "POST" else "")
    data = each * 1000 + request("GET", "/held") + each * (FLOOD_BYTES // len(each))
    connection = rig.dial()
    sent = rig.flood(connection, data)
    wait_until(lambda: rig.app.held)
    sent += rig.flood(connection, data[sent:])
    assert sent < FLOOD_BYTES / 2


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_client_that_pipelines_and_never_reads_is_held_back_and_then_dropped(method, rig):
    each = request(method, "/?10000", "body" if method == "POST" else "")
    assert rig.flood(rig.dial(), each * (FLOOD_BYTES // len(each))) < FLOOD_BYTES / 2
    wait_until(lambda: rig.pass_seconds(STALL_SECONDS + 1) == 0)
    assert rig.app.answered * 10_000 < FLOOD_BYTES


def test_requests_that_were_held_back_are_all_answered_in_order(rig):
    sizes = [0, 4, 3000, 0, 0, 100_000, 70] * 30
    paths = ["/unread" if at % 5 == 4 else f"/{at}" for at in range(len(sizes))]
    data = b"".join(request("POST", p, "x" * size) for p, size in zip(paths, sizes, strict=True))
    connection = rig.dial()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(connection.send, data)
        for path, size in zip(paths, sizes, strict=True):
            headers = connection.answer().headers
            assert (headers["path"], int(headers["read"])) == (path, size * (path != "/unread"))


def test_past_the_limit_the_longest_idle_connection_makes_room(open_rig):
    rig = open_rig(max_connections=3)
    busy, used_again, oldest = rig.dial(), rig.dial(), rig.dial()
    busy.send(request("GET", "/held"))
    wait_until(lambda: rig.app.held)
    for connection in used_again, oldest, used_again:
        connection.ask(REQUEST)
    assert rig.dial().ask(REQUEST).status == 200
    assert oldest.ends()
    rig.release()
    assert busy.answer().status == used_again.ask(REQUEST).status == 200


def test_past_the_limit_with_none_idle_a_connection_gets_503(open_rig):
    rig = open_rig(max_connections=4)
    for _ in range(4):
        rig.dial().send(request("GET", "/held"))
    wait_until(lambda: rig.app.held == 4)
    status, headers, _ = rig.dial().answer()
    assert (status, headers["retry-after"]) == (503, "1")

"""A Redis that is far away or whose replies are held up, and a worker that stalls."""

import asyncio
import logging
import os
import re
import signal
import socket
import threading
import time
from contextlib import suppress

import pytest

from adbandit.store.writer import COMMIT, Writer
from benchmarks.faults.proxy import Proxy
from tests.servers import wait_until


class Link(Proxy):
    """While `mute`, commands reach Redis and no reply comes back."""

    mute = False

    async def _copy(self, source, sink, lossy=False):
        with suppress(OSError):
            while data := await source.read(1 << 16):
                if not (lossy and self.mute):
                    sink.write(data)
        sink.close()


@pytest.fixture
def link(own_redis):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    link = asyncio.run_coroutine_threadsafe(Link(own_redis.port).__aenter__(), loop).result()
    yield link
    asyncio.run_coroutine_threadsafe(link.__aexit__(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def around_commits(site, wrap):
    """Send each commit that has impressions through `wrap(send)`."""
    database = site.app.server.database
    run = database.run

    async def wrapped(script, keys, *arguments, **options):
        def send():
            return run(script, keys, *arguments, **options)

        has_impressions = script is COMMIT and b'"impressions":[[' in arguments[0]
        return await (wrap(send) if has_impressions else send())

    database.run = wrapped


def test_an_impression_whose_reply_never_came_is_taken_back(link, open_site):
    site = open_site(redis_url=link.redis_url, deadline_ms=1500)
    site.book(cpm=400, budget=1, priority=1)
    site.book("house")
    site.select(), site.select()

    mutes = [True]

    async def mute_once(send):
        link.mute = bool(mutes and mutes.pop())
        try:
            return await send()
        finally:
            link.mute = False

    around_commits(site, mute_once)
    served = site.select()
    assert (served["campaign_id"], served["counted"]) == ("house", False)
    wait_until(lambda: site.health() == "ok")
    # Of the third impression's price, the budget had room for only half.
    assert (site.counts(), site.stats()["spend"]) == ((2, 0, 0), 0.8)
    assert site.get("report")["total"]["spend"] == 0.8
    assert len(site.admin.get("/admin/decisions?format=jsonl").text.splitlines()) == 2
    assert site.select()["campaign_id"] == "acme"


@pytest.mark.parametrize("when", ["before sending", "before the reply"])
def test_a_stalled_worker_delivers_what_it_bills(open_site, caplog, when):
    site = open_site(deadline_ms=1000)
    site.book(cpm=1)
    site.select()
    stalls = [1.2]

    async def stall_once(send):
        if stalls and when == "before sending":
            time.sleep(stalls.pop())  # noqa: ASYNC251
        elif stalls:
            asyncio.get_running_loop().call_soon(time.sleep, stalls.pop())
        return await send()

    around_commits(site, stall_once)
    assert site.select()["counted"]
    assert not stalls
    assert site.counts() == (2, 0, 0)
    assert not [each for each in caplog.records if each.levelno >= logging.WARNING]


def test_a_worker_that_starts_on_a_redis_without_room_serves_uncounted(open_site, own_redis):
    open_site(redis_url=own_redis.url).book()
    own_redis.call("CONFIG SET", "min-replicas-to-write", 1)
    assert open_site(redis_url=own_redis.url).select()["counted"] is False


def test_callers_that_gave_up_on_a_paused_worker_are_not_billed(serve):
    service = serve()
    service.book(cpm=400, budget=1)
    assert service.select()["counted"]
    [worker] = map(int, re.findall(r"Worker (\d+) started", service.log))
    address = service.http.base_url.host, service.http.base_url.port

    os.kill(worker, signal.SIGSTOP)
    try:
        for _ in range(2):
            with socket.create_connection(address) as caller:
                caller.sendall(b"GET /select HTTP/1.1\r\nhost: ads\r\n\r\n")
    finally:
        os.kill(worker, signal.SIGCONT)

    wait_until(lambda: service.stats()["uncounted"] == {"select": {"hung_up": 2}})
    assert (service.counts(), service.stats()["spend"]) == ((1, 0, 0), 0.4)
    assert len(service.admin.get("/admin/decisions?format=jsonl").text.splitlines()) == 1
    wait_until(service.select)


def test_a_refusal_costs_one_more_round_trip_and_no_read(open_site, monkeypatch):
    site, other = open_site(), open_site()
    site.book(max_impressions=2, priority=1)
    site.book("house")
    site.select()
    server, calls = site.app.server, []
    call = server.database.call

    async def note_calls(*command, **options):
        if asyncio.current_task().get_coro().__qualname__ == "Queue.run":
            calls.append(command[1])
        return await call(*command, **options)

    monkeypatch.setattr(server.database, "call", note_calls)
    other.select()
    assert site.select()["campaign_id"] == "house"
    other.book("new", priority=2)
    assert site.select()["campaign_id"] == "new"
    assert set(calls) == {COMMIT.sha}


def test_with_a_distant_redis_full_campaigns_cost_one_redraw_between_them(open_site, monkeypatch):
    site, other = open_site(), open_site()
    for name in "abcd":
        site.book(name, max_impressions=1, priority=1)
    site.book("house")
    server = site.app.server
    server.feed.read_deliveries = lambda: asyncio.sleep(0)
    assert {other.select()["campaign_id"] for _ in range(4)} == set("abcd")
    attempts = []

    def note(send):
        attempts.append(send)
        return send()

    # Of the deadline of 20 seconds.
    monkeypatch.setattr(Writer, "round_trip", property(lambda _: 5, lambda *_: None), raising=False)
    around_commits(site, note)
    served = site.select()
    assert (served["campaign_id"], served["counted"], len(attempts)) == ("house", True, 2)

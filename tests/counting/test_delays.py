"""A Redis that is far away or whose replies are held up, and a worker that stalls."""

import asyncio
import json
import logging
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from adbandit.counting import queue
from adbandit.store import writer
from adbandit.store.writer import COMMIT, Writer
from tests.counting.deadlines import around_commits, skippable_deadlines
from tests.operations.processes import workers
from tests.servers import wait_until


def test_an_ad_is_sent_only_once_redis_has_counted_it(site):
    site.book()
    counted, replied = threading.Event(), asyncio.Event()

    async def hold_the_reply(send):
        reply = await send()
        counted.set()
        await replied.wait()
        return reply

    around_commits(site, hold_the_reply)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(site.select)
        assert counted.wait(20)
        assert (site.health(), answer.done()) == ("ok", False)
        site.loop.call_soon_threadsafe(replied.set)
        assert answer.result()["counted"]


def test_an_impression_whose_reply_never_came_is_taken_back(open_site, monkeypatch):
    pass_the_deadline, site = skippable_deadlines(monkeypatch), open_site()
    site.book(cpm=400, budget=1, priority=1)
    site.book("house")
    site.select(), site.select()

    lost = []

    async def lose_one_reply(send):
        reply = await send()
        if not lost:
            lost.append(reply)
            pass_the_deadline()
            await asyncio.Future()
        return reply

    around_commits(site, lose_one_reply)
    served = site.select()
    assert (served["campaign_id"], served["counted"]) == ("house", False)
    wait_until(lambda: site.health() == "ok")
    # Of the third impression's price, the budget had room for only half.
    assert (site.counts(), site.stats()["spend"]) == ((2, 0, 0), 0.8)
    assert site.get("report")["total"]["spend"] == 0.8
    assert len(site.admin.get("/admin/decisions?format=jsonl").text.splitlines()) == 2
    assert site.select()["campaign_id"] == "acme"


@pytest.mark.parametrize("when", ["before sending", "before the reply"])
def test_a_stalled_worker_delivers_what_it_bills(open_site, caplog, monkeypatch, when):
    stalled, seconds = [], 30  # Of a deadline of 20.
    for module in queue, writer:
        monkeypatch.setattr(module, "monotonic", lambda: time.monotonic() + sum(stalled))
    site = open_site()
    site.book(cpm=1)
    site.select()
    caplog.set_level(logging.INFO, queue.logger.name)

    async def stall():
        stalled.append(seconds)
        await asyncio.to_thread(wait_until, lambda: "did not run for 30" in caplog.text)

    def as_redis_sees_it_by_then(argument):
        batch = json.loads(argument)
        batch["terms"]["not_after"] -= 1000 * seconds
        return json.dumps(batch)

    async def stall_once(send):
        if stalled:
            return await send()
        if when == "before sending":
            await stall()
            return await send(as_redis_sees_it_by_then)
        reply = await send()
        await stall()
        return reply

    around_commits(site, stall_once)
    assert site.select()["counted"]
    assert stalled
    assert site.counts() == (2, 0, 0)
    assert not [each for each in caplog.records if each.levelno >= logging.WARNING]


def test_a_worker_that_starts_on_a_redis_that_refuses_writes_serves_uncounted(open_site, own_redis):
    open_site(redis_url=own_redis.url).book()
    own_redis.call("CONFIG SET", "min-replicas-to-write", 1)
    assert open_site(redis_url=own_redis.url).select()["counted"] is False


def test_callers_that_gave_up_on_a_paused_worker_are_not_billed(serve):
    service = serve()
    service.book(cpm=400, budget=1)
    assert service.select()["counted"]
    [worker] = workers(service)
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
    attempts = []
    around_commits(site, lambda send: attempts.append(send) or send())
    other.select()
    assert site.select()["campaign_id"] == "house"
    assert len(attempts) <= 2  # A heartbeat may have brought the news first.
    attempts.clear()
    other.book("new", priority=2)
    assert site.select()["campaign_id"] == "new"
    assert len(attempts) <= 2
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

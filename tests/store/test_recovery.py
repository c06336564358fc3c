"""Two writers under random runs of lost commands, lost replies, stragglers and rollbacks."""

import asyncio
import secrets
from contextlib import suppress
from random import Random

import pytest
import redis

from adbandit.settings import Settings
from adbandit.store import redo
from adbandit.store.batch import AdPlace, Batch, Event, Impressions, Increment
from adbandit.store.database import Database, RedisAway
from adbandit.store.site import agree
from adbandit.store.writer import Mark, Receipt, Writer
from tests.store.days import read_day

DAY, PLACE = "2026-03-01", AdPlace("default", "", "acme", "a")
IMPRESSION_PRICE, CLICK_PRICE = 3, 1000


class Network(Database):
    """A command that seems lost may have run, or may still arrive at any later time."""

    def __init__(self, url, namespace, random):
        super().__init__(url, namespace)
        self.random, self.fault_rate, self.stragglers = random, 0, []

    async def run(self, *arguments, **options):
        if self.stragglers and self.random.random() < 0.3:
            await super().run(*self.stragglers.pop(0))
        if self.random.random() >= self.fault_rate:
            return await super().run(*arguments, **options)
        if self.random.random() < 0.5:
            await super().run(*arguments, **options)
        elif self.random.random() < 0.5:
            self.stragglers.append(arguments)
        raise RedisAway


class Worker:
    def __init__(self, network, epoch, ledger):
        self.writer, self.keys, self.ledger = Writer(network, 600, epoch), network.keys, ledger
        self.held, self.connected = [], False

    async def commit(self, impressions, clicks):
        if not self.connected:
            await self.writer.recover(self.held.append)
        self.connected = False
        batch = Batch(
            [Impressions("acme", DAY, 0, [":".join(PLACE)] * impressions, IMPRESSION_PRICE)],
            [Event("click", *each, PLACE, DAY, 0, CLICK_PRICE, 0) for each in clicks] + self.held,
            [Increment(self.keys.uncounted, "batches", 1)],
        )
        self.ledger["sent"].update(clicks)
        receipt = await self.writer.commit(batch, [], "", False, 60)
        if not isinstance(receipt, Receipt):
            return
        self.connected = True
        serials = range(receipt.first_serial, receipt.first_serial + impressions)
        self.ledger["served"] += [(self.writer.stream_id, serial) for serial in serials]
        self.ledger["batches"] += 1
        marked = list(zip(batch.events, receipt.marks, strict=True))
        self.ledger["clicked"].update(each[1:3] for each, mark in marked if mark == Mark.COUNTED)
        self.held[:] = [each for each, mark in marked if mark == Mark.UNKNOWN]


@pytest.mark.parametrize("seed", range(12))
def test_redis_ends_up_with_exactly_what_it_acknowledged(shared_redis, monkeypatch, seed):
    monkeypatch.setattr(redo, "CHUNK_BYTES", 600)
    monkeypatch.setattr(redo, "ADDITIONS_PER_CALL", 8)
    random, ledger = Random(seed), {"served": [], "sent": set(), "clicked": set(), "batches": 0}

    async def run(network, client):
        epoch, pattern = await agree(network, Settings()), f"{network.keys.prefix}*"
        workers = [Worker(network, epoch, ledger) for _ in range(2)]
        snapshots = [{network.keys.site: client.dump(network.keys.site)}]
        network.fault_rate = 0.35
        for _ in range(120):
            if (chance := random.random()) < 0.1:
                snapshots.append({key: client.dump(key) for key in client.keys(pattern)})
            elif chance < 0.17:
                del snapshots[random.randrange(len(snapshots)) + 1 :]
                client.delete(*client.keys(pattern))
                for key, value in snapshots[-1].items():
                    client.restore(key, 0, value)
                network.stragglers.clear()  # They went to the Redis that is gone.
            clicks = random.sample(ledger["served"], min(len(ledger["served"]), 1))
            with suppress(RedisAway):
                await random.choice(workers).commit(random.randint(1, 4), clicks)

        network.fault_rate = 0
        for worker in workers * 3:
            await worker.commit(1, [])
        counts = (await read_day(network, DAY))[PLACE]
        assert counts["i"] == len(ledger["served"])
        assert len(ledger["clicked"]) <= counts["c"] <= len(ledger["sent"])
        assert counts["s"] == counts["i"] * IMPRESSION_PRICE + counts["c"] * CLICK_PRICE
        assert int(client.hget(network.keys.uncounted, "batches")) == ledger["batches"]
        await workers[0].commit(1, ledger["clicked"])
        assert (await read_day(network, DAY))[PLACE]["c"] == counts["c"]

    async def on_a_new_site():
        async with Network(shared_redis.url, secrets.token_hex(), random) as network:
            with redis.from_url(shared_redis.url) as client:
                await run(network, client)

    asyncio.run(on_a_new_site())


def test_a_million_counts_fit_in_the_redo_log(monkeypatch):
    """A hundredth of them, at their bulkiest: views of any ad of a large site, one to a batch."""
    monkeypatch.setattr(redo, "MAX_BYTES", redo.MAX_BYTES // 100)
    random, log = Random(1).randrange, redo.RedoLog()
    for number in range(10**6, 10**6 + 10_000):
        place = AdPlace(f"slot-{random(200)}", f"seg{random(8)}", f"campaign-{random(60)}", "a")
        served_at = 1.8e9 + random(60_000) / 1000
        view = Event("view", f"{random(4):016x}", random(10**6), place, DAY, served_at, 0, 0)
        log.append(redo.NumberedBatch(number, "0123456789ab0001", 0, 0, Batch([], [view], [])))
    assert sum(len(entry.batch.events) for entry in log.after(0)) == 10_000
    assert not log.dropped

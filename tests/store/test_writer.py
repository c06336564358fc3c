"""The counting rules, against the script that enforces them."""

import asyncio
import secrets
from math import inf
from time import time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adbandit.catalog.booking import Delivery
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.limits import room
from adbandit.catalog.pacing import Allowance
from adbandit.settings import Settings
from adbandit.store.batch import AdPlace, Batch, Event, Impressions
from adbandit.store.counts import read_ad_totals, read_deliveries
from adbandit.store.database import Database, RedisAway
from adbandit.store.events import CLICK, VIEW
from adbandit.store.replica import Replica
from adbandit.store.site import agree
from adbandit.store.writer import Refusal, Refused, Writer
from tests.sites import ad
from tests.store.days import read_day

DAY, UTC = "2026-03-01", ZoneInfo("UTC")
PLACE = AdPlace("default", "", "acme", "a")
ROW = ":".join(PLACE)


class Counter:
    """One campaign, and a stream that counts for it."""

    async def open(self, database, **terms):
        self.database, self.replica = database, Replica(database, UTC)
        campaigns = {"acme": Campaign(ads=[ad("a")], **terms)}
        await self.replica.edit(lambda held: plan_changes(held, campaigns, {}, 0, UTC))
        self.booking = self.replica.catalog.bookings["acme"]
        self.writer = Writer(database, 60, await agree(database, Settings()))
        await self.writer.recover(print)
        return self

    async def commit(self, impressions=0, events=(), version=None, seconds_left=60):
        batch, demands, price = Batch([], [], []), [], self.booking.impression_price
        if impressions:
            demands.append(("acme", DAY, impressions, price, Allowance()))
            batch.impressions.append(
                Impressions("acme", DAY, 0, [":".join(PLACE)] * impressions, price)
            )
        for kind, serial in events:
            price, stream_id = self.booking.click_price * (kind is CLICK), self.writer.stream_id
            batch.events.append(Event(kind.name, stream_id, serial, PLACE, DAY, time(), price, 0))
        reply = await self.writer.commit(batch, demands, version or "", bool(version), seconds_left)
        return reply.cause if isinstance(reply, Refused) else reply

    async def delivery(self):
        return (await read_deliveries(self.database, ["acme"], DAY))["acme"]


@pytest.fixture
async def counter(shared_redis):
    async with Database(shared_redis.url, secrets.token_hex()) as database:
        yield await Counter().open(database)


terms = st.fixed_dictionaries(
    {"price": st.sampled_from([{"cpc": 0.3}, {"cpm": 70}])},
    optional={
        "budget": st.sampled_from([0, 0.07, 0.5, 1]),
        "max_impressions": st.integers(0, 20),
        "max_daily_impressions": st.integers(0, 20),
    },
).map(lambda chosen: chosen.pop("price") | chosen)
marks = st.tuples(st.sampled_from([VIEW, CLICK]), st.integers(0, 15))
batches = st.lists(st.tuples(st.integers(0, 6), st.lists(marks, max_size=6)), max_size=10)


@given(terms, batches)
def test_redis_agrees_with_a_plain_ledger(shared_redis, terms, batches):
    async def check(database):
        counter = await Counter().open(database, **terms)
        booking, ledger, marked = counter.booking, Delivery(), set()
        for impressions, events in batches:
            # No token exists yet for the impressions of the batch itself.
            events = [
                each for each in events if not 0 <= each[1] - ledger.impressions < impressions
            ]
            verdict = await counter.commit(impressions, events)
            if impressions > max(room(booking, ledger, Allowance()), 0):
                assert verdict is Refusal.FULL
                continue
            assert verdict.first_serial == ledger.impressions
            fresh = {event for event in events if event[1] < ledger.impressions} - marked
            assert verdict.marks.count("c") == len(fresh)
            marked |= fresh
            ledger.impressions = ledger.impressions_today = ledger.impressions + impressions
            ledger.clicks = sum(metric is CLICK for metric, _ in marked)
            ledger.views = len(marked) - ledger.clicks
            owed = (
                ledger.impressions * booking.impression_price + ledger.clicks * booking.click_price
            )
            ledger.spend = min(owed, booking.budget)

        assert await counter.delivery() == ledger
        assert ledger.clicks <= ledger.impressions <= terms.get("max_impressions", inf)
        expected = {"i": ledger.impressions, "v": ledger.views, "c": ledger.clicks}
        expected = {metric: count for metric, count in expected.items() if count}
        assert (await read_ad_totals(database, "default", "")).get(("acme", "a"), {}) == expected
        spend = {"s": ledger.spend} if ledger.spend else {}
        assert (await read_day(database, DAY)).get(PLACE, {}) == expected | spend

    async def on_a_new_site():
        async with Database(shared_redis.url, secrets.token_hex()) as database:
            await check(database)

    asyncio.run(on_a_new_site())


@pytest.mark.anyio
async def test_a_batch_whose_reply_is_lost_counts_once(counter, monkeypatch):
    await counter.commit(1)
    run, losses = counter.database.run, [RedisAway()]

    async def lose_a_reply(*arguments, **options):
        reply = await run(*arguments, **options)
        if losses:
            raise losses.pop()
        return reply

    monkeypatch.setattr(counter.database, "run", lose_a_reply)
    assert await counter.commit(3, [(CLICK, 0)]) == (1, "c", {})
    assert not losses
    assert await counter.delivery() == Delivery(4, 4, clicks=1)


@pytest.mark.anyio
async def test_a_refused_batch_counts_nothing(counter):
    assert await counter.commit(1, version="old") is Refusal.STALE
    assert await counter.commit(1, seconds_left=-5) is Refusal.LATE
    await counter.database.call("DEL", counter.database.keys.writers)
    assert await counter.commit(1) is Refusal.LOST
    assert await counter.delivery() == Delivery()

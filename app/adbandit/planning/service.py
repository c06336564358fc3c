"""Planning in the background. One worker of the site holds a lease, and plans for all of them.

It plans a small site in a thread, and a large one in a process, where a plan holds up no ad.
"""

import asyncio
import json
import logging
import pickle
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from hashlib import blake2b
from itertools import accumulate
from math import ceil, inf
from time import monotonic

from adbandit.catalog.booking import Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import HOUR, Calendar
from adbandit.inference.review import MEMORY_HOURS
from adbandit.planning.audience import days_used
from adbandit.planning.counts import EventCounts, SlotCounts, with_whole_slot_first
from adbandit.planning.forecast import Group
from adbandit.planning.plan import Plan
from adbandit.planning.planner import Planner, shortest_flight
from adbandit.policies import Policy
from adbandit.settings import Settings
from adbandit.store import learning
from adbandit.store.counts import read_deliveries
from adbandit.store.database import Database, RedisAway
from adbandit.store.keys import Metric, lag_field
from adbandit.store.pending import fold
from adbandit.store.replica import Replica

logger = logging.getLogger(__name__)

LEASE_SECONDS, RENEWAL_SECONDS = 5.0, 1.0
# After a plan the worker rests this many times as long as it took, which keeps planning to a small
# part of it. An edit cuts the rest short.
REST, SHORTEST_REST, LONGEST_REST = 8, 0.2, 60.0
REST_BEFORE_AN_EDIT = 2
# New counts reach the plan within this many seconds, and at once where they have grown by a part.
OLDEST_COUNTS, GROWTH = 5.0, 0.01
PLANS_PER_FLIGHT = 300
# The sampled totals are read again after an hour, or once the requests have grown by this part.
AUDIENCE_GROWTH = 0.05
RECENT_IMPRESSIONS = 2000
REVIEW_SECONDS = 0.25
"""How long each plan may spend on renewing slots' reviews, the oldest first."""
# Past either, a plan takes about 50 ms. A cell is one ad in one segment of a slot.
MOST_SLOTS_IN_A_THREAD, MOST_CELLS_IN_A_THREAD = 20, 2000
# -P keeps the files of the working directory from being imported.
PROCESS = (sys.executable, "-P", "-m", "adbandit.runtime.planner")


class PlanningService:
    def __init__(
        self,
        database: Database,
        replica: Replica,
        default_policy: Policy,
        settings: Settings,
        clock: Callable[[], float],
    ) -> None:
        self.enabled = True
        """Whether it plans by itself, when it has the lease."""
        self.is_leader = False
        self._id = secrets.token_hex(8)
        self._database = database
        self._replica = replica
        self._default_policy = default_policy
        self._settings = settings
        self._calendar = Calendar(settings.zone)
        self._clock = clock
        self._planning = asyncio.Lock()
        # Another process could not follow any other clock.
        self._may_delegate = clock is time.time
        self._forget()

    def _forget(self) -> None:
        self._planner = Planner(self._default_policy, self._settings.zone)
        self._deliveries: dict[str, Delivery] = {}
        self._running: Set[str] = set()
        self._digests: dict[str, str] = {}
        self._stamp = ""
        self._planned_at = -inf
        self._requests = 0.0
        self._requests_hour = 0
        self._earlier: list[Mapping[str, Delivery]] = []
        self._audience_read = -inf, 0.0

    async def run(self) -> None:
        await asyncio.gather(self._keep_lease(), self._keep_planning())

    async def run_for(self, holder: str) -> None:
        """In the process: plan whenever that worker has the lease."""
        self._may_delegate = False
        await asyncio.gather(self._follow(holder), self._keep_planning())

    async def resign(self) -> None:
        """Let another worker take over without waiting for the lease to run out."""
        self.enabled = False
        if self.is_leader:
            with suppress(RedisAway):
                await learning.hold_lease(self._database, self._id, 0)

    async def replan(self, only_if_due: bool = False) -> None:
        """Read what has been counted since the last plan, and publish the next."""
        async with self._planning:
            planner, now = self._planner, self._clock()
            catalog, version = self._replica.catalog, self._replica.version
            listed = (id for id, b in catalog.bookings.items() if b.campaign.status != "archived")
            deliveries = await read_deliveries(self._database, listed, self._calendar.day(now))
            await self._read_requests(now)
            if catalog is not planner.catalog:
                await asyncio.to_thread(planner.follow, catalog)
                self._earlier = [deliveries]
            elif only_if_due and not self._is_due(deliveries, now):
                return
            changed = {id for id, had in deliveries.items() if had != self._deliveries.get(id)}
            slots = planner.slots.values()
            await fold(self._database)
            await self._read_totals(
                [s for s in slots if s.unread or not changed.isdisjoint(s.ads.campaigns)]
            )
            await self._renew_reviews(now)
            await self._read_audience(now)
            self._deliveries, self._requests = deliveries, planner.forecast.total
            self._running = planner.running(deliveries, now).keys()
            await self._publish(await asyncio.to_thread(planner.plan, deliveries, now), version)
            self._planned_at = now

    async def _keep_lease(self) -> None:
        while self.enabled:
            with suppress(RedisAway):
                # A worker that has not read the catalog would publish a plan for no ads.
                if self._replica.keyring.keys:
                    self.is_leader = await learning.hold_lease(
                        self._database, self._id, LEASE_SECONDS
                    )
            await asyncio.sleep(
                RENEWAL_SECONDS if self._replica.keyring.keys else SHORTEST_REST / 4
            )

    async def _follow(self, holder: str) -> None:
        while True:
            with suppress(RedisAway):
                await self._replica.sync()
                lease = await self._database.call("GET", self._database.keys.planner)
                self.is_leader = lease == holder and bool(self._replica.keyring.keys)
            await asyncio.sleep(SHORTEST_REST / 2)

    async def _delegate(self) -> None:
        """Have a process plan, for as long as this worker has the lease."""
        self._forget()
        try:
            process = await asyncio.to_thread(subprocess.Popen, PROCESS, 0, stdin=subprocess.PIPE)
        except OSError as error:
            logger.warning("Could not start the planner, so this worker plans itself: %s", error)
            self._may_delegate = False
            return
        with process:
            try:
                assert process.stdin
                pickle.dump((self._settings, self._id), process.stdin)
                while self.enabled and self.is_leader:
                    await asyncio.sleep(SHORTEST_REST)
                    if (status := process.poll()) is not None:
                        logger.error("The planner ended with status %d; starting another", status)
                        await asyncio.sleep(RENEWAL_SECONDS)
                        return
            finally:
                process.kill()

    async def _keep_planning(self) -> None:
        reported, took = False, 0.0
        while self.enabled:
            started = monotonic()
            try:
                if self.is_leader and self._may_delegate and _is_large(self._replica.catalog):
                    await self._delegate()
                    continue
                if self.is_leader:
                    await self.replan(only_if_due=True)
                elif self._stamp:
                    self._forget()
                reported = False
            except RedisAway:
                self._planned_at = -inf  # The committer reports it.
            except Exception:
                if not reported:
                    logger.exception("Could not plan; ads are served by the last plan")
                reported = True
                self._forget()
            # One slow plan, such as the first, says nothing of the next.
            ended = monotonic()
            usual, took = min(took, ended - started), ended - started
            while True:
                await asyncio.sleep(SHORTEST_REST)
                edited = self._replica.catalog is not self._planner.catalog
                rest = (REST_BEFORE_AN_EDIT if edited else REST) * usual
                if monotonic() - ended >= min(rest, LONGEST_REST):
                    break

    def _is_due(self, deliveries: Mapping[str, Delivery], now: float) -> bool:
        running = self._planner.running(deliveries, now)
        longest = max(shortest_flight(running.values()) / PLANS_PER_FLIGHT, SHORTEST_REST)
        if deliveries != self._deliveries or self._planner.forecast.total != self._requests:
            longest = min(longest, OLDEST_COUNTS)
        growth = (
            (getattr(had, count), getattr(self._deliveries.get(id, had), count))
            for id, had in deliveries.items()
            for count in ("impressions", "clicks", "conversions")
        )
        return (
            abs(now - self._planned_at) >= longest
            or running.keys() != self._running
            or self._planner.forecast.total > (1 + GROWTH) * self._requests
            or any(abs(new - old) > GROWTH * old for new, old in growth)
        )

    async def _read_requests(self, now: float) -> None:
        """The hour before the present one is read again, as its counts are saved a little late."""
        present = int(now // HOUR)
        settled = self._requests_hour if self._requests_hour <= present else 0
        hours = range(max(settled, present - MEMORY_HOURS + 1), present + 1)
        keys, seen = [self._database.keys.requests(hour) for hour in hours], []
        async for counters in learning.read_counters(self._database, keys):
            seen.append(counters)
        self._requests_hour = int((now - 60) // HOUR)

        def observe() -> None:
            counts = (
                {Group(*group.split(":")): int(n) for group, n in each.items()} for each in seen
            )
            self._planner.forecast.observe(dict(zip(hours, counts, strict=True)), now)

        await asyncio.to_thread(observe)

    async def _read_audience(self, now: float) -> None:
        planner, (read_at, requests) = self._planner, self._audience_read
        is_old = (
            abs(now - read_at) > HOUR or planner.forecast.total > (1 + AUDIENCE_GROWTH) * requests
        )
        if is_old and any(b.placed and now < b.ends for b in planner.catalog.bookings.values()):
            planner.observe_audience(await learning.read_audience(self._database, days_used(now)))
            self._audience_read = now, planner.forecast.total

    async def _read_totals(self, slots: list[SlotCounts]) -> None:
        totals = self._database.keys.totals
        keys = [
            totals(each.ads.slot_id, segment) for each in slots for segment in each.ads.segments
        ]
        converting = (each.ads.slot_id for each in slots if each.conversions)
        orders = await learning.read_orders(self._database, converting)
        hashes = learning.read_counters(self._database, keys)
        for counts in slots:
            ads = counts.ads
            own = [await anext(hashes) for _ in ads.segments]
            total = learning.by_segment(learning.Columns(ads.names).table(own))
            if total.impressions.sum() < 0.99 * counts.total.impressions.sum():
                # Redis was flushed or restored.
                counts.forget_hours()
                counts.learned_from = None
                if counts.conversions:
                    counts.conversions.forget_hours()
            counts.total, counts.delays = total, learning.delays_in(own[0])
            counts.views = learning.sum_in(own[0], Metric.VIEWS)
            counts.viewable = learning.sum_in(own[0], Metric.IMPRESSIONS)
            counts.unread = False
            if conversions := counts.conversions:
                columns = learning.Columns(ads.names, Metric.CONVERSIONS)
                conversions.total = learning.by_segment(columns.table(own))
                conversions.delays = learning.delays_in(own[0], lag_field)
                conversions.orders = learning.orders_in(orders[ads.slot_id], ads.names)
        await hashes.aclose()
        for counts in self._planner.slots.values():
            if self._planner.policy_of(counts).keeps_preferences and counts.learned_from is None:
                ads, whole = counts.ads, with_whole_slot_first(counts.total)
                counts.preferences, counts.learned_from = await learning.read_preferences(
                    self._database, ads.slot_id, ads.segments, ads.names, whole
                )

    async def _renew_reviews(self, now: float) -> None:
        """An hour is read again only while a late event can still change it."""
        planner, started, present = self._planner, monotonic(), int(now // HOUR)
        slots, settings = planner.slots.values(), self._settings
        streams: list[tuple[EventCounts, Metric, float]] = [
            *(
                (s, Metric.CLICKS, settings.click_window)
                for s in slots
                if planner.policy_of(s).uses_model
            ),
            *(
                (s.conversions, Metric.CONVERSIONS, settings.conversion_window)
                for s in slots
                if s.conversions
            ),
        ]
        due = [stream for stream in streams if stream[0].review_is_due(now)]
        due.sort(key=lambda stream: stream[0].review.at if stream[0].review else -inf)
        for counts, events, window in due:
            first = present - MEMORY_HOURS + 1
            if counts.review and counts.review.at <= now:
                first = max(first, int(counts.review.at // HOUR) - ceil(window / HOUR))
            settled = counts.hourly.counts.impressions.sum(where=counts.hourly.hour < first)
            unread, ads = counts.total.impressions.sum() - settled, counts.ads
            entries = await learning.read_hours(
                self._database,
                ads.slot_id,
                ads.segments,
                ads.names,
                range(first, present + 1),
                unread,
                events,
            )
            await asyncio.to_thread(counts.add_hours, entries, replacing_from=first)
            await asyncio.to_thread(counts.renew_review, now)
            if monotonic() - started > REVIEW_SECONDS:
                break

    def _recent_impressions(self) -> dict[str, int]:
        def since(then: Mapping[str, Delivery]) -> dict[str, int]:
            now = self._deliveries.items()
            return {id: had.impressions - then.get(id, had).impressions for id, had in now}

        recent = since(self._earlier[0])
        if sum(since(self._earlier[-1]).values()) >= RECENT_IMPRESSIONS:
            self._earlier = [self._earlier[-1], self._deliveries]
        return {id: count for id, count in recent.items() if count > 0}

    async def _publish(self, plan: Plan, catalog_version: str) -> None:
        """Only the slots whose part has changed are written, unless Redis has another's plan."""
        database = self._database
        parts = await asyncio.to_thread(lambda: {id: s.pack() for id, s in plan.slots.items()})
        digests = {
            id: blake2b(text.encode(), digest_size=8).hexdigest() for id, text in parts.items()
        }
        is_ours = await database.call("HGET", database.keys.plan, learning.STAMP) == self._stamp
        changed = {
            id: parts[id] for id in parts if not is_ours or digests[id] != self._digests.get(id)
        }
        head = {
            **{name: value for name, value in vars(plan).items() if name != "slots"},
            "catalog_version": catalog_version,
            "recent": self._recent_impressions(),
            "digests": digests,
        }
        self._stamp, self._digests = secrets.token_hex(8), digests
        await learning.write_plan(database, changed, json.dumps(head), self._stamp)
        for slot_id in changed:
            counts = self._planner.slots[slot_id]
            if counts.learned_from and self._planner.policy_of(counts).keeps_preferences:
                await learning.write_preferences(
                    database,
                    slot_id,
                    counts.ads.segments,
                    counts.ads.names,
                    counts.preferences,
                    counts.learned_from,
                )


def _is_large(catalog: Catalog) -> bool:
    cells = (
        len(booking.campaign.ads) * (1 + len(catalog.settings(slot_id).segments))
        for slot_id, bookings in catalog.by_slot.items()
        for booking in bookings
    )
    return len(catalog.by_slot) > MOST_SLOTS_IN_A_THREAD or any(
        so_far > MOST_CELLS_IN_A_THREAD for so_far in accumulate(cells)
    )

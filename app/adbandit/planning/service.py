"""Planning in the background. One worker of the site holds a lease, and plans for all of them.

It plans a small site in a thread, and a large one in a process, where a plan holds up no ad.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from adbandit.catalog.catalog import Catalog
from adbandit.planning.process import PlannerProcess
from adbandit.planning.publisher import Publisher
from adbandit.policies import Policy
from adbandit.settings import Settings
from adbandit.store import learning
from adbandit.store.database import Database, RedisAway
from adbandit.store.replica import Replica

logger = logging.getLogger(__name__)

LEASE_SECONDS, RENEWAL_SECONDS = 5.0, 1.0
POLL_SECONDS = 0.2
REST, REST_BEFORE_AN_EDIT, LONGEST_REST = 8, 2, 60.0
"""After a plan, the planner rests this many times as long as it took, and less if there has been an
edit. So planning takes about a ninth of a core."""
MOST_SLOTS_IN_A_THREAD, MOST_CELLS_IN_A_THREAD = 20, 2000
"""Past either, a plan takes about 50 ms, which is too long to share a process with requests."""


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
        """While this is set, it plans by itself whenever it has the lease."""
        self.is_leader = False
        self._id = secrets.token_hex(8)
        self._database = database
        self._replica = replica
        self._default_policy = default_policy
        self._settings = settings
        self._clock = clock
        self._planning = asyncio.Lock()
        self._publisher: Publisher | None = None
        # Another process could not follow any other clock.
        self._may_delegate = clock is time.time

    async def run(self) -> None:
        await asyncio.gather(self._keep_lease(), self._keep_planning())

    async def run_for(self, holder: str) -> None:
        """In the planner's process, plan whenever the worker with this id has the lease."""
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
            if self._publisher is None:
                self._publisher = Publisher(self._database, self._default_policy, self._settings)
            catalog, version = self._replica.catalog, self._replica.version
            await self._publisher.replan(catalog, version, self._clock(), only_if_due)

    async def _keep_lease(self) -> None:
        while self.enabled:
            # A worker that has not read the catalog would publish a plan for no ads.
            if is_loaded := bool(self._replica.keyring.keys):
                with suppress(RedisAway):
                    database = self._database
                    self.is_leader = await learning.hold_lease(database, self._id, LEASE_SECONDS)
            await asyncio.sleep(RENEWAL_SECONDS if is_loaded else POLL_SECONDS / 4)

    async def _follow(self, holder: str) -> None:
        while True:
            with suppress(RedisAway):
                await self._replica.sync()
                lease = await self._database.call("GET", self._database.keys.planner)
                self.is_leader = lease == holder and bool(self._replica.keyring.keys)
            await asyncio.sleep(POLL_SECONDS / 2)

    async def _delegate(self) -> None:
        """Have a process plan, until it fails or this worker loses the lease."""
        self._publisher = None
        try:
            process = await asyncio.to_thread(PlannerProcess, self._settings, self._id)
        except OSError as error:
            logger.warning("Could not start the planner, so this worker plans itself: %s", error)
            self._may_delegate = False
            return
        with process:
            fault = None
            while self.enabled and self.is_leader and not fault:
                await asyncio.sleep(POLL_SECONDS)
                fault = process.fault()
        if fault:
            logger.error("The planner %s; starting another", fault)
            await asyncio.sleep(RENEWAL_SECONDS)

    async def _keep_planning(self) -> None:
        reported, took = False, 0.0
        while self.enabled:
            started, catalog = monotonic(), self._replica.catalog
            try:
                if not self.is_leader:
                    self._publisher = None
                elif self._may_delegate and _is_large(catalog):
                    await self._delegate()
                    continue
                else:
                    await self.replan(only_if_due=True)
                reported = False
            except RedisAway:
                pass  # The committer reports it.
            except Exception:
                if not reported:
                    logger.exception("Could not plan; ads are served by the last plan")
                reported, self._publisher = True, None
            # One slow plan, such as the first, says nothing of the next.
            ended = monotonic()
            usual, took = min(took, ended - started), ended - started
            while True:
                await asyncio.sleep(POLL_SECONDS)
                rest = REST if self._replica.catalog is catalog else REST_BEFORE_AN_EDIT
                if monotonic() - ended >= min(rest * usual, LONGEST_REST):
                    break


def _is_large(catalog: Catalog) -> bool:
    return len(catalog.by_slot) > MOST_SLOTS_IN_A_THREAD or catalog.cells > MOST_CELLS_IN_A_THREAD

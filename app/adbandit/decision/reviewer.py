"""The slow part of learning, done in the background, one scope at a time."""

import asyncio
import logging
from collections.abc import Callable
from time import process_time

from adbandit.decision.learner import Learner
from adbandit.store.database import Database, RedisAway

logger = logging.getLogger(__name__)

# Resting this many times as long as a review took keeps reviews to a small part of the worker.
REST = 4
LONGEST_REST = 0.5


class Reviewer:
    def __init__(self, database: Database, clock: Callable[[], float], click_window: int) -> None:
        self._database = database
        self._clock = clock
        self._click_window = click_window
        self._wanted: dict[Learner, None] = {}
        self._work = asyncio.Event()

    def request(self, learner: Learner) -> None:
        self._wanted[learner] = None
        self._work.set()

    async def review(self, learner: Learner) -> None:
        await learner.review(self._database, self._clock(), self._click_window)

    async def run(self) -> None:
        while await self._work.wait():
            learner = next(iter(self._wanted))
            started = process_time()
            try:
                await self.review(learner)
            except RedisAway:
                pass  # The committer reports it, and the next request asks again.
            except Exception:
                logger.exception("Could not review slot %s", learner.scope.slot_id)
            await asyncio.sleep(min(REST * (process_time() - started), LONGEST_REST))
            del self._wanted[learner]
            if not self._wanted:
                self._work.clear()

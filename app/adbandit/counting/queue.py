"""Where requests wait for the next commit, and what becomes of them when Redis is away."""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from time import monotonic

from adbandit.counting.backlog import Backlog
from adbandit.counting.committer import Committer
from adbandit.counting.jobs import Job
from adbandit.counting.metrics import Metrics
from adbandit.counting.session import Session
from adbandit.counting.uncounted import Reason
from adbandit.errors import UserError
from adbandit.settings import Settings
from adbandit.store.batch import MAX_EVENTS
from adbandit.store.database import RedisAway

logger = logging.getLogger(__name__)

# Parts of the deadline. A job joins a batch by the first, Redis counts it only until the second,
# and the reply is awaited until the third. The rest is for writing the answer.
JOIN_BY, COUNT_BY, REPLY_BY = 0.6, 0.8, 0.9
HEARTBEAT = 1.0
PROBE_INTERVAL = 0.2
LAST_WRITES_SECONDS = 2.0


class Unavailable(Exception):
    """The request changed nothing that sending it again would repeat."""


class Queue:
    """One batch is in flight at a time. A lone request is a batch of one, and waits for nobody."""

    def __init__(
        self,
        settings: Settings,
        session: Session,
        committer: Committer,
        backlog: Backlog,
        metrics: Metrics,
    ) -> None:
        self.connected = False
        self.has_tried = asyncio.Event()
        self._deadline = settings.deadline_ms / 1000
        self._max_waiting = settings.max_waiting
        self._session = session
        self._committer = committer
        self._backlog = backlog
        self._metrics = metrics
        self._waiting: deque[Job] = deque()
        self._work = asyncio.Event()

    def submit(self, job: Job) -> asyncio.Future[Reason | None]:
        if not self.connected:
            job.finish(Reason.REDIS_AWAY)
        elif len(self._waiting) >= self._max_waiting:
            job.finish(Reason.OVERLOADED)
        else:
            self._waiting.append(job)
            self._work.set()
        return job.done

    async def run(self) -> None:
        """Commit for as long as Redis answers, then probe until it does again."""
        reported = None
        while True:
            probed_at = monotonic()
            try:
                await self._session.open()
                if reported:
                    logger.info("Redis is back; counting again")
                reported, self.connected = None, True
                self.has_tried.set()
                await self._commit_forever()
            except Exception as fault:
                if reported is None or (isinstance(fault, UserError) and reported != str(fault)):
                    reported = self._report(fault)
            was_connected, self.connected = self.connected, False
            self.has_tried.set()
            while self._waiting:
                self._waiting.popleft().finish(Reason.REDIS_AWAY)
            if not was_connected:
                await asyncio.sleep(PROBE_INTERVAL)
                self._metrics.redis_away.inc(monotonic() - probed_at)

    async def beat(self) -> None:
        """An idle worker too learns of edits, notices an outage and writes its backlog."""
        while True:
            await asyncio.sleep(HEARTBEAT)
            self._work.set()

    async def flush(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_WRITES_SECONDS):
                while self._backlog:
                    self._backlog.hurry()
                    if await self.submit(Job()):
                        await asyncio.sleep(PROBE_INTERVAL)

    async def _commit_forever(self) -> None:
        while True:
            if not (self._waiting or self._backlog.has_clicks):
                self._work.clear()
                await self._work.wait()
            jobs = self._next_jobs()
            started = jobs[0].arrived if jobs else monotonic()
            failure: Reason | None = Reason.REDIS_AWAY
            try:
                async with asyncio.timeout(started + REPLY_BY * self._deadline - monotonic()):
                    if not (jobs or self._backlog):
                        await self._session.sync()
                        continue
                    in_time = await self._committer.commit(
                        jobs, started + COUNT_BY * self._deadline
                    )
                failure = None if in_time else Reason.LATE
                self._metrics.commit_seconds.observe(monotonic() - started)
            finally:
                for job in jobs:
                    job.finish(failure)

    def _next_jobs(self) -> list[Job]:
        waiting, too_old = self._waiting, monotonic() - JOIN_BY * self._deadline
        while waiting and waiting[0].arrived < too_old:
            waiting.popleft().finish(Reason.LATE)
        return [waiting.popleft() for _ in range(min(len(waiting), MAX_EVENTS))]

    def _report(self, fault: Exception) -> str:
        self._metrics.redis_faults.inc()
        cause = str(fault) or "no answer within ADBANDIT_DEADLINE_MS"
        if isinstance(fault, UserError):
            logger.error("Not counting: %s", cause)
        elif not isinstance(fault, RedisAway | TimeoutError):
            logger.error("Could not commit", exc_info=fault)
        elif self._session.loaded:
            logger.error("Redis is away, so ads are served uncounted: %s", cause)
        else:
            logger.warning("Waiting for Redis: %s", cause)
        return cause

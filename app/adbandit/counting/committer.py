"""The group commit: draw for many requests, and count them all in one call to Redis."""

from collections.abc import Callable, Sequence
from time import monotonic

from adbandit.catalog.days import Calendar
from adbandit.counting.backlog import Backlog, Parcel
from adbandit.counting.jobs import Job, Marking, Selection
from adbandit.counting.metrics import Metrics
from adbandit.counting.session import Session
from adbandit.counting.uncounted import Reason
from adbandit.decision.bandits import Bandits
from adbandit.decision.lottery import Lottery
from adbandit.store.batch import MAX_EVENTS, Batch
from adbandit.store.keys import Keys, Metric
from adbandit.store.stream import Outcome, Receipt, Refusal


class Committer:
    def __init__(
        self,
        session: Session,
        keys: Keys,
        bandits: Bandits,
        backlog: Backlog,
        metrics: Metrics,
        calendar: Calendar,
        clock: Callable[[], float],
        random: Callable[[], float],
    ) -> None:
        self._session = session
        self._keys = keys
        self._bandits = bandits
        self._backlog = backlog
        self._metrics = metrics
        self._calendar = calendar
        self._clock = clock
        self._random = random

    async def commit(self, jobs: Sequence[Job], deadline: float) -> bool:
        """Fill in the jobs' answers. False, with nothing counted, once the deadline has passed."""
        session = self._session
        selections = [job for job in jobs if type(job) is Selection]
        markings = [job for job in jobs if type(job) is Marking]
        parcel = self._backlog.take(MAX_EVENTS - len(markings), self._clock())
        await session.share_keys()
        synced = False
        while monotonic() < deadline:
            refusal = await self._attempt(selections, markings, parcel, synced, deadline)
            if refusal is None:
                return True
            self._metrics.refusals.labels(refusal).inc()
            if refusal is Refusal.LOST:
                await session.open()
                self._bandits.expire_lineups()
            elif refusal is Refusal.STALE or synced:
                # This catalog is newer than every job, so further edits need not hold them up.
                await session.sync()
                synced = True
        return False

    def improvise(self, selection: Selection, failure: Reason) -> None:
        """Answer from memory, uncounted."""
        now = self._clock()
        selection.uncounted = selection.uncounted or failure
        lottery = Lottery(self._bandits, [selection], now)
        for bandit in lottery.learners.values():
            bandit.guess_lineup(now)
        lottery.draw(self._random)
        lottery.sign(self._session.signer, self._calendar.day(now))
        for miss, count in lottery.misses.items():
            self._backlog.note(miss, count)

    async def _attempt(
        self,
        selections: list[Selection],
        markings: list[Marking],
        parcel: Parcel,
        synced: bool,
        deadline: float,
    ) -> Refusal | None:
        session, now = self._session, self._clock()
        if session.stream.worn_out(now):
            await session.renew_stream()
        version = None if synced else session.replica.version
        lottery = Lottery(self._bandits, selections, now)
        await self._bandits.prepare(lottery.learners, now)
        lottery.draw(self._random)

        batch = Batch(self._keys, now, self._calendar.day(now))
        lottery.fill(batch, may_be_edited=synced)
        for marking in markings:
            batch.add_event(marking.event)
        parcel.fill(batch)

        verdict = await session.stream.commit(batch, version, deadline)
        if isinstance(verdict, Refusal):
            lottery.expire_lineups()
            return verdict
        self._settle_draws(lottery, verdict, batch.day)
        if verdict.outcomes:
            self._settle_marks(markings, verdict.outcomes[: len(markings)])
            self._backlog.settle(parcel.clicks, verdict.outcomes[len(markings) :])
        return None

    def _settle_draws(self, lottery: Lottery, receipt: Receipt, day: str) -> None:
        lottery.sign(self._session.signer, day, self._session.stream.id, receipt.first_serial)
        if lottery.counted:
            lottery.use_allowances()
            self._backlog.note_rotation(lottery.counted, day)
            self._metrics.impressions.inc(len(lottery.counted))
        for miss, count in lottery.misses.items():
            self._metrics.count_miss(miss, count)

    def _settle_marks(self, markings: list[Marking], outcomes: str) -> None:
        clicks = 0
        for marking, outcome in zip(markings, outcomes, strict=True):
            marking.outcome, event = outcome, marking.event
            if outcome == Outcome.COUNTED and event.metric is Metric.CLICKS:
                self._bandits.notice_click(event.place.slot_id, event.place.segment)
                clicks += 1
        self._metrics.clicks.inc(clicks)
        self._metrics.views.inc(outcomes.count(Outcome.COUNTED) - clicks)

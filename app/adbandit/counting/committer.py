"""The group commit: draw for many requests, and count them all in one call to Redis."""

import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from time import monotonic

from adbandit.catalog.candidate import Candidate
from adbandit.catalog.days import Calendar
from adbandit.counting.backlog import Backlog, Parcel
from adbandit.counting.jobs import Job, Marking, Selection, Served
from adbandit.counting.metrics import Metrics
from adbandit.counting.session import Session
from adbandit.counting.uncounted import Miss, Reason, miss_fields
from adbandit.decision.decide import Decision, NoAd
from adbandit.decision.decider import Decider
from adbandit.store.batch import MAX_EVENTS, Batch, Place
from adbandit.store.keys import Keys, Metric
from adbandit.store.stream import Outcome, Refusal

Page = tuple[Selection, list[Decision | NoAd]]


class Committer:
    def __init__(
        self,
        session: Session,
        keys: Keys,
        decider: Decider,
        backlog: Backlog,
        metrics: Metrics,
        calendar: Calendar,
        clock: Callable[[], float],
    ) -> None:
        self._session = session
        self._keys = keys
        self._decider = decider
        self._backlog = backlog
        self._metrics = metrics
        self._calendar = calendar
        self._clock = clock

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
            elif refusal is Refusal.STALE or synced:
                # This catalog is newer than every job, so further edits need not hold them up.
                await session.sync()
                synced = True
            if refusal is not Refusal.LATE:
                await self._decider.refresh(self._clock())
        return False

    def improvise(self, selection: Selection, failure: Reason) -> None:
        """Answer from memory, uncounted."""
        now = self._clock()
        selection.leave_uncounted(failure)
        pages = [(selection, self._decider.round(now).decide_page(selection.requests))]
        self._answer(pages, now, "", 0)
        for miss, count in _misses(pages).items():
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
        await self._decider.prepare((r for each in selections for r in each.requests), now)
        round = self._decider.round(now)
        pages = [(each, round.decide_page(each.requests)) for each in selections]
        misses = _misses(pages)

        batch = Batch(self._keys, now, self._calendar.day(now))
        for booking, count in round.taken.items():
            # Without the check of the version, any campaign may have been given a cap.
            if booking.limited or synced:
                batch.demand(booking, count, round.pace(booking))
        for (candidate, segment), count in _impressions(pages).items():
            place = Place(candidate.slot_id, segment, candidate.booking.id, candidate.ad.id)
            batch.add_impressions(place, count, candidate.booking.impression_price)
        batch.add_uncounted(miss_fields(misses, batch.day))
        for marking in markings:
            batch.add_event(marking.event)
        parcel.fill(batch)

        verdict = await session.stream.commit(batch, version, deadline)
        if isinstance(verdict, Refusal):
            return verdict
        round.settle(batch.day)
        self._answer(pages, now, session.stream.id, verdict.first_serial)
        self._metrics.impressions.inc(batch.impression_count)
        for miss, count in misses.items():
            self._metrics.count_miss(miss, count)
        if verdict.outcomes:
            self._settle_marks(markings, verdict.outcomes[: len(markings)])
            self._backlog.settle(parcel.clicks, verdict.outcomes[len(markings) :])
        return None

    def _answer(self, pages: list[Page], now: float, stream_id: str, serial: int) -> None:
        """Give every decision its token. The counted ones are numbered as the stream has them."""
        signer, day = self._session.signer, self._calendar.day(now)
        prefixes = {True: signer.prefix(stream_id, now, day), False: signer.prefix("", now, day)}
        for selection, decisions in pages:
            counted = not selection.uncounted
            selection.answers = []
            for decision in decisions:
                if isinstance(decision, NoAd):
                    selection.answers.append(decision)
                    continue
                ad, number = decision.candidate, serial if counted else secrets.randbits(32)
                token = signer.sign(
                    prefixes[counted], number, ad.revision_id, ad.slot_id, decision.segment
                )
                selection.answers.append(Served(decision, token, counted))
                serial += counted

    def _settle_marks(self, markings: list[Marking], outcomes: str) -> None:
        clicks = 0
        for marking, outcome in zip(markings, outcomes, strict=True):
            marking.outcome, event = outcome, marking.event
            if outcome == Outcome.COUNTED and event.metric is Metric.CLICKS:
                self._decider.bandits.notice_click(event.place.slot_id, event.place.segment)
                clicks += 1
        self._metrics.clicks.inc(clicks)
        self._metrics.views.inc(outcomes.count(Outcome.COUNTED) - clicks)


def _impressions(pages: list[Page]) -> Counter[tuple[Candidate, str]]:
    return Counter(
        (decision.candidate, decision.segment)
        for selection, decisions in pages
        if not selection.uncounted
        for decision in decisions
        if isinstance(decision, Decision)
    )


def _misses(pages: list[Page]) -> Counter[Miss]:
    misses: Counter[Miss] = Counter()
    for selection, decisions in pages:
        for request, decision in zip(selection.requests, decisions, strict=True):
            if decision is NoAd.UNKNOWN_SLOT:
                misses[Miss("select", Reason.UNKNOWN_SLOT)] += 1
            elif decision is NoAd.NONE_ELIGIBLE:
                misses[Miss("select", Reason.NO_AD, request.slot_id)] += 1
            elif selection.uncounted:
                campaign_id = decision.candidate.booking.id
                misses[Miss("select", selection.uncounted, request.slot_id, campaign_id)] += 1
    return misses

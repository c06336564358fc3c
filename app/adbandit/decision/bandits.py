"""A worker's bandits, and keeping each one fresh enough to draw from."""

from collections.abc import Iterable, Mapping
from time import monotonic

from adbandit.catalog.lineup import Lineup, line_up
from adbandit.decision.allowances import Allowances
from adbandit.decision.bandit import Bandit, Pool
from adbandit.decision.learner import Learner
from adbandit.decision.reviewer import Reviewer
from adbandit.policies import Gradient, Policy
from adbandit.store.counts import read_totals
from adbandit.store.database import Database
from adbandit.store.preferences import read_preferences, write_preferences
from adbandit.store.replica import Replica

# Counts are read every second, and sooner when the evidence moves. Reading sooner may take this
# part of the worker's time, and save up this many seconds of it.
LEARNING_TIME = 0.05
MOST_SAVED = 0.1


class Bandits:
    def __init__(
        self,
        database: Database,
        replica: Replica,
        default_policy: Policy,
        allowances: Allowances,
        reviewer: Reviewer,
    ) -> None:
        self.default_policy = default_policy
        self.allowances = allowances
        self._database = database
        self._replica = replica
        self._reviewer = reviewer
        self._bandits: dict[str, Bandit] = {}
        self._current: dict[str, Bandit] = {}
        self._catalog = replica.catalog
        self._free_from = 0.0

    def get(self, slot_id: str, now: float) -> Bandit | None:
        """The slot's bandit under the catalog as last read, or None if there is no such slot."""
        if self._catalog is not self._replica.catalog:
            self._catalog, self._current = self._replica.catalog, {}
        bandit = self._current.get(slot_id)
        if bandit is None and slot_id in self._catalog.by_slot:
            bandit = earlier = self._bandits.get(slot_id)
            if bandit is None or not bandit.matches(self._catalog):
                bandit = Bandit(slot_id, self._catalog, self.default_policy)
                if earlier:
                    bandit.succeed(earlier, now)
            self._bandits[slot_id] = self._current[slot_id] = bandit
        return bandit

    def notice_click(self, slot_id: str, segment: str) -> None:
        if bandit := self._current.get(slot_id):
            bandit.learner(segment).notice_click()

    async def prepare(self, wanted: Mapping[Learner, Bandit], now: float) -> None:
        """Read whatever these learners and their slots need before a draw; usually nothing."""
        started = monotonic()
        eager = started >= self._free_from
        due = {
            learner: bandit
            for learner, bandit in wanted.items()
            if (eager and learner.patience <= 0) or learner.is_stale(now)
        }
        if not due:
            return
        await self._read(due, now)
        for learner, bandit in due.items():
            await self._learn(learner, bandit, line_up(bandit.bookings), now)
            if bandit.policy.needs_review:
                for scope in filter(None, (learner.slot, learner)):
                    if scope.review_is_due(now):
                        self._reviewer.request(scope)
        saved_since = max(self._free_from, started - MOST_SAVED / LEARNING_TIME)
        self._free_from = min(saved_since + (monotonic() - started) / LEARNING_TIME, started + 1)

    async def study(self, learner: Learner, bandit: Bandit, lineup: Lineup, now: float) -> None:
        """Bring one learner wholly up to date, for a report."""
        await self._read([learner], now)
        for scope in filter(None, (learner.slot, learner)):
            await self._reviewer.review(scope)
        await self._learn(learner, bandit, lineup, now)
        learner.regather(now)

    async def _read(self, learners: Iterable[Learner], now: float) -> None:
        """A segment's evidence rests on its slot's, so that is read too, and taken first."""
        scopes = list(dict.fromkeys(s for each in learners for s in (each.slot, each) if s))
        totals = await read_totals(self._database, [learner.scope for learner in scopes])
        for learner, total in zip(scopes, totals, strict=True):
            learner.take(total, now)

    async def _learn(self, learner: Learner, bandit: Bandit, lineup: Lineup, now: float) -> None:
        if learner.slot and learner.slot.has_moved(now):
            learner.slot.regather(now)
        if isinstance(bandit.policy, Gradient):
            await self._climb(learner, bandit, bandit.policy, lineup)
            learner.regather(now)
        elif learner.has_moved(now):
            learner.regather(now)
        learner.renew_patience()

    async def _climb(
        self, learner: Learner, bandit: Bandit, policy: Gradient, lineup: Lineup
    ) -> None:
        """Move the shared preferences by whatever has been counted since they last moved."""
        total = learner.record.total
        preferences, before = await read_preferences(self._database, learner.scope, total)
        groups = [frozenset([sponsor.campaign_id]) for sponsor in lineup.sponsors]
        for campaign_ids in (*groups, *lineup.tiers):
            pool = Pool.of(bandit.arms, campaign_ids)
            preferences = policy.updated(preferences, before, total, pool.live, *pool.prices)
        learner.preferences = preferences
        await write_preferences(self._database, learner.scope, preferences, total)

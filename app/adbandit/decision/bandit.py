"""One slot as a worker serves it: its arms, who competes now, and the draw."""

from collections.abc import Sequence, Set

import numpy as np

from adbandit.catalog.candidate import Candidate, candidates_of
from adbandit.catalog.catalog import Catalog
from adbandit.decision.learner import Learner
from adbandit.policies import Evidence, Floats, Policy, Tally
from adbandit.store.counts import Scope
from adbandit.store.keys import ad_name


class Pool:
    """Some ads competing with each other: by revenue if all have a price."""

    def __init__(self, arms: Sequence[Candidate], members: Set[Candidate]) -> None:
        self.live = np.array([arm in members for arm in arms], dtype=bool)
        self.members = [arm for arm in arms if arm in members]
        self.prices: tuple[Floats, Floats] | tuple[None, None] = (None, None)
        if self.members and all(arm.booking.priced for arm in self.members):
            self.prices = (
                np.array([arm.booking.click_price for arm in arms], dtype=float),
                np.array([a.booking.impression_price + a.booking.view_price for a in arms], float),
            )

    @classmethod
    def of(cls, arms: Sequence[Candidate], campaign_ids: Set[str]) -> "Pool":
        return cls(arms, {arm for arm in arms if arm.booking.id in campaign_ids})

    def narrow(self, evidence: Evidence) -> Evidence:
        return evidence.among(self.live, *self.prices)


class Bandit:
    def __init__(self, slot_id: str, catalog: Catalog, default_policy: Policy) -> None:
        self.slot_id = slot_id
        self.bookings = catalog.by_slot[slot_id]
        self.settings = catalog.settings(slot_id)
        self.history = catalog.histories.get(slot_id)
        self.policy: Policy = self.settings.policy or default_policy
        self.limited = [booking for booking in self.bookings if booking.limited]
        self.arms = candidates_of(slot_id, catalog)
        self.ads = [arm.name for arm in self.arms]
        self.learners = {"": Learner(Scope(slot_id, "", self.ads), self._imported())}

    def matches(self, catalog: Catalog) -> bool:
        return (self.bookings, self.settings, self.history) == (
            catalog.by_slot[self.slot_id],
            catalog.settings(self.slot_id),
            catalog.histories.get(self.slot_id),
        )

    def succeed(self, earlier: "Bandit", now: float) -> None:
        """Keep what was read for the slot before an edit, if it is about the same ads."""
        if (self.ads, self.history) == (earlier.ads, earlier.history):
            self.learners = earlier.learners
            for learner in self.learners.values():
                learner.read_at = 0.0
                learner.regather(now)

    def learner(self, segment: str | None) -> Learner:
        """The segment's learner; for none, or one that the slot does not declare, the slot's."""
        if not segment or segment not in self.settings.segments:
            return self.learners[""]
        if segment not in self.learners:
            scope = Scope(self.slot_id, segment, self.ads)
            self.learners[segment] = Learner(scope, Tally.zeros(len(self.ads)), self.learners[""])
        return self.learners[segment]

    def _imported(self) -> Tally:
        rows = {ad_name(row.campaign_id, row.ad_id): row for row in self.history or ()}
        counts = [
            (rows[ad].impressions, rows[ad].clicks) if ad in rows else (0, 0) for ad in self.ads
        ]
        return Tally(*np.array(counts, dtype=float).reshape(-1, 2).T)

"""A worker's slots, and the decisions for one batch of requests. Nothing here waits for Redis."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Lock
from zoneinfo import ZoneInfo

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.pacing import Allowance
from adbandit.catalog.request import AdRequest
from adbandit.decision.decide import Decision, NoAd, decide
from adbandit.decision.deliveries import Deliveries
from adbandit.decision.slot import SlotState
from adbandit.planning.plan import Plan
from adbandit.policies import Policy


class Decider:
    """Edits bind at once, as eligibility goes by the latest catalog. The plan only sets odds."""

    def __init__(
        self, catalog: Callable[[], Catalog], default_policy: Policy, zone: ZoneInfo
    ) -> None:
        self.catalog = catalog
        self.default_policy = default_policy
        self.deliveries = Deliveries(zone, lambda: self.plan.early)
        self.plan = Plan()
        self._slots: dict[str, tuple[Catalog, SlotState]] = {}

    def slot(self, slot_id: str, now: float) -> SlotState | None:
        """None if there is no such slot."""
        catalog, plan = self.catalog(), self.plan.slots.get(slot_id)
        checked, slot = self._slots.get(slot_id) or (None, None)
        if slot is None or checked is not catalog or slot.planned is not plan:
            if slot_id not in catalog.by_slot:
                return None
            if slot is None or not slot.ads.is_as_in(catalog):
                slot = SlotState(SlotAds(slot_id, catalog), plan, self.default_policy)
            elif slot.planned is not plan:
                slot = SlotState(slot.ads, plan, self.default_policy)
            self._slots[slot_id] = catalog, slot
        standing = self.deliveries.standing(catalog, self.plan.late_at, now)
        if slot.standing is not standing:
            slot.set_standing(standing)
        return slot


class Observer:
    """A second decider, for reports. They use it in a thread, and cannot disturb the first."""

    def __init__(self, default_policy: Policy, zone: ZoneInfo) -> None:
        self._catalog = Catalog()
        self._decider = Decider(lambda: self._catalog, default_policy, zone)
        self._lock = Lock()

    @contextmanager
    def at(
        self, catalog: Catalog, plan: Plan, deliveries: Mapping[str, Delivery], now: float
    ) -> Iterator[Decider]:
        with self._lock:
            self._catalog, self._decider.plan = catalog, plan
            self._decider.deliveries.update(deliveries, now)
            yield self._decider


class Round:
    """The decisions of one batch. None of them takes more room than a campaign is known to have."""

    def __init__(self, decider: Decider, now: float, random: Callable[[], float]) -> None:
        self.now = now
        self.taken: Counter[Booking] = Counter()
        """The counted impressions of each campaign."""
        self.answers: list[tuple[SlotState, AdRequest, Decision | NoAd]] = []
        """Those to counted requests."""
        self._decider = decider
        self._random = random
        self._slots: dict[str, SlotState | None] = {}
        self._rooms: dict[Booking, float] = {}
        self._full: frozenset[str] = frozenset()

    def decide_page(self, requests: Sequence[AdRequest]) -> list[Decision | NoAd]:
        """Fill the slots in order. Each one knows what the earlier ones show."""
        answers: list[Decision | NoAd] = []
        shown: tuple[str, ...] = ()
        ads: tuple[str, ...] = ()
        for request in requests:
            if shown:
                request = request._replace(shown=request.shown + shown, shown_ads=ads)
            answers.append(answer := self._decide(request))
            if isinstance(answer, Decision):
                shown, ads = (*shown, answer.candidate.booking.id), (*ads, answer.candidate.name)
        return answers

    def pace(self, booking: Booking) -> Allowance:
        return self._decider.deliveries.pace(booking, self.now)

    def settle(self) -> None:
        """Call once Redis has counted the batch."""
        for booking, count in self.taken.items():
            self._decider.deliveries.use(booking, count)
        if self._full:
            self._decider.deliveries.recheck()

    def _decide(self, request: AdRequest) -> Decision | NoAd:
        if request.slot_id not in self._slots:
            self._slots[request.slot_id] = self._decider.slot(request.slot_id, self.now)
        slot = self._slots[request.slot_id]
        if slot is None:
            return NoAd.UNKNOWN_SLOT
        if self._full:
            request = request._replace(exclude=request.exclude | self._full)
        answer = decide(request, slot, self._random)
        if request.counted:
            self.answers.append((slot, request, answer))
            if isinstance(answer, Decision):
                self._take(answer.candidate.booking)
        return answer

    def _take(self, booking: Booking) -> None:
        self.taken[booking] += 1
        if booking.limited:
            if booking not in self._rooms:
                self._rooms[booking] = self._decider.deliveries.room(booking, self.now)
            if self.taken[booking] >= self._rooms[booking]:
                self._full |= {booking.id}

"""A worker's slots, and the decisions for one batch of requests. Nothing here waits for Redis."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Lock
from zoneinfo import ZoneInfo

from adbandit.catalog.audiences import Audiences
from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.request import AdRequest
from adbandit.decision.decide import Decision, NoAd, decide
from adbandit.decision.deliveries import Deliveries, Standing
from adbandit.decision.slot import SlotState
from adbandit.planning.plan import Plan
from adbandit.policies import Policy

UNKNOWN_SLOT = NoAd.UNKNOWN_SLOT  # An enum's members are slow to look up.


class Decider:
    """Edits bind at once, as eligibility goes by the latest catalog. The plan only sets odds."""

    def __init__(
        self, catalog: Callable[[], Catalog], default_policy: Policy, zone: ZoneInfo
    ) -> None:
        self.catalog = catalog
        self.default_policy = default_policy
        self.deliveries = Deliveries(zone, lambda: self.plan.early)
        self.plan = Plan()
        self.up_to_date: dict[str, SlotState] = {}
        """The slots that need no second look, as of the last `catch_up`."""
        self._slots: dict[str, tuple[Catalog, SlotState]] = {}
        self.audiences = Audiences(())
        self._seen: tuple[Catalog, Plan, Standing] | None = None

    def adopt(self, plan: Plan) -> None:
        """Unlike setting `plan`, this lets go of the last one's tables at once."""
        self.plan = plan
        self.up_to_date.clear()
        for slot_id, (checked, slot) in self._slots.items():
            if slot.planned is not (planned := plan.slots.get(slot_id)):
                self._slots[slot_id] = checked, SlotState(slot.ads, planned, self.default_policy)

    def catch_up(self, now: float) -> tuple[Catalog, Plan, Standing]:
        catalog, plan, seen = self.catalog(), self.plan, self._seen
        standing = self.deliveries.standing(catalog, plan.late_at, now)
        if not (seen and seen[0] is catalog and seen[1] is plan and seen[2] is standing):
            if not (seen and seen[0] is catalog):
                bookings = catalog.bookings.values()
                self.audiences = Audiences(b for b in bookings if b.campaign.status != "archived")
            self._seen = seen = catalog, plan, standing
            self.up_to_date.clear()
        return seen

    def slot(self, slot_id: str, now: float) -> SlotState | None:
        """None if there is no such slot."""
        catalog, plan, standing = self.catch_up(now)
        if slot_id not in catalog.by_slot:
            return None
        planned = plan.slots.get(slot_id)
        checked, slot = self._slots.get(slot_id) or (None, None)
        if slot is None or (checked is not catalog and not slot.ads.is_as_in(catalog)):
            slot = SlotState(SlotAds(slot_id, catalog), planned, self.default_policy)
        elif slot.planned is not planned:
            slot = SlotState(slot.ads, planned, self.default_policy)
        self._slots[slot_id] = catalog, slot
        if slot.standing is not standing:
            slot.set_standing(standing)
        self.up_to_date[slot_id] = slot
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
        self.taken: dict[Booking, list[Decision]] = {}
        """The counted impressions of each campaign."""
        self.answers: list[tuple[SlotState, AdRequest, Decision | NoAd]] = []
        """Those to counted requests."""
        self._decider = decider
        self._random = random
        decider.catch_up(now)
        self.paces = decider.deliveries.paces
        self._rooms = decider.deliveries.rooms
        self._full: frozenset[str] = frozenset()

    def decide_page(self, requests: Sequence[AdRequest]) -> list[Decision | NoAd]:
        """Fill the slots in their turns. Each one knows what the earlier ones show.

        The requests may differ in their slots and widths, and in nothing that a campaign targets.
        """
        decider, turns = self._decider, []
        for position, request in enumerate(requests):
            slot_id = request.slot_id
            if slot := decider.up_to_date.get(slot_id) or decider.slot(slot_id, self.now):
                turns.append((slot.turn, position, slot, request))
        turns.sort()
        answers: list[Decision | NoAd] = [UNKNOWN_SLOT] * len(requests)
        shown: tuple[str, ...] = ()
        ads: tuple[str, ...] = ()
        matched = None
        for _, position, slot, request in turns:
            if slot.ads.targeted and not matched:
                matched = decider.audiences.of(request)
            if shown or matched:
                request = request.on_page(matched, shown, ads)
            if self._full:
                request = request._replace(exclude=request.exclude | self._full)
            answers[position] = answer = decide(request, slot, self._random)
            if request.counted:
                self.answers.append((slot, request, answer))
            if type(answer) is Decision:
                booking = answer.candidate.booking
                shown, ads = (*shown, booking.id), (*ads, answer.candidate.name)
                if request.counted:
                    taken = self.taken.setdefault(booking, [])
                    taken.append(answer)
                    if len(taken) >= self._rooms[booking]:
                        self._full |= {booking.id}
        return answers

    def settle(self) -> None:
        """Call once Redis has counted the batch."""
        deliveries = self._decider.deliveries
        for booking, decisions in self.taken.items():
            deliveries.use(booking, len(decisions))
        if self._full:
            deliveries.recheck()

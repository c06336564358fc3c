"""A worker's slots, and the decisions for one batch of requests."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from adbandit.catalog.booking import Booking
from adbandit.catalog.pacing import Allowance
from adbandit.catalog.request import AdRequest
from adbandit.decision.allowances import Allowances
from adbandit.decision.bandits import Bandits
from adbandit.decision.decide import Decision, NoAd, decide
from adbandit.decision.slot import SlotState
from adbandit.decision.tallies import Tallies


class Decider:
    def __init__(self, bandits: Bandits, tallies: Tallies, random: Callable[[], float]) -> None:
        self.bandits = bandits
        self.allowances: Allowances = bandits.allowances
        self.tallies = tallies
        self.random = random
        self._slots: dict[str, SlotState] = {}

    def round(self, now: float) -> "Round":
        """Start deciding for one batch. Nothing in it waits for Redis."""
        return Round(self, now)

    def slot(self, slot_id: str, now: float) -> SlotState | None:
        bandit = self.bandits.get(slot_id, now)
        if bandit is None:
            return None
        slot = self._slots.get(slot_id)
        if slot is None or slot.bandit is not bandit:
            slot = self._slots[slot_id] = SlotState(bandit)
        if not slot.checked_from <= now < slot.checked_until:
            running, slot.checked_until = self.allowances.running(bandit.bookings, now)
            slot.set_running(running)
            slot.checked_from = now
        return slot

    async def prepare(self, requests: Iterable[AdRequest], now: float) -> None:
        wanted = {}
        for slot_id, segment in {request[:2] for request in requests}:
            if bandit := self.bandits.get(slot_id, now):
                wanted[bandit.learner(segment)] = bandit
                slot = self._slots.get(slot_id)
                if not (slot and slot.checked_from <= now < slot.checked_until):
                    await self.allowances.read(bandit.limited, now)
        await self.bandits.prepare(wanted, now)

    async def refresh(self, now: float) -> None:
        """Read what the capped campaigns have had, as after a batch that found no room."""
        await self.allowances.read({b for s in self._slots.values() for b in s.bandit.limited}, now)
        self.recheck()

    def recheck(self) -> None:
        for slot in self._slots.values():
            slot.checked_until = 0.0


class Round:
    """The decisions of one batch. None of them takes more room than a campaign is known to have."""

    def __init__(self, decider: Decider, now: float) -> None:
        self.taken: Counter[Booking] = Counter()
        """The counted impressions of each campaign."""
        self._decider = decider
        self._now = now
        self._slots: dict[str, SlotState | None] = {}
        self._rooms: dict[Booking, float] = {}
        self._full: frozenset[str] = frozenset()
        self._counted: list[Decision] = []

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
        return self._decider.allowances.pace(booking, self._now)

    def settle(self, day: str) -> None:
        """Call once Redis has counted the batch."""
        for booking, count in self.taken.items():
            self._decider.allowances.use(booking, count)
        self._decider.tallies.note(self._counted, day)
        if self._full:
            self._decider.recheck()

    def _decide(self, request: AdRequest) -> Decision | NoAd:
        if request.slot_id not in self._slots:
            self._slots[request.slot_id] = self._decider.slot(request.slot_id, self._now)
        slot = self._slots[request.slot_id]
        if slot is None:
            return NoAd.UNKNOWN_SLOT
        if self._full:
            request = request._replace(exclude=request.exclude | self._full)
        answer = decide(request, slot, self._decider.random)
        if request.counted and isinstance(answer, Decision):
            self._counted.append(answer)
            booking = answer.candidate.booking
            self.taken[booking] += 1
            if booking not in self._rooms:
                self._rooms[booking] = self._decider.allowances.room(booking, self._now)
            if self.taken[booking] >= self._rooms[booking]:
                self._full |= {booking.id}
        return answer

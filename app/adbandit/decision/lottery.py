"""The draws of one batch. None of them takes more room than a campaign is known to have."""

import secrets
from collections import Counter
from collections.abc import Callable, Sequence

from adbandit.catalog.booking import Booking
from adbandit.counting.jobs import Selection
from adbandit.counting.tokens import Signer
from adbandit.counting.uncounted import Miss, Reason, miss_fields
from adbandit.decision.bandit import Bandit, Draw
from adbandit.decision.bandits import Bandits
from adbandit.decision.learner import Learner
from adbandit.decision.odds import Arm
from adbandit.store.batch import Batch, Place


class Lottery:
    """Holds on to the slots as they are when it is made, whatever is edited meanwhile."""

    def __init__(self, bandits: Bandits, selections: Sequence[Selection], now: float) -> None:
        self.counted: list[Draw] = []
        self.misses: Counter[Miss] = Counter()
        self.learners: dict[Learner, Bandit] = {}
        self._allowances = bandits.allowances
        self._selections = selections
        self._now = now
        self._uncounted: list[Draw] = []
        self._rooms: dict[Booking, float] = {}
        self._taken: dict[Booking, int] = {}
        self._full: set[str] = set()
        self._places: dict[tuple[str, str | None], tuple[Bandit, Learner]] = {}
        for place in {(slot, each.segment) for each in selections for slot in each.slot_ids}:
            if bandit := bandits.get(place[0], now):
                learner = bandit.learner(place[1])
                self._places[place] = bandit, learner
                self.learners[learner] = bandit

    def draw(self, random: Callable[[], float]) -> None:
        for selection in self._selections:
            answers: list[Draw | Reason] = []
            selection.answers = answers
            blocked = selection.exclude | self._full if self._full else selection.exclude
            for slot_id in selection.slot_ids:
                if answers and isinstance(last := answers[-1], Draw):
                    blocked = blocked | {last.arm.booking.id}
                place = self._places.get((slot_id, selection.segment))
                if place is None:
                    answers.append(self._miss(Reason.UNKNOWN_SLOT))
                    continue
                bandit, learner = place
                draw = bandit.draw(learner, not selection.uncounted, blocked, random)
                answers.append(draw or self._miss(Reason.NO_AD, slot_id))
                if draw and selection.uncounted:
                    self._miss(selection.uncounted, slot_id, draw.arm.booking.id)
                    self._uncounted.append(draw)
                elif draw:
                    learner.patience -= 1
                    self._take(draw)

    def fill(self, batch: Batch, may_be_edited: bool) -> None:
        """Add the draws to a batch. A campaign that may have been edited may have a new cap."""
        for booking, count in self._taken.items():
            if booking.limited or may_be_edited:
                batch.demand(booking, count, self._allowances.pace(booking, self._now))
        if self.misses:
            batch.add_uncounted(miss_fields(self.misses, batch.day))
        counts: Counter[tuple[Arm, str]] = Counter([(d.arm, d.segment) for d in self.counted])
        for (arm, segment), count in counts.items():
            place = Place(arm.slot_id, segment, arm.booking.id, arm.ad.id)
            batch.add_impressions(place, count, arm.booking.impression_price)

    def sign(self, signer: Signer, day: str, stream_id: str = "", first_serial: int = 0) -> None:
        """Give every draw its token. The counted ones are numbered as the stream has them."""
        prefix = signer.prefix(stream_id, self._now, day)
        for serial, draw in enumerate(self.counted, first_serial):
            arm = draw.arm
            draw.token = signer.sign(prefix, serial, arm.revision_id, arm.slot_id, draw.segment)
            draw.counted = True
        for draw in self._uncounted:
            arm, prefix = draw.arm, signer.prefix("", self._now, day)
            nonce = secrets.randbits(32)
            draw.token = signer.sign(prefix, nonce, arm.revision_id, arm.slot_id, draw.segment)

    def use_allowances(self) -> None:
        for booking, count in self._taken.items():
            self._allowances.use(booking, count)
        if self._full:
            self.expire_lineups()

    def expire_lineups(self) -> None:
        for bandit in self.learners.values():
            bandit.lineup_until = 0.0

    def _take(self, draw: Draw) -> None:
        self.counted.append(draw)
        booking = draw.arm.booking
        taken = self._taken[booking] = self._taken.get(booking, 0) + 1
        if taken == 1:
            self._rooms[booking] = self._allowances.room(booking, self._now)
        if taken >= self._rooms[booking]:
            self._full.add(booking.id)

    def _miss(self, reason: Reason, *where: str) -> Reason:
        self.misses[Miss("select", reason, *where)] += 1
        return reason

"""What a request asks of the next commit."""

import asyncio
from collections.abc import Sequence, Set
from time import monotonic

from adbandit.counting.uncounted import Reason
from adbandit.decision.bandit import Draw
from adbandit.store.batch import Event
from adbandit.store.stream import Outcome


class Job:
    """On its own, a job only waits for the catalog to be checked and the tallies to be saved."""

    __slots__ = ("arrived", "done")

    def __init__(self) -> None:
        self.arrived = monotonic()
        self.done: asyncio.Future[Reason | None] = asyncio.Future()
        """None once Redis has acknowledged the job's batch, or else why it has not."""

    def finish(self, failure: Reason | None = None) -> None:
        if not self.done.done():
            self.done.set_result(failure)


class Selection(Job):
    """An ad for each of some slots, with no campaign twice."""

    __slots__ = ("answers", "exclude", "segment", "slot_ids", "uncounted")

    def __init__(
        self,
        slot_ids: Sequence[str],
        segment: str | None,
        exclude: Set[str],
        uncounted: Reason | None,
    ) -> None:
        super().__init__()
        self.slot_ids = slot_ids
        self.segment = segment
        self.exclude = exclude
        self.uncounted = uncounted
        self.answers: list[Draw | Reason] = []


class Marking(Job):
    """A view or a click."""

    __slots__ = ("event", "outcome")

    def __init__(self, event: Event) -> None:
        super().__init__()
        self.event = event
        self.outcome: str = Outcome.UNKNOWN

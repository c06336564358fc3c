"""What a request asks of the next commit."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adbandit.catalog.request import AdRequest
from adbandit.counting.uncounted import Reason
from adbandit.decision.decide import Decision, NoAd
from adbandit.store.batch import Event
from adbandit.store.writer import Mark

HungUp = Callable[[], bool] | None
"""Says whether the caller has closed its connection, where the HTTP server can tell."""


class Job:
    """On its own, a job only waits for the catalog to be checked and the tallies to be saved."""

    __slots__ = ("arrived", "done")

    # `Queue.submit` sets both.
    arrived: float
    done: asyncio.Future[Reason | None]
    """None once Redis has acknowledged the job's batch, or else why it has not."""

    def finish(self, failure: Reason | None = None) -> None:
        if not self.done.done():
            self.done.set_result(failure)


@dataclass(slots=True)
class Served:
    decision: Decision
    token: str
    counted: bool


class Selection(Job):
    """An ad for each slot of a page."""

    __slots__ = ("answers", "hung_up", "requests", "uncounted")

    def __init__(
        self, requests: Sequence[AdRequest], uncounted: Reason | None, hung_up: HungUp
    ) -> None:
        self.hung_up = hung_up
        self.requests = requests
        self.uncounted: Reason | None = None
        self.answers: list[Served | NoAd] = []
        if uncounted:
            self.leave_uncounted(uncounted)

    def leave_uncounted(self, reason: Reason) -> None:
        self.uncounted = self.uncounted or reason
        self.requests = [request._replace(counted=False) for request in self.requests]


class Feedback(Job):
    """A view or a click."""

    __slots__ = ("event", "mark")

    def __init__(self, event: Event) -> None:
        self.event = event
        self.mark: str = Mark.UNKNOWN

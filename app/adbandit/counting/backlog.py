"""What a worker still has to write, though no request waits for it. All of it is bounded."""

from itertools import islice
from typing import NamedTuple

from adbandit.counting.metrics import Metrics
from adbandit.counting.uncounted import Miss, Reason, miss_fields
from adbandit.decision.tallies import Tallies
from adbandit.store.batch import Batch, Event, Increment
from adbandit.store.stream import Outcome

MAX_CLICKS = 50_000

REASONS: dict[str, Reason] = {
    Outcome.DUPLICATE: Reason.DUPLICATE,
    Outcome.UNKNOWN: Reason.UNKNOWN_IMPRESSION,
}


class Parcel(NamedTuple):
    """The part of the backlog that goes with one batch."""

    misses: dict[Miss, int]
    increments: list[Increment]
    clicks: list[Event]

    def fill(self, batch: Batch) -> None:
        if self.misses:
            batch.add_uncounted(miss_fields(self.misses, batch.day))
        batch.add_increments(self.increments)
        for click in self.clicks:
            batch.add_event(click)


class Backlog:
    """A tally is sent at most once. A click stays until Redis has acknowledged it."""

    def __init__(self, metrics: Metrics, tallies: Tallies, click_window: int) -> None:
        self._metrics = metrics
        self._click_window = click_window
        self._misses: dict[Miss, int] = {}
        self._clicks: dict[tuple[str, int], Event] = {}
        self._tallies = tallies
        self._hurried = False

    def __bool__(self) -> bool:
        return bool(self._misses or self._clicks or self._tallies)

    @property
    def has_clicks(self) -> bool:
        return bool(self._clicks)

    def note(self, miss: Miss, count: int = 1) -> None:
        self._misses[miss] = self._misses.get(miss, 0) + count
        self._metrics.count_miss(miss, count)

    def keep_click(self, click: Event, failure: Reason) -> None:
        """Hold the click of a link that has redirected, until Redis takes it."""
        impression = click.stream_id, click.serial
        if impression in self._clicks:
            self._note_click(click, Reason.DUPLICATE)
        elif len(self._clicks) >= MAX_CLICKS:
            self._note_click(click, failure)
        else:
            self._clicks[impression] = click

    def hurry(self) -> None:
        self._hurried = True

    def take(self, most_clicks: int, now: float) -> Parcel:
        clicks = self._oldest_clicks(most_clicks, now) if self._clicks else []
        misses, self._misses = self._misses, {}
        return Parcel(misses, self._tallies.take(now, everything=self._hurried), clicks)

    def settle(self, clicks: list[Event], outcomes: str) -> None:
        for click, outcome in zip(clicks, outcomes, strict=True):
            del self._clicks[click.stream_id, click.serial]
            if outcome == Outcome.COUNTED:
                self._metrics.clicks.inc()
            else:
                self._note_click(click, REASONS[outcome])

    def _oldest_clicks(self, most: int, now: float) -> list[Event]:
        clicks = []
        for impression, click in list(islice(self._clicks.items(), most)):
            if now - click.served_at <= self._click_window:
                clicks.append(click)
            else:
                # Reports may have called its day final by now.
                del self._clicks[impression]
                self._note_click(click, Reason.EXPIRED)
        return clicks

    def _note_click(self, click: Event, reason: Reason) -> None:
        self.note(Miss("click", reason, click.place.slot_id, click.place.campaign_id))

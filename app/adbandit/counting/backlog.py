"""What a worker still has to write, though no request waits for it. All of it is bounded."""

from collections import Counter, defaultdict
from itertools import islice
from time import monotonic
from typing import NamedTuple

from adbandit.counting.metrics import Metrics
from adbandit.counting.uncounted import Miss, Reason, miss_fields
from adbandit.decision.bandit import Draw
from adbandit.decision.odds import Pool
from adbandit.store.batch import Batch, Event
from adbandit.store.stream import Outcome

MAX_CLICKS = 50_000
# Saving a pool's even rotation touches each of its ads, so it is spread out over time.
ROTATION_ADS_PER_SECOND = 200
MAX_ROTATIONS = 1000

REASONS: dict[str, Reason] = {
    Outcome.DUPLICATE: Reason.DUPLICATE,
    Outcome.UNKNOWN: Reason.UNKNOWN_IMPRESSION,
}


class Rotation(NamedTuple):
    """How many requests of each segment a pool competed for on one day."""

    pool: Pool
    day: str
    requests: Counter[str]


class Parcel(NamedTuple):
    """The part of the backlog that goes with one batch."""

    misses: dict[Miss, int]
    rotations: list[Rotation]
    clicks: list[Event]

    def fill(self, batch: Batch) -> None:
        if self.misses:
            batch.add_uncounted(miss_fields(self.misses, batch.day))
        for pool, day, requests in self.rotations:
            slot_id, ads = pool.members[0].slot_id, [arm.name for arm in pool.members]
            for segment, count in requests.items():
                batch.add_even_rotation(day, slot_id, segment, ads, count)
        for click in self.clicks:
            batch.add_event(click)


class Backlog:
    """A tally is sent at most once. A click stays until Redis has acknowledged it."""

    def __init__(self, metrics: Metrics, click_window: int) -> None:
        self._metrics = metrics
        self._click_window = click_window
        self._misses: dict[Miss, int] = {}
        self._clicks: dict[tuple[str, int], Event] = {}
        self._rotations: defaultdict[tuple[Pool, str], Counter[str]] = defaultdict(Counter)
        self._next_rotation = 0.0

    def __bool__(self) -> bool:
        return bool(self._misses or self._clicks or self._rotations)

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

    def note_rotation(self, draws: list[Draw], day: str) -> None:
        for draw in draws:
            self._rotations[draw.pool, day][draw.segment] += 1

    def hurry(self) -> None:
        self._next_rotation = 0.0

    def take(self, most_clicks: int, now: float) -> Parcel:
        clicks = self._oldest_clicks(most_clicks, now) if self._clicks else []
        misses, self._misses = self._misses, {}
        return Parcel(misses, self._due_rotations(), clicks)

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

    def _due_rotations(self) -> list[Rotation]:
        rotations, due, ads = self._rotations, [], 0
        wanted = ROTATION_ADS_PER_SECOND if monotonic() >= self._next_rotation else 0
        while rotations and (ads < wanted or len(rotations) > MAX_ROTATIONS):
            oldest = next(iter(rotations))
            due.append(rotation := Rotation(*oldest, rotations.pop(oldest)))
            ads += len(rotation.pool.members) * len(rotation.requests)
        if due:
            self._next_rotation = monotonic() + max(ads / ROTATION_ADS_PER_SECOND, 1)
        return due

    def _note_click(self, click: Event, reason: Reason) -> None:
        self.note(Miss("click", reason, click.place.slot_id, click.place.campaign_id))

"""What decisions leave behind besides their impressions. It is saved a little later."""

from collections import Counter
from collections.abc import Iterable

from adbandit.catalog.lineup import line_up
from adbandit.decision.decide import Decision
from adbandit.decision.slot import Rivals
from adbandit.store.batch import Increment
from adbandit.store.keys import Keys


class Tallies:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._choices: Counter[tuple[str, str, Rivals]] = Counter()

    def __bool__(self) -> bool:
        return bool(self._choices)

    def note(self, decisions: Iterable[Decision], day: str) -> None:
        self._choices.update((day, each.segment, each.rivals) for each in decisions)

    def take(self, now: float, *, everything: bool = False) -> list[Increment]:
        """What is due to be saved. It is sent at most once."""
        choices, self._choices = self._choices, Counter()
        increments = []
        for (day, segment, rivals), count in choices.items():
            members = list(rivals.members())
            for ids, part in line_up({each.booking: None for each in members}).parts:
                pool = [each for each in members if each.booking.id in ids]
                thousandths = max(round(1000 * part * count / len(pool)), 1)
                increments += [
                    Increment(self._keys.day(day), f"{c.slot_id}:{segment}:{c.name}:e", thousandths)
                    for c in pool
                ]
        return increments

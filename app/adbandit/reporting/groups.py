"""Day rows added up in arrays, so that a report handles each of its own rows once."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np

from adbandit.store.batch import AdPlace
from adbandit.store.days import COLUMNS, DayRows

SAFE_SUM = 2.0**62


class Groups:
    """`places` is a reader's growing list. Those with the same `key` are added together."""

    def __init__(self, places: list[AdPlace], key: Callable[[AdPlace], Hashable]) -> None:
        self.places, self._key = places, key
        self._numbers: dict[Hashable, int] = {}
        self._examples: list[AdPlace] = []
        self._of_place = np.zeros(0, np.int64)
        self._sums = np.zeros((0, len(COLUMNS)), np.int64)
        self._bound = 0.0

    def add(self, rows: DayRows) -> None:
        if new := self.places[len(self._of_place) :]:
            self._of_place = np.append(self._of_place, list(map(self._number, new)))
            more = np.zeros((len(self._examples) - len(self._sums), len(COLUMNS)), np.int64)
            self._sums = np.vstack([self._sums, more])
        self._bound += np.abs(rows.counts).sum(dtype=float)
        if self._bound > SAFE_SUM:
            self._sums = self._sums.astype(object)  # Python's integers, which cannot overflow.
        cells = self._of_place[rows.places, None] * len(COLUMNS) + np.arange(len(COLUMNS))
        np.add.at(self._sums.reshape(-1), cells.ravel(), rows.counts.ravel())

    def take(self) -> Iterator[tuple[AdPlace, dict[str, int]]]:
        """The sums since the last call, each under one of its places."""
        numbers = np.flatnonzero(self._sums.any(1))
        sums, self._sums[numbers] = self._sums[numbers], 0
        return (
            (self._examples[number], dict(zip(COLUMNS, row.tolist(), strict=True)))
            for number, row in zip(numbers.tolist(), sums, strict=True)
        )

    def _number(self, place: AdPlace) -> int:
        number = self._numbers.setdefault(self._key(place), len(self._examples))
        if number == len(self._examples):
            self._examples.append(place)
        return number

"""What a flat fee bills on each local day."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple, Self

from adbandit.catalog.money import CENT

MAX_FEE_DAYS = 3700


class Spread(NamedTuple):
    """An amount in micros, spread evenly over `days`, of which only the first `billed` count."""

    first: date
    days: int
    amount: int
    billed: int

    def sum_of(self, days: int) -> int:
        """Over its first days. Whole cents stay whole, so that monthly bills add up to the fee."""
        unit = 1 if self.amount % CENT else CENT
        return self.amount // unit * min(max(days, 0), self.billed) // self.days * unit


class FeeSchedule(NamedTuple):
    """It is saved with the campaign, so that an edit can leave the past as it was billed."""

    spreads: tuple[Spread, ...] = ()

    def billed_by(self, last: date) -> int:
        return sum(each.sum_of((last - each.first).days + 1) for each in self.spreads)

    def daily(self, first: date, last: date) -> Iterator[tuple[date, int]]:
        for each in self.spreads:
            start, end = (first - each.first).days, (last - each.first).days + 1
            for at in range(max(start, 0), min(end, each.billed)):
                yield each.first + timedelta(at), each.sum_of(at + 1) - each.sum_of(at)

    def before(self, day: date) -> Self:
        cut = (s._replace(billed=min(s.billed, (day - s.first).days)) for s in self.spreads)
        return self._replace(spreads=tuple(each for each in cut if each.billed > 0))

    def completed(self, fee: int, first: date, last: date, today: date) -> Self:
        """With the rest of `fee` on these days. Without any, or as a credit, it falls on today."""
        rest = fee - self.billed_by(date.max)
        if rest < 0 or first > last:
            first = last = today
        days = (last - first).days + 1
        added = [Spread(first, days, rest, days)] if rest else []
        return self._replace(spreads=(*self.spreads, *added))


NO_FEES = FeeSchedule()

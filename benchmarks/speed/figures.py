"""A measured figure beside its target."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from statistics import median


@dataclass(frozen=True)
class Figure:
    measure: str
    rounds: list[float]
    unit: str = "x"
    at_least: float = -inf
    at_most: float = inf

    @property
    def value(self) -> float:
        return median(self.rounds)

    @property
    def cells(self) -> list[str]:
        spread = f"{_short(min(self.rounds))} to {_short(max(self.rounds))}"
        target = f"≥ {self.at_least:g}" if self.at_least > -inf else f"≤ {self.at_most:g}"
        verdict = "" if self.at_least <= self.value <= self.at_most else " **missed**"
        return [
            self.measure,
            _short(self.value) + self.unit,
            spread if len(self.rounds) > 1 else "",
            "" if target == "≤ inf" else target + verdict,
        ]


def ratios(tops: Iterable[float], bottoms: Iterable[float]) -> list[float]:
    """Round by round, so that both sides of a ratio met the same noise."""
    return [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"

"""What is asked of a measurement, and the figures that it gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Options:
    rounds: int
    seconds: int
    beside: Path | None


@dataclass(frozen=True)
class Figure:
    measure: str
    rounds: list[float]
    unit: str = "x"

    @property
    def value(self) -> float:
        return median(self.rounds)

    @property
    def cells(self) -> list[str]:
        spread = f"{_short(min(self.rounds))} to {_short(max(self.rounds))}"
        return [
            self.measure,
            _short(self.value) + self.unit,
            spread if len(self.rounds) > 1 else "",
        ]


def ratios(tops: Iterable[float], bottoms: Iterable[float]) -> list[float]:
    """Round by round, so that both sides of a ratio met the same noise."""
    return [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"

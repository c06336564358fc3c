"""What a run came to, in plain numbers and as the terminal shows them."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Self

from rich.table import Table
from rich.text import Text
from scipy.special import stdtrit

from adbandit_loadtest.ledger import Ledger

SHOWN_MISMATCHES = 10

Line = tuple[str, str]


@dataclass(frozen=True)
class Outcome:
    """The speed and the counts of any run. Latencies are those of `/select`."""

    slots: int
    seconds: float
    selects: int
    requests_per_second: float
    p50_ms: float | None
    p99_ms: float | None
    errors: dict[str, int]
    empty: int
    impressions: int
    clicks: int
    conversions: int
    value: float
    repeated_events: int
    expected_clicks: float
    in_doubt: int
    mismatches: list[str]

    @classmethod
    def of(cls, ledger: Ledger, mismatches: list[str]) -> Self:
        accounts = ledger.accounts.values()
        return cls(
            slots=len(accounts),
            seconds=ledger.seconds,
            selects=ledger.selects,
            requests_per_second=(ledger.selects + ledger.feedbacks) / (ledger.seconds or 1),
            p50_ms=ledger.latencies.milliseconds(50),
            p99_ms=ledger.latencies.milliseconds(99),
            errors=dict(ledger.errors),
            empty=ledger.empty,
            impressions=ledger.total("impressions"),
            clicks=ledger.total("clicks"),
            conversions=ledger.total("conversions"),
            value=ledger.total("value") / 100,
            repeated_events=ledger.repeats,
            expected_clicks=sum(sum(account.served.values()) for account in accounts),
            in_doubt=sum(
                account.in_doubt.total() - account.in_doubt["value"] for account in accounts
            ),
            mismatches=mismatches,
        )

    def table(self, learning: Iterable[Line]) -> Table:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        for label, value in [*self._speed(), *learning, *self._counts()]:
            table.add_row(label, Text(value))
        return table

    def _speed(self) -> list[Line]:
        slots = "1 slot" if self.slots == 1 else f"{self.slots:,} slots"
        lines = [
            ("Visits", f"{self.selects:,} to {slots} in {self.seconds:.1f} s"),
            ("Requests/s", f"{self.requests_per_second:,.0f}, feedback included"),
        ]
        if self.selects:
            lines.append(("/select", f"p50 {self.p50_ms:.1f} ms, p99 {self.p99_ms:.1f} ms"))
        if self.empty:
            lines.append(("No ad", f"{self.empty:,}"))
        errors = [f"{count:,} x {error}" for error, count in self.errors.items()]
        return [*lines, ("Errors", "\n".join(errors) or "none")]

    def _counts(self) -> list[Line]:
        if self.mismatches:
            return [("Counts", "\n".join(["DIFFER", *self.mismatches[:SHOWN_MISMATCHES]]))]
        verdict = f"agree, {self.in_doubt:,} in doubt" if self.in_doubt else "match exactly"
        counts = f"{self.impressions:,} impressions, {self.clicks:,} clicks"
        if self.conversions:
            counts += f", {self.conversions:,} conversions worth {self.value:,.2f}"
        return [
            ("Counts", f"{verdict}: {counts}"),
            ("Repeats", f"{self.repeated_events:,} sent twice, counted once"),
        ]


@dataclass(frozen=True)
class Regret:
    """How well slots whose ads compete on equal terms were served.

    `regret` is the mean over slots of the expected clicks lost against the best ad, and
    `regret_margin` the half-width of its 95% interval. Under another goal than clicks, every
    figure is of that goal.
    """

    goal: str
    expected: float
    even_rotation_clicks: float
    best_ad_clicks: float
    regret: float
    regret_margin: float | None

    @classmethod
    def of(cls, ledger: Ledger, goal: str = "clicks") -> Self:
        accounts = ledger.accounts.values()
        regrets = [account.best - account.achieved for account in accounts]
        return cls(
            goal=goal,
            expected=sum(account.achieved for account in accounts),
            even_rotation_clicks=sum(account.even for account in accounts),
            best_ad_clicks=sum(account.best for account in accounts),
            regret=fmean(regrets or [0]),
            regret_margin=_margin(regrets),
        )

    def lines(self, outcome: Outcome) -> list[Line]:
        clicks, even = getattr(outcome, self.goal), self.even_rotation_clicks
        gain = f" ({clicks / even - 1:+.1%} on even rotation)" if even else ""
        margin = "" if self.regret_margin is None else f" +/- {self.regret_margin:,.1f}"
        return [
            (self.goal.capitalize(), f"{clicks:,.0f}{gain}"),
            ("  ads served", f"{self.expected:,.0f} expected"),
            ("  even rotation", f"{even:,.0f} expected"),
            ("  best ad", f"{self.best_ad_clicks:,.0f} expected"),
            ("Regret", f"{self.regret:,.1f}{margin} {self.goal} a slot"),
        ]


def _margin(values: list[float]) -> float | None:
    if len(values) < 2:
        return None
    return float(stdtrit(len(values) - 1, 0.975) * stdev(values) / len(values) ** 0.5)

"""What a run came to, in plain numbers."""

from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit

from adbandit_loadtest.ledger import Ledger


@dataclass(frozen=True)
class Outcome:
    """Latencies are those of `/select`. `regret` is the mean over slots of the expected clicks
    lost against the best ad, and `regret_margin` the half-width of its 95% interval."""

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
    repeated_events: int
    expected_clicks: float
    even_rotation_clicks: float
    best_ad_clicks: float
    regret: float
    regret_margin: float | None
    in_doubt: int
    mismatches: list[str]


def summarize(ledger: Ledger, mismatches: list[str]) -> Outcome:
    accounts = ledger.accounts.values()
    regrets = [account.best - account.served for account in accounts]
    return Outcome(
        slots=len(accounts),
        seconds=ledger.seconds,
        selects=ledger.selects,
        requests_per_second=(ledger.selects + ledger.feedbacks) / ledger.seconds,
        p50_ms=ledger.latencies.milliseconds(50),
        p99_ms=ledger.latencies.milliseconds(99),
        errors=dict(ledger.errors),
        empty=ledger.empty,
        impressions=ledger.total("impressions"),
        clicks=ledger.total("clicks"),
        repeated_events=ledger.repeats,
        expected_clicks=sum(account.served for account in accounts),
        even_rotation_clicks=sum(account.even for account in accounts),
        best_ad_clicks=sum(account.best for account in accounts),
        regret=fmean(regrets or [0]),
        regret_margin=_margin(regrets),
        in_doubt=sum(account.in_doubt.total() for account in accounts),
        mismatches=mismatches,
    )


def _margin(values: list[float]) -> float | None:
    if len(values) < 2:
        return None
    return float(stdtrit(len(values) - 1, 0.975) * stdev(values) / len(values) ** 0.5)

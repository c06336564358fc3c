"""A run as the terminal shows it: a progress bar, then the outcome."""

import asyncio

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from adbandit_loadtest.ledger import Ledger
from adbandit_loadtest.outcome import Outcome
from adbandit_loadtest.visitors import Visitors

SHOWN_MISMATCHES = 10


async def run_with_progress(visitors: Visitors) -> Ledger:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Sending visitors", total=1)
        running = asyncio.create_task(visitors.run())
        while not running.done():
            await asyncio.wait([running], timeout=0.2)
            progress.update(bar, completed=visitors.progress)
    return running.result()


def outcome_table(outcome: Outcome) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for label, value in [*_speed(outcome), *_learning(outcome), *_counts(outcome)]:
        table.add_row(label, Text(value))
    return table


def _speed(outcome: Outcome) -> list[tuple[str, str]]:
    slots = "1 slot" if outcome.slots == 1 else f"{outcome.slots:,} slots"
    rows = [
        ("Visits", f"{outcome.selects:,} to {slots} in {outcome.seconds:.1f} s"),
        ("Requests/s", f"{outcome.requests_per_second:,.0f}, feedback included"),
    ]
    if outcome.selects:
        rows.append(("/select", f"p50 {outcome.p50_ms:.1f} ms, p99 {outcome.p99_ms:.1f} ms"))
    if outcome.empty:
        rows.append(("No ad", f"{outcome.empty:,}"))
    errors = [f"{count:,} x {error}" for error, count in outcome.errors.items()]
    return [*rows, ("Errors", "\n".join(errors) or "none")]


def _learning(outcome: Outcome) -> list[tuple[str, str]]:
    clicks, even = outcome.clicks, outcome.even_rotation_clicks
    gain = f" ({clicks / even - 1:+.1%} on even rotation)" if even else ""
    margin = "" if outcome.regret_margin is None else f" +/- {outcome.regret_margin:,.1f}"
    return [
        ("Clicks", f"{clicks:,}{gain}"),
        ("  ads served", f"{outcome.expected_clicks:,.0f} expected"),
        ("  even rotation", f"{even:,.0f} expected"),
        ("  best ad", f"{outcome.best_ad_clicks:,.0f} expected"),
        ("Regret", f"{outcome.regret:,.1f}{margin} clicks a slot"),
    ]


def _counts(outcome: Outcome) -> list[tuple[str, str]]:
    if outcome.mismatches:
        return [("Counts", "\n".join(["DIFFER", *outcome.mismatches[:SHOWN_MISMATCHES]]))]
    verdict = f"agree, {outcome.in_doubt:,} in doubt" if outcome.in_doubt else "match exactly"
    return [
        ("Counts", f"{verdict}: {outcome.impressions:,} impressions, {outcome.clicks:,} clicks"),
        ("Repeats", f"{outcome.repeated_events:,} sent twice, counted once"),
    ]

"""`python -m benchmarks.faults`."""

import asyncio
import shutil
import signal
import sys
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from adbandit_loadtest.service import ServiceError
from benchmarks.faults.faults import FAULTS
from benchmarks.faults.phase import Result
from benchmarks.faults.rig import RigError
from benchmarks.faults.run import run_faults

COLUMNS = ("faults", "requests", "acknowledged", "unanswered", "lost", "twice", "over_cap")


def main(
    visits: Annotated[
        int, typer.Option(min=3000, max=5_000_000, help="Counted impressions, at least.")
    ] = 200_000,
    strikes: Annotated[int, typer.Option(min=1, max=100, help="Of each kind of fault.")] = 4,
    redis_server: Annotated[
        str | None, typer.Option(help="The program; by default the one on PATH.")
    ] = None,
    seed: int = 0,
) -> None:
    """Break a throwaway service under load, on loopback, and check its counts against our own."""
    names = [redis_server] if redis_server else ["redis-server", "valkey-server"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        sys.exit(f"cannot find {' or '.join(names)}; name the program with --redis-server")
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    announce = Console(stderr=True, highlight=False).print
    try:
        results = asyncio.run(run_faults(program, FAULTS, visits, strikes, seed, announce))
    except (RigError, ServiceError) as error:
        sys.exit(f"the run did not finish: {error}")
    Console(width=120).print(_table(results))
    for result in results:
        for problem in result.problems:
            print(f"{result.fault}: {problem}")
    if not all(result.passed for result in results):
        sys.exit("The service's counts contradict the ledger.")
    print("The service's counts agree with the ledger.")


def _table(results: list[Result]) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False)
    for column in COLUMNS:
        table.add_column(column.replace("_", " "), justify="right")
    for result in results:
        table.add_row(result.fault, *(f"{getattr(result, column):,}" for column in COLUMNS))
    totals = (sum(getattr(result, column) for result in results) for column in COLUMNS)
    table.add_row("Total", *(f"{total:,}" for total in totals), style="bold")
    return table


if __name__ == "__main__":
    typer.run(main)

"""`python -m benchmarks.faults`."""

import signal
import sys
from dataclasses import fields
from functools import reduce
from operator import add
from typing import Annotated

import typer
import uvloop
from rich import box
from rich.console import Console
from rich.table import Table

from adbandit.errors import UserError
from adbandit_loadtest.service import ServiceError
from benchmarks.faults.faults import FAULTS
from benchmarks.faults.phase import Result
from benchmarks.faults.rig import RigError
from benchmarks.faults.run import run_faults

COLUMNS = [field.name for field in fields(Result) if field.name != "problems"]


def main(
    visits: Annotated[
        int, typer.Option(min=3000, max=5_000_000, help="Counted impressions, at least.")
    ] = 700_000,
    strikes: Annotated[int, typer.Option(min=1, max=100, help="Of each kind of fault.")] = 4,
    only: Annotated[str, typer.Option(help="Just the faults with this in their name.")] = "",
    seed: int = 0,
) -> None:
    """Break a throwaway service under load, on loopback, and check its counts against our own."""
    faults = [fault for fault in FAULTS if only in fault.name]
    if not faults:
        sys.exit(f"--only: the faults are {', '.join(fault.name for fault in FAULTS)}")
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    announce = Console(stderr=True, highlight=False).print
    try:
        results = uvloop.run(run_faults(faults, visits, strikes, seed, announce))
    except (RigError, ServiceError, UserError) as error:
        sys.exit(f"the run did not finish: {error}")
    Console(width=170).print(_table(results))
    for name, result in results.items():
        for problem in result.problems:
            print(f"{name}: {problem}")
    if not all(result.passed for result in results.values()):
        sys.exit("The service's counts contradict the ledger.")
    print("The service's counts agree with the ledger.")


def _table(results: dict[str, Result]) -> Table:
    table = Table("fault", box=box.MARKDOWN)
    for column in COLUMNS:
        table.add_column(column.replace("_", " "), justify="right")
    for name, result in (results | {"Total": reduce(add, results.values())}).items():
        table.add_row(name, *(f"{getattr(result, column):,}" for column in COLUMNS))
    return table


if __name__ == "__main__":
    typer.run(main)

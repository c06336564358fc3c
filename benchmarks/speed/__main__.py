"""Runs each part on fresh processes, and prints a Markdown table."""

import shutil
from typing import Annotated

import typer

from benchmarks.speed.footprint import measure_memory, measure_pauses
from benchmarks.speed.latency import measure_latency
from benchmarks.speed.rig import start_rig
from benchmarks.speed.throughput import measure_throughput

PARTS = {
    "throughput": measure_throughput,
    "latency": measure_latency,
    "memory": measure_memory,
    "pauses": measure_pauses,
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    rounds: Annotated[int, typer.Option(min=1, max=50)] = 5,
    seconds: Annotated[int, typer.Option(min=1, max=30, help="The length of one run.")] = 3,
) -> None:
    """Compare one worker with a constant FastAPI route and with the plain design."""
    if unknown := set(parts or ()) - PARTS.keys():
        raise SystemExit(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    if not shutil.which("wrk"):
        raise SystemExit("wrk is not on PATH; try `apt install wrk`")
    print("| Measure | Median | Rounds |\n|---|---|---|")
    for part in parts or PARTS:
        with start_rig() as rig:
            for figure in PARTS[part](rig, rounds, seconds):
                print(f"| {' | '.join(figure.cells)} |", flush=True)


typer.run(main)

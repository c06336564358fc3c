"""Prints Markdown tables, perhaps with another build's saved figures in brackets."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.scale.build import CPU, Build, Figures, start_build
from benchmarks.scale.calls import AGAIN, bulk, busy, features, wide, year

PARTS: dict[str, Callable[[Build, float], Iterator[tuple[str, Figures]]]] = {
    part.__name__: part for part in (year, wide, bulk, busy, features)
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    size: Annotated[float, typer.Option(min=0.1, max=10, help="1 has 50 slots.")] = 1,
    checkout: Annotated[Path | None, typer.Option(help="Measure this one, by its .venv.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the figures to this file.")] = None,
    beside: Annotated[Path | None, typer.Option(help="Compare with the figures in this.")] = None,
) -> None:
    """What the admin calls, commands and dashboard pages cost on a large site."""
    if unknown := set(parts or ()) - PARTS.keys():
        raise SystemExit(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    others: dict[str, Figures] = json.loads(beside.read_text()) if beside else {}
    measured: dict[str, Figures] = {}
    for part in parts or PARTS:
        with start_build(checkout) as build:
            for columns, rows in groupby(PARTS[part](build, size), lambda row: list(row[1])):
                heads = [*columns, "CPU / the other's"]
                print(f"\n| | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
                for name, figures in rows:
                    measured[name] = figures
                    other = others.get(name) or others.get(name.removesuffix(AGAIN), {})
                    cells = (_cell(figures[column], other.get(column)) for column in columns)
                    ratio = _ratio(figures.get(CPU), other.get(CPU))
                    print(f"| {name} | {' | '.join(cells)} | {ratio} |", flush=True)
                    if save:
                        save.write_text(json.dumps(measured, indent=1))


def _cell(figure: float | None, other: float | None) -> str:
    if figure is None:
        return ""
    return _short(figure) + ("" if other is None else f" ({_short(other)})")


def _ratio(figure: float | None, other: float | None) -> str:
    return _short(figure / other) if figure and other else ""


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{round(number, 3):.2g}"


if __name__ == "__main__":
    typer.run(main)

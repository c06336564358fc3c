"""Users' text in a terminal, where it must never act as markup or as a control sequence."""

import re
import sys
from collections.abc import Iterable, Sequence

import typer
from rich.cells import cell_len

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text without control characters, and with `?` for what the output cannot encode."""
    encoding = sys.stdout.encoding
    return CONTROLS.sub(" ", text).encode(encoding, "replace").decode(encoding)


def warn(message: str) -> None:
    print(f"adbandit: {printable(message)}", file=sys.stderr)


def print_table(
    labels: Sequence[str],
    figures: Sequence[str],
    rows: Iterable[Iterable[str]],
    total: Iterable[str] | None = None,
    remark: str | None = None,
) -> None:
    """Columns of labels, then of figures, then one of remarks. A row is one line, never cut."""
    headings = [*labels, *figures, *([remark] if remark else [])]
    table = [headings, *([printable(cell) for cell in row] for row in rows)]
    table += [list(total)] if total else []
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    on_the_right = range(len(labels), len(labels) + len(figures))
    for number, row in enumerate(table):
        cells = [_pad(cell, widths[at], at in on_the_right) for at, cell in enumerate(row)]
        bold = number == 0 or (total and row is table[-1])
        typer.secho("  ".join(cells).rstrip(), bold=True if bold else None)


def _pad(cell: str, width: int, on_the_right: bool) -> str:
    space = " " * (width - cell_len(cell))
    return space + cell if on_the_right else cell + space

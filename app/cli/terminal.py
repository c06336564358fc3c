"""Users' text in a terminal, where it must never act as markup or as a control sequence."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
UNWRAPPED = 10_000


def printable(text: str) -> str:
    return CONTROLS.sub(" ", text)


def print_table(
    labels: Iterable[str],
    figures: Iterable[str],
    rows: Iterable[Iterable[str]],
    total: Iterable[str] | None = None,
) -> None:
    """Columns of labels, then columns of figures. Nothing is cut short to fit the window."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in labels:
        table.add_column(heading, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if total:
        table.add_row(*map(Text, total), style="bold")
    Console(width=None if Console().is_terminal else UNWRAPPED).print(table)

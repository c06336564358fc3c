"""`adbandit apply`."""

from pathlib import Path
from typing import Annotated

import typer


def apply(file: Annotated[Path, typer.Argument(help="TOML with slots and campaigns.")]) -> None:
    """Create or update slots and campaigns from a file: all of them, or none."""
    from app.cli.client import Client
    from app.files.catalog import read_catalog

    catalog = read_catalog(file)
    for change in Client().json("POST", "/admin/apply", json=catalog)["changes"]:
        fields = f": {', '.join(change['fields'])}" if change["change"] == "updated" else ""
        print(f"{change['change']:<9} {change['kind']} {change['id']}{fields}")

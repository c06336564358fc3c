"""`adbandit apply`."""

from pathlib import Path
from typing import Annotated

import typer


def apply(file: Annotated[Path, typer.Argument(help="TOML with slots and campaigns.")]) -> None:
    """Create or update slots and campaigns from a file: all of them, or none."""
    from adbandit.cli.client import Client, Invalid
    from adbandit.importers.catalog import read_catalog

    catalog = read_catalog(file)
    client = Client()
    try:
        changes = client.json("POST", "/admin/apply", json=catalog)["changes"]
    except Invalid as error:
        raise Invalid(f"{file} was not applied: {error}") from None
    for change in changes:
        fields = f": {', '.join(change['fields'])}" if change["change"] == "updated" else ""
        print(f"{change['change']:<9} {change['kind']} {change['id']}{fields}")
    for campaign in client.get("/admin/campaigns"):
        meant_to_serve = campaign["id"] in catalog["campaigns"] and campaign["status"] == "active"
        if meant_to_serve and not campaign["serving"]:
            print(f"{campaign['id']} is not serving now ({campaign['reason']})")

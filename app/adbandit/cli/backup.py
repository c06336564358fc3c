"""`adbandit backup`."""

from pathlib import Path
from typing import Annotated

import typer


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write; it may be an earlier backup.")],
) -> None:
    """Save the campaigns, counts and signing keys to one file. The service may keep running."""
    from adbandit.cli.maintenance import on_site
    from adbandit.settings import load_settings
    from adbandit.store.backup.take import take_backup

    settings = load_settings()
    contents = on_site(settings, lambda database: take_backup(database, settings.namespace, file))
    print(f"Saved to {file}: {contents}")

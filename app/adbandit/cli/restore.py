"""`adbandit restore`."""

from pathlib import Path
from typing import Annotated

import typer


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `adbandit backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the site's present campaigns and counts.")
    ] = False,
) -> None:
    """Put a backup into an empty site. The service may keep running."""
    from adbandit.cli.maintenance import on_site
    from adbandit.settings import load_settings
    from adbandit.store.backup.file import reading
    from adbandit.store.backup.restore import check_backup, restore_backup

    settings = load_settings()
    with reading(file) as backup:
        contents = check_backup(backup)
        on_site(
            settings, lambda database: restore_backup(database, backup, contents, replace=replace)
        )
    header = backup.header
    print(f"Restored the backup of {header.taken_at:%Y-%m-%d %H:%M} UTC: {contents}")
    if (header.timezone, header.click_window) != (settings.timezone, settings.click_window):
        print(
            f"Its hosts need ADBANDIT_TIMEZONE={header.timezone} "
            f"and ADBANDIT_CLICK_WINDOW={header.click_window}"
        )

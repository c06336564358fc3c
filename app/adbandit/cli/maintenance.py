"""The commands that go straight to the site's Redis, whether or not the service runs."""

import signal
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from adbandit.errors import UserError

if TYPE_CHECKING:
    from adbandit.settings import Settings
    from adbandit.store.database import Database

Result = TypeVar("Result")


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write; it may be an earlier backup.")],
) -> None:
    """Save the campaigns, counts and signing keys to one file. The service may keep running."""
    from adbandit.settings import load_settings
    from adbandit.store.backup.take import take_backup

    settings, now = load_settings(), time.time()
    contents = _run(settings, lambda database: take_backup(database, settings.namespace, file, now))
    print(f"Saved to {file}: {contents}")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `adbandit backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the site's present campaigns and counts.")
    ] = False,
) -> None:
    """Put a backup into an empty site. The service may keep running."""
    from adbandit.settings import load_settings
    from adbandit.store.backup.file import reading
    from adbandit.store.backup.restore import check_backup, restore_backup

    settings = load_settings()
    with reading(file) as saved:
        contents, now = check_backup(saved), time.time()
        paused = _run(
            settings,
            lambda database: restore_backup(database, saved, contents, now, replace=replace),
        )
    header = saved.header
    print(f"Restored the backup of {header.taken_at:%Y-%m-%d %H:%M} UTC: {contents}")
    if paused:
        print(
            "Left paused, as they have been stopped or used up since the backup: "
            f"{', '.join(paused)}. Check their caps and budgets before you resume them."
        )
    if (header.timezone, header.click_window) != (settings.timezone, settings.click_window):
        print(
            f"Its hosts need ADBANDIT_TIMEZONE={header.timezone} "
            f"and ADBANDIT_CLICK_WINDOW={header.click_window}"
        )


def rotate_secret() -> None:
    """Sign tokens with a new random key. Links that are already out keep working."""
    from adbandit.catalog.keyring import Keyring, SigningKey
    from adbandit.settings import load_settings
    from adbandit.store.migrations import migrate
    from adbandit.store.replica import Replica

    settings, key = load_settings(), SigningKey.derive()

    def rotated(keyring: Keyring) -> Keyring:
        if not keyring.keys:
            raise UserError(
                f"site {settings.namespace!r} has no key to replace; check ADBANDIT_NAMESPACE, "
                "and ADBANDIT_REDIS_URL or ADBANDIT_DATA_DIR"
            )
        return keyring.rotated(key, time.time())

    async def rotate(database: "Database") -> None:
        await migrate(database)
        await Replica(database, settings.zone).edit_keyring(rotated)

    _run(settings, rotate)
    print(f"Key {key.id} signs from now on. Earlier links still redirect and count.")
    if settings.secret:
        print(
            "ADBANDIT_SECRET no longer signs. Unset it, or give it a new value to sign with that."
        )


def reconfigure() -> None:
    """Make ADBANDIT_TIMEZONE and ADBANDIT_CLICK_WINDOW, as set here, those of the site.

    Stop the site's hosts first. Counts stay under the dates that they have.
    """
    from adbandit.settings import load_settings
    from adbandit.store import site

    settings = load_settings()
    changes = _run(settings, lambda database: site.reconfigure(database, settings))
    for name, (old, new) in changes.items():
        print(f"ADBANDIT_{name.upper()}: {old} -> {new}")
    print("Start every host with these settings." if changes else "The site has these settings.")


def _run(settings: "Settings", job: Callable[["Database"], Awaitable[Result]]) -> Result:
    import asyncio

    from adbandit.runtime.private_redis import reach_redis
    from adbandit.store.database import Database, RedisAway
    from adbandit.store.durability import inspect_redis

    async def run(url: str) -> Result:
        for warning in await inspect_redis(url):
            print(f"Warning: {warning}", file=sys.stderr)
        async with Database(url, settings.namespace) as database:
            return await job(database)

    # As on Ctrl-C, so that neither a partial file nor a private Redis is left behind.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with reach_redis(settings) as url:
        try:
            return asyncio.run(run(url))
        except RedisAway as fault:
            raise UserError(f"Redis is away, or refused: {fault}") from None

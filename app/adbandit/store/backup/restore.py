"""Checks a backup from end to end, and only then makes the site equal to it."""

import time
from asyncio import CancelledError
from zoneinfo import ZoneInfo

from adbandit.catalog.keyring import Keyring
from adbandit.errors import UserError
from adbandit.store.backup.contents import Contents
from adbandit.store.backup.file import BackupFile
from adbandit.store.backup.rebuild import rebuild
from adbandit.store.backup.records import Header
from adbandit.store.backup.steps import Steps
from adbandit.store.backup.walk import each_key, key_groups
from adbandit.store.database import Database, RedisAway
from adbandit.store.documents import KEYRING
from adbandit.store.keys import Keys

# All that a service leaves in a site without campaigns.
TRACES = {"site", "catalog", "changes", "stream", "uncounted", "preferences"}


def check_backup(backup: BackupFile) -> Contents:
    """A trial run of the restore that touches no Redis."""
    contents, keys = Contents(), Keys(backup.header.namespace)
    try:
        zone = ZoneInfo(backup.header.timezone)
        for record in backup.records():
            contents.add(record)
            list(rebuild(record, keys, zone))
    except (ValueError, TypeError, LookupError):
        raise backup.damaged() from None
    return contents


async def restore_backup(
    database: Database, backup: BackupFile, contents: Contents, *, replace: bool
) -> None:
    """`contents` is what `check_backup` returned."""
    keys, zone = database.keys, ZoneInfo(backup.header.timezone)
    if await database.call("TYPE", keys.site) == "string":
        site, mark = None, await database.call("GET", keys.site)
    else:
        site = await database.call("HGETALL", keys.site)
        mark = site.get("version", "")
    if not replace and (obstacle := await _obstacle(database, site, backup.header)):
        raise UserError(f"{obstacle}; to put the backup in its place, add --replace")

    steps = Steps(database, mark)
    await steps.close_site()
    try:
        await _empty(database, steps, contents.keyring)
        for record in backup.records():
            await steps.add(rebuild(record, keys, zone))
        await steps.open_site(backup.header.site)
    except (UserError, RedisAway, CancelledError) as fault:
        cause = str(fault) or "it was interrupted"
        raise UserError(
            f"the restore was cut short ({cause}); the site counts nothing until you run it "
            "again with --replace"
        ) from None


async def _obstacle(database: Database, site: dict[str, str] | None, header: Header) -> str | None:
    if site is None:
        return "another restore of this site is under way, or was cut short"
    keys = database.keys
    documents = await database.call("HLEN", keys.catalog)
    if documents > await database.call("HEXISTS", keys.catalog, KEYRING):
        return "this site already has campaigns or slots"
    async for key in each_key(database, "*"):
        if key.removeprefix(keys.prefix).partition(":")[0] not in TRACES:
            return "this site already has counts"
    for name, value in header.site.items():
        if site.get(name, value) != value:
            return f"this site's {name.replace('_', ' ')} is {site[name]}, the backup's is {value}"
    return None


async def _empty(database: Database, steps: Steps, backed_up: Keyring) -> None:
    """A site that goes back to its own past keeps its keys and revisions.

    So links made since the backup still redirect, and a key retired since then stays retired.
    """
    keys = database.keys
    held = Keyring.model_validate_json(await database.call("HGET", keys.catalog, KEYRING) or "{}")
    same_site = bool({key.id for key in held.keys} & {key.id for key in backed_up.keys})
    kept = {keys.site, keys.catalog} if same_site else {keys.site}
    # The streams go first: without its stream, a batch that is on its way counts nothing.
    for pattern in "stream:*", "*":
        async for group in key_groups(database, pattern):
            await steps.add(("UNLINK", key) for key in group if key not in kept)
        await steps.flush()
    async for documents in database.scan(keys.catalog):
        names = (name for name in documents if name.partition(":")[0] not in (KEYRING, "revision"))
        await steps.add(("HDEL", keys.catalog, name) for name in names)

    keyring = backed_up
    if same_site:
        now = time.time()
        is_later = backed_up.keys[-1].id in {key.id for key in held.keys}
        keyring = held.including(backed_up, now) if is_later else backed_up.including(held, now)
    await steps.add([("HSET", keys.catalog, KEYRING, keyring.model_dump_json())])

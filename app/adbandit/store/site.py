"""What all hosts of a site must agree on."""

import secrets
from contextlib import suppress
from itertools import chain

from adbandit.errors import UserError
from adbandit.settings import Settings
from adbandit.store.database import Database, RedisAway, Script
from adbandit.store.keys import FORMAT
from adbandit.store.migrations import check_format, migrate

CLAIM = Script("claim_site")


async def agree(database: Database, settings: Settings) -> str:
    """Record these settings in a new site, or migrate an old one. Returns the site's epoch.

    Raises UserError if the site has other settings.
    """
    site = await _claim(database, settings)
    for name, value in _shared(settings).items():
        if value != site[name]:
            raise UserError(
                f"ADBANDIT_{name.upper()} is {value} here, but this site uses {site[name]}. "
                "Set it to match; or, to change the site, stop its hosts and run "
                "`adbandit reconfigure` with the new value"
            )
    if int(site["format"]) < FORMAT or site.get("migrating"):
        await migrate(database)
        return await agree(database, settings)
    return site["epoch"]


async def check_agreement(settings: Settings) -> None:
    """Call `agree` before any worker starts. If Redis is away, the workers call it later."""
    assert settings.redis_url is not None
    async with Database(settings.redis_url, settings.namespace) as database:
        with suppress(RedisAway):
            await agree(database, settings)


async def reconfigure(database: Database, settings: Settings) -> dict[str, tuple[str, str]]:
    """Make these settings the site's. Returns the old and new value of each one that changed."""
    site, ours = await _claim(database, settings), _shared(settings)
    await database.call("HSET", database.keys.site, *chain(*ours.items()))
    return {name: (site[name], new) for name, new in ours.items() if site[name] != new}


def _shared(settings: Settings) -> dict[str, str]:
    return {"timezone": settings.timezone, "click_window": str(settings.click_window)}


async def _claim(database: Database, settings: Settings) -> dict[str, str]:
    fields = {"format": str(FORMAT), "epoch": secrets.token_hex(8), **_shared(settings)}
    held = await database.run(CLAIM, [database.keys.site], *chain(*fields.items()))
    site = dict(zip(held[::2], held[1::2], strict=True))
    check_format(int(site["format"]))
    return site

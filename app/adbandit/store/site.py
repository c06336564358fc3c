"""What all hosts of a site must agree on."""

from contextlib import suppress

from adbandit.errors import UserError
from adbandit.settings import Settings
from adbandit.store.database import Database, RedisAway, Script
from adbandit.store.keys import FORMAT

CLAIM = Script("claim_site")


async def agree(database: Database, settings: Settings) -> None:
    """Record these settings in a new site; raise UserError if an existing one has others."""
    ours = _shared(settings)
    stored_format, *theirs = await _claim(database, ours)
    check_format(int(stored_format))
    for (name, value), stored in zip(ours.items(), theirs, strict=True):
        if value != stored:
            raise UserError(
                f"ADBANDIT_{name.upper()} is {value} here, but this site uses {stored}. "
                "Set it to match; or, to change the site, stop its hosts and run "
                "`adbandit reconfigure` with the new value"
            )


async def check_agreement(settings: Settings) -> None:
    """`agree`, before any worker starts. If Redis is away, the workers check when it is back."""
    assert settings.redis_url is not None
    async with Database(settings.redis_url, settings.namespace) as database:
        with suppress(RedisAway):
            await agree(database, settings)


async def reconfigure(database: Database, settings: Settings) -> dict[str, tuple[str, str]]:
    """Make these settings the site's. Returns the old and new value of each one that changed."""
    ours = _shared(settings)
    stored_format, *theirs = await _claim(database, ours)
    check_format(int(stored_format))
    await database.call("HSET", database.keys.site, *(x for pair in ours.items() for x in pair))
    pairs = zip(ours.items(), theirs, strict=True)
    return {name: (old, new) for (name, new), old in pairs if old != new}


def check_format(stored_format: int) -> None:
    if stored_format > FORMAT:
        raise UserError(
            f"this data has format {stored_format}, and this adbandit reads up to format "
            f"{FORMAT}; upgrade adbandit"
        )


def _shared(settings: Settings) -> dict[str, str]:
    return {"timezone": settings.timezone, "click_window": str(settings.click_window)}


async def _claim(database: Database, shared: dict[str, str]) -> list[str]:
    held: list[str] = await database.run(CLAIM, [database.keys.site], FORMAT, *shared.values())
    return held

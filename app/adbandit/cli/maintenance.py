"""For the commands that go straight to the site's Redis, whether or not the service runs."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

from adbandit.errors import UserError
from adbandit.runtime.private_redis import reach_redis
from adbandit.settings import Settings
from adbandit.store.database import Database, RedisAway
from adbandit.store.durability import inspect_redis

Result = TypeVar("Result")


def on_site(settings: Settings, job: Callable[[Database], Awaitable[Result]]) -> Result:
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

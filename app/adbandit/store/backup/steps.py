"""Writing to a site that is closed to everyone else.

While it is closed, the `site` key is a string and not a hash. Every script of a worker then fails,
so workers serve from memory, uncounted, and never see half a site. The string names the last step,
so a step that is sent again runs once, and one that Redis has lost is noticed.
"""

import secrets
from collections.abc import Iterable, Mapping
from itertools import chain

from adbandit.errors import UserError
from adbandit.store.backup.rebuild import Command
from adbandit.store.database import Argument, Database, Script

STEP = Script("restore_step")
COMMANDS_PER_STEP = 1000
BYTES_PER_STEP = 1 << 20


class Steps:
    """`mark` is the site's catalog version, or the string that an earlier restore left."""

    def __init__(self, database: Database, mark: str) -> None:
        self._database = database
        self._site = database.keys.site
        self._mark = mark
        self._pending: list[Command] = []
        self._bytes = 0

    async def close_site(self) -> None:
        # A full Redis would refuse a step that began with SET.
        await self.add([("DEL", self._site)])
        await self.flush()

    async def add(self, commands: Iterable[Command]) -> None:
        for command in commands:
            self._pending.append(command)
            self._bytes += sum(len(part) for part in command if isinstance(part, str | bytes))
            if len(self._pending) >= COMMANDS_PER_STEP or self._bytes >= BYTES_PER_STEP:
                await self.flush()

    async def flush(self) -> None:
        if self._pending:
            mark = f"restoring {secrets.token_hex(8)}"
            await self._send(mark, ("SET", self._site, mark))

    async def open_site(self, settings: Mapping[str, str]) -> None:
        """The version is new and the log of changes is gone, so every worker reloads in full."""
        version = secrets.token_hex(8)
        fields = chain(*settings.items(), ("version", version, "restore", version))
        await self._send(version, ("DEL", self._site), ("HSET", self._site, *fields))

    async def _send(self, mark: str, *last: Command) -> None:
        keys = [self._site]
        arguments: list[Argument] = [self._mark, mark]
        for name, key, *rest in (*self._pending, *last):
            keys.append(key)
            arguments += len(rest), name, *rest
        if not await self._database.run(STEP, keys, *arguments):
            raise UserError("something else changed the site, or Redis lost a write")
        self._mark, self._pending, self._bytes = mark, [], 0

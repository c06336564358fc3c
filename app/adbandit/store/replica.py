"""A worker's copy of the catalog and the keyring, and the one way to change them."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from inspect import isawaitable
from typing import NamedTuple
from zoneinfo import ZoneInfo

from adbandit.catalog.catalog import Catalog
from adbandit.catalog.keyring import Keyring
from adbandit.store.database import Database, RedisAway, Script
from adbandit.store.documents import KEYRING, limit_fields, read_into, to_documents

READ_CHANGES = Script("read_changes")
SAVE = Script("save_documents")
SAVE_ATTEMPTS = 100
# Less than this is parsed in about a millisecond, which is not worth a thread.
PARSED_ON_THE_LOOP = 20_000
KEPT_CHANGES = 200
KEPT_CHARACTERS = 16 << 20


class Change(NamedTuple):
    """The documents, as JSON, and each campaign's limits that lead to a version."""

    version: str
    documents: str
    limits: dict[str, list[str]]

    @classmethod
    def of(cls, version: str, documents: str, changes: Catalog) -> "Change":
        limits = {name: limit_fields(booking) for name, booking in changes.bookings.items()}
        return cls(version, documents, limits)


class Replica:
    """Versions are random, so one that a flush or a failover undid is never taken for current."""

    def __init__(self, database: Database, zone: ZoneInfo) -> None:
        self.catalog = Catalog()
        self.keyring = Keyring()
        self.version = "none yet"
        self._database = database
        self._zone = zone
        self._keys = [database.keys.site, database.keys.catalog, database.keys.changes]
        self._change_after: dict[str, Change] = {}
        self._syncing = asyncio.Lock()
        self._editing = asyncio.Lock()

    async def sync(self, known: str | None = None, reply: list[str] | None = None) -> None:
        """Catch up with every save that was complete when this was called.

        A commit brings the `reply` of read_changes.lua for the version `known`, which saves a call.
        """
        async with self._syncing:
            version, *changed = reply if reply and known == self.version else await self._read()
            # Redis is back at a version that was replaced, so it has lost the edits since.
            while version in self._change_after:
                await self._write(version, self._change_after[version])
                version, *changed = await self._read()
            if version == self.version:
                return
            if changed:
                base, keyring, chunks = self.catalog, self.keyring, _whole(changed[0])
            else:
                # Links already out there keep redirecting even if Redis has lost their revisions.
                base, keyring = Catalog(revisions=self.catalog.revisions), Keyring()
                chunks = self._database.scan(self._database.keys.catalog)
            changes = Catalog()
            async for documents in chunks:
                if sum(map(len, documents.values())) <= PARSED_ON_THE_LOOP:
                    read_into(changes, documents, self._zone)
                else:
                    await asyncio.to_thread(read_into, changes, documents, self._zone)
                if KEYRING in documents:
                    keyring = Keyring.model_validate_json(documents[KEYRING], extra="ignore")
            if changed:
                self._keep(Change.of(version, changed[0], changes), changed[1:])
            self.catalog, self.keyring, self.version = base | changes, keyring, version

    async def edit(self, plan: Callable[[Catalog], Catalog | Awaitable[Catalog]]) -> Catalog:
        """Save the changes that `plan` makes to the latest catalog, and return that catalog."""
        async with self._editing:
            async for version in self.attempts():
                before = self.catalog
                planned = plan(before)
                changes = await planned if isawaitable(planned) else planned
                if changes == Catalog():
                    break
                change, after = await asyncio.to_thread(_prepare, before, changes)
                if await self._adopt(version, change, after):
                    break
        return before

    async def edit_keyring(self, plan: Callable[[Keyring], Keyring]) -> None:
        async for version in self.attempts():
            keyring = plan(self.keyring)
            if keyring == self.keyring:
                return
            documents = json.dumps({KEYRING: keyring.model_dump_json()})
            if await self._write(version, Change(new_version(), documents, {})):
                await self.sync()
                return

    async def attempts(self) -> AsyncIterator[str]:
        """The latest version, again each time that a save based on it finds another was first."""
        for _ in range(SAVE_ATTEMPTS):
            await self.sync()
            yield self.version
        raise RedisAway("other edits to the catalog kept getting in first")

    async def _adopt(self, version: str, change: Change, after: Catalog) -> bool:
        """Save a change, and hold its result without reading it back."""
        async with self._syncing:
            if self.version != version or not await self._write(version, change):
                return False
            self._keep(change, [version])
            self.catalog, self.version = after, change.version
            return True

    async def _read(self) -> list[str]:
        reply: list[str] = await self._database.run(READ_CHANGES, self._keys, self.version)
        return reply

    async def _write(self, expected: str, change: Change) -> bool:
        keys = [*self._keys, *map(self._database.keys.delivery, change.limits)]
        contents = change.documents, json.dumps(list(change.limits.values()))
        return bool(await self._database.run(SAVE, keys, expected, change.version, *contents))

    def _keep(self, change: Change, replaced: list[str]) -> None:
        kept = self._change_after
        # A site without a version has been emptied, and that is not undone.
        kept.update((version, change) for version in replaced if version)
        size = sum(len(each.documents) for each in kept.values())
        while len(kept) > KEPT_CHANGES or size > KEPT_CHARACTERS:
            size -= len(kept.pop(next(iter(kept))).documents)


def new_version() -> str:
    return secrets.token_hex(8)


def _prepare(before: Catalog, changes: Catalog) -> tuple[Change, Catalog]:
    after = before | changes
    _ = after.by_slot  # Worked out here, so that no request has to.
    return Change.of(new_version(), json.dumps(to_documents(changes)), changes), after


async def _whole(documents: str) -> AsyncIterator[dict[str, str]]:
    yield json.loads(documents)

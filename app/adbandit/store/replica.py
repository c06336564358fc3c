"""A worker's copy of the catalog and all the keys, and the one way to change them."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from inspect import isawaitable
from itertools import chain
from typing import NamedTuple
from zoneinfo import ZoneInfo

from adbandit.catalog.access import Access
from adbandit.catalog.catalog import MOST_RELISTED, Catalog
from adbandit.catalog.keyring import Keyring
from adbandit.store.changelog import LAST_CHANGE, Author, catalog_edits, entry_documents, key_edits
from adbandit.store.database import BYTES_PER_CALL, FIELDS_PER_CALL, Database, RedisAway, Script
from adbandit.store.documents import (
    ACCESS,
    KEYRING,
    limit_fields,
    read_access,
    read_into,
    read_keyring,
    to_documents,
)

READ_CHANGES = Script("read_changes")
SAVE = Script("save_documents")
SAVE_KEYS = Script("save_keys")
SAVE_ATTEMPTS = 100
"""An attempt fails only if another edit succeeds, so this many workers may edit at one time."""
BYTES_ON_THE_LOOP = 20_000
"""This much is parsed in about a millisecond. A thread may wait 400 ms behind reports."""
# A worker keeps this many edits to put back, as docs/faults.md states.
KEPT_CHANGES = 200
KEPT_BYTES = 16 << 20
MAY_GO_AHEAD = "revision:", "change:"


class CatalogWrite(NamedTuple):
    """The documents and each campaign's limits that lead to a version."""

    version: str
    documents: dict[str, str]
    limits: dict[str, list[str]]
    size: int

    @classmethod
    def of(cls, version: str, documents: dict[str, str], changes: Catalog) -> "CatalogWrite":
        limits = {name: limit_fields(booking) for name, booking in changes.bookings.items()}
        return cls(version, documents, limits, sum(map(len, documents.values())))


class PreparedWrite(NamedTuple):
    """A write, with the catalog and the number of the last change that a replica has after it."""

    change: CatalogWrite
    catalog: Catalog
    last_change: int


class Replica:
    """A worker's copy of the catalog, the keyring and the named keys, at one version.

    Versions are random, so one that a flush or a failover undid is never taken for current.
    """

    def __init__(self, database: Database, zone: ZoneInfo) -> None:
        self.catalog = Catalog()
        self.keyring = Keyring()
        self.access = self._stored_access = Access()
        self.last_change = 0
        self.version = "none yet"
        self._database = database
        self._zone = zone
        self._keys = [database.keys.site, database.keys.catalog, database.keys.changes]
        self._write_after: dict[str, CatalogWrite] = {}
        self._syncing = asyncio.Lock()
        self._editing = asyncio.Lock()

    async def sync(self, known: str | None = None, reply: list[str] | None = None) -> None:
        """Catch up with every save that was complete when this was called.

        A commit brings the `reply` of read_changes.lua for the version `known`, which saves a call.
        """
        async with self._syncing:
            await self._catch_up(reply if known == self.version else None)
            # Other edits, or a restore, came before the lost revocations could be put back.
            while self.version and self.access is not self._stored_access:
                await self._write(self.version, _saving({ACCESS: self.access.model_dump_json()}))
                await self._catch_up()

    async def edit(
        self, plan: Callable[[Catalog], Catalog | Awaitable[Catalog]], author: Author | None = None
    ) -> Catalog:
        """Save the changes that `plan` makes to the latest catalog, and return that catalog.

        With an `author`, they enter the history of changes in the same step.
        """
        async with self._editing:
            async for version in self.attempts():
                before, last = self.catalog, self.last_change
                planned = plan(before)
                changes = await planned if isawaitable(planned) else planned
                if changes == Catalog():
                    break
                steps = await asyncio.to_thread(_prepare, before, changes, author, last)
                if await self._save(version, steps):
                    break
        return before

    async def save_documents(self, version: str, documents: dict[str, str]) -> bool:
        """Save some documents and read them back, unless the catalog has left this version."""
        is_saved = await self._write(version, _saving(documents))
        await self.sync()
        return is_saved

    async def edit_keyring(self, plan: Callable[[Keyring], Keyring]) -> None:
        async for version in self.attempts():
            keyring = plan(self.keyring)
            documents = {KEYRING: keyring.model_dump_json()}
            if keyring == self.keyring or await self.save_documents(version, documents):
                return

    async def edit_access(
        self, plan: Callable[[Access], Access], author: Author | None = None
    ) -> None:
        """Save a change to the keys, and read it back, so that it can be put back if it is lost."""
        async for version in self.attempts():
            access = plan(self.access)
            if access == self.access:
                return
            documents = {ACCESS: access.model_dump_json()}
            if author:
                edits = key_edits(self.access, access)
                documents |= entry_documents(edits, author, self.last_change)
            await self._write(version, _saving(documents))

    async def attempts(self) -> AsyncIterator[str]:
        """Yield the latest version, and again each time that another save has got in first."""
        for _ in range(SAVE_ATTEMPTS):
            await self.sync()
            yield self.version
        raise RedisAway("other edits to the catalog kept getting in first")

    async def _catch_up(self, reply: list[str] | None = None) -> None:
        version, *changed = reply or await self._read()
        # Redis is back at a version that was replaced, so it has lost the edits since.
        while version in self._write_after:
            await self._write(version, self._write_after[version])
            version, *changed = await self._read()
        if version == self.version:
            return
        if changed:
            saved = json.loads(changed[0])
            base, chunks = self.catalog, _whole(saved)
            keyring, access, last_change = self.keyring, self._stored_access, self.last_change
        else:
            # Links already out there keep redirecting even if Redis has lost their revisions.
            base = Catalog(revisions=self.catalog.revisions)
            chunks = self._database.scan(self._database.keys.catalog)
            keyring, access, last_change = Keyring(), Access(), 0
        changes = Catalog()
        async for documents in chunks:
            if sum(map(len, documents.values())) <= BYTES_ON_THE_LOOP:
                read_into(changes, documents, self._zone)
            else:
                await asyncio.to_thread(read_into, changes, documents, self._zone)
            if KEYRING in documents:
                keyring = read_keyring(documents[KEYRING])
            if ACCESS in documents:
                access = read_access(documents[ACCESS])
            last_change = int(documents.get(LAST_CHANGE, last_change))
        if changed:
            self._keep(CatalogWrite.of(version, saved, changes), changed[1:])
        # A sign-out must not make every slot be prepared again.
        catalog = base if changes == Catalog() else base | changes
        if len(changes.bookings) > MOST_RELISTED:
            await asyncio.to_thread(lambda: catalog.by_slot)  # So that no request has to.
        self.catalog = catalog
        self.keyring, self.last_change, self.version = keyring, last_change, version
        self._database.news.announce()
        if access is not self._stored_access:
            in_force = access.revoking(self.access)
            self.access, self._stored_access = access if in_force == access else in_force, access

    async def _save(self, version: str, steps: list[PreparedWrite]) -> bool:
        """Write each step and adopt its result. Return False if another save has got in first."""
        for change, after, last_change in steps:
            async with self._syncing:
                if self.version != version or not await self._write(version, change):
                    return False
                self._keep(change, [version])
                self.catalog, self.last_change = after, last_change
                self.version = version = change.version
        self._database.news.announce()
        return True

    async def _read(self) -> list[str]:
        reply: list[str] = await self._database.run(READ_CHANGES, self._keys, self.version)
        return reply

    async def _write(self, expected: str, change: CatalogWrite) -> bool:
        keys = [*self._keys, *map(self._database.keys.delivery, change.limits)]
        contents = json.dumps(list(change.limits.values())), *chain(*change.documents.items())
        script = SAVE_KEYS if ACCESS in change.documents or KEYRING in change.documents else SAVE
        return bool(await self._database.run(script, keys, expected, change.version, *contents))

    def _keep(self, change: CatalogWrite, replaced: list[str]) -> None:
        kept = self._write_after
        # A site without a version has been emptied, and that is not undone.
        kept.update((version, change) for version in replaced if version)
        size = sum(each.size for each in kept.values())
        while len(kept) > KEPT_CHANGES or size > KEPT_BYTES:
            size -= kept.pop(next(iter(kept))).size


def new_version() -> str:
    return secrets.token_hex(8)


def _saving(documents: dict[str, str]) -> CatalogWrite:
    return CatalogWrite.of(new_version(), documents, Catalog())


def _prepare(
    before: Catalog, changes: Catalog, author: Author | None, last_change: int
) -> list[PreparedWrite]:
    """Split an edit into writes, of which the last makes it take effect.

    Revisions and the history's entries go ahead: no token names such a revision yet, and no reader
    looks past the last change. For 52,000 ads, that cuts Redis's longest call from 160 ms to 30.
    """
    after = before | changes
    _ = after.by_slot  # Worked out here, so that no request has to.
    documents = to_documents(changes)
    if author:
        documents |= entry_documents(catalog_edits(before, changes), author, last_change)
    parts = _in_parts(each for each in documents.items() if each[0].startswith(MAY_GO_AHEAD))
    early = parts if len(parts) > 1 else []
    for name in chain(*early):
        del documents[name]
    final = CatalogWrite.of(new_version(), documents, changes)
    return [
        *(PreparedWrite(_saving(part), before, last_change) for part in early),
        PreparedWrite(final, after, int(documents.get(LAST_CHANGE, last_change))),
    ]


def _in_parts(documents: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    parts: list[dict[str, str]] = [{}]
    characters = 0
    for name, document in documents:
        if characters > BYTES_PER_CALL or len(parts[-1]) >= FIELDS_PER_CALL:
            parts.append({})
            characters = 0
        parts[-1][name] = document
        characters += len(document)
    return parts


async def _whole(documents: dict[str, str]) -> AsyncIterator[dict[str, str]]:
    yield documents

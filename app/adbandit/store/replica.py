"""A worker's copy of the catalog and the keyring, and the one way to change them."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Callable
from itertools import islice
from zoneinfo import ZoneInfo

from adbandit.catalog.catalog import Catalog
from adbandit.catalog.keyring import Keyring
from adbandit.store.database import Database, RedisAway, Script
from adbandit.store.documents import KEYRING, limit_fields, read_into, to_documents

READ_CHANGES = Script("read_changes")
SAVE = Script("save_documents")
SAVE_ATTEMPTS = 100
PARSE_CHUNK = 200


class Replica:
    """Versions are random, so one that a flush or a failover undid is never taken for current."""

    def __init__(self, database: Database, zone: ZoneInfo) -> None:
        self.catalog = Catalog()
        self.keyring = Keyring()
        self.version = "none yet"
        self._database = database
        self._zone = zone
        self._keys = [database.keys.site, database.keys.catalog, database.keys.changes]
        self._syncing = asyncio.Lock()
        self._editing = asyncio.Lock()

    async def sync(self) -> None:
        """Catch up with every save that was complete when this was called."""
        async with self._syncing:
            version, *changed = await self._database.run(READ_CHANGES, self._keys, self.version)
            if version == self.version:
                return
            if changed:
                base, keyring, chunks = self.catalog, self.keyring, _chunks(json.loads(changed[0]))
            else:
                # Links already out there keep redirecting even if Redis has lost their revisions.
                base, keyring = Catalog(revisions=self.catalog.revisions), Keyring()
                chunks = self._database.scan(self._database.keys.catalog)
            changes = Catalog()
            async for documents in chunks:
                read_into(changes, documents, self._zone)
                if KEYRING in documents:
                    keyring = Keyring.model_validate_json(documents[KEYRING])
            self.catalog, self.keyring, self.version = base | changes, keyring, version

    async def edit(self, plan: Callable[[Catalog], Catalog]) -> Catalog:
        """Save the changes that `plan` makes to the latest catalog, and return that catalog."""
        before = self.catalog

        def documents() -> tuple[dict[str, str], Catalog]:
            nonlocal before
            before = self.catalog
            changes = plan(before)
            return to_documents(changes), changes

        await self._save(documents)
        return before

    async def edit_keyring(self, plan: Callable[[Keyring], Keyring]) -> None:
        def documents() -> tuple[dict[str, str], Catalog]:
            keyring = plan(self.keyring)
            return {} if keyring == self.keyring else {
                KEYRING: keyring.model_dump_json()
            }, Catalog()

        await self._save(documents)

    async def _save(self, plan: Callable[[], tuple[dict[str, str], Catalog]]) -> None:
        async with self._editing:
            for _ in range(SAVE_ATTEMPTS):
                await self.sync()
                documents, changes = plan()
                if not documents:
                    return
                keys = [*self._keys, *map(self._database.keys.delivery, changes.bookings)]
                limits = [limit_fields(booking) for booking in changes.bookings.values()]
                versions = self.version, secrets.token_hex(8)
                if await self._database.run(
                    SAVE, keys, *versions, json.dumps(documents), json.dumps(limits)
                ):
                    await self.sync()
                    return
        raise RedisAway("other edits to the catalog kept getting in first")


async def _chunks(documents: dict[str, str]) -> AsyncIterator[dict[str, str]]:
    """A large change in parts, with a turn for other requests between them."""
    items = iter(documents.items())
    while chunk := dict(islice(items, PARSE_CHUNK)):
        yield chunk
        await asyncio.sleep(0)

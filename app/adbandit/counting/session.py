"""A worker's standing with Redis: the catalog, the signing keys and an open stream."""

from collections.abc import Callable

from adbandit.catalog.keyring import Keyring, SigningKey
from adbandit.counting.tokens import Signer
from adbandit.settings import Settings
from adbandit.store.database import Database
from adbandit.store.replica import Replica
from adbandit.store.site import agree
from adbandit.store.stream import Stream


class Session:
    stream: Stream

    def __init__(self, settings: Settings, database: Database, clock: Callable[[], float]) -> None:
        self.replica = Replica(database, settings.zone)
        self.signer = Signer(Keyring())
        self._settings = settings
        self._database = database
        self._clock = clock

    @property
    def loaded(self) -> bool:
        """Whether it has ever had all that an answer needs."""
        return bool(self.signer.keyring.keys)

    async def open(self) -> None:
        """Start afresh. The stream comes last: as a write, it proves that Redis takes them."""
        await agree(self._database, self._settings)
        await self.sync()
        await self.renew_stream()

    async def renew_stream(self) -> None:
        self.stream = await Stream.open(self._database, self._settings.click_window, self._clock())

    async def sync(self) -> None:
        await self.replica.sync()
        await self.share_keys()

    async def share_keys(self) -> None:
        """Adopt the site's keys, after giving back any that Redis has lost."""
        if self.replica.keyring is not self.signer.keyring or not self.loaded:
            await self.replica.edit_keyring(self._completed)
            if self.replica.keyring.keys:
                self.signer = Signer(self.replica.keyring)

    def _completed(self, stored: Keyring) -> Keyring:
        now, secret = self._clock(), self._settings.secret
        keyring = stored.including(self.signer.keyring, now)
        if secret:
            return keyring.rotated(SigningKey.derive(secret.get_secret_value()), now)
        return keyring if keyring.keys else keyring.rotated(SigningKey.derive(), now)

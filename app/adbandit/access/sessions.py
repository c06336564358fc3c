"""The dashboard's sessions. They are kept in Redis, so signing out ends one on every worker."""

import hmac
import re
import secrets

from adbandit.store.database import Database

ROOT_KEY_ID = "root"
SESSION_SECONDS = 12 * 3600
COOKIE_VALUE = re.compile(r"(?P<expiry>[0-9]{1,12})\.[0-9a-f]{64}")


class Sessions:
    """A session holds the id of the key that opened it.

    Redis knows it by a digest under the admin key. So nothing stored can be used as a cookie, a
    cookie's expiry cannot be altered, and a new admin key ends every session.
    """

    def __init__(self, database: Database, admin_key: str) -> None:
        self._database = database
        self._secret = admin_key.encode()

    async def open(self, key_id: str, now: float) -> str:
        """Returns the cookie's value."""
        cookie = f"{int(now) + SESSION_SECONDS}.{secrets.token_hex(32)}"
        await self._database.call("SET", self._name(cookie), key_id, "EX", SESSION_SECONDS)
        return cookie

    async def key_id(self, cookie: str, now: float) -> str | None:
        """The key that opened this session, unless it has ended."""
        parts = COOKIE_VALUE.fullmatch(cookie)
        if parts is None or now >= int(parts["expiry"]):
            return None
        key_id: str | None = await self._database.call("GET", self._name(cookie))
        return key_id

    async def close(self, cookie: str) -> None:
        if COOKIE_VALUE.fullmatch(cookie):
            await self._database.call("DEL", self._name(cookie))

    def _name(self, cookie: str) -> str:
        digest = hmac.digest(self._secret, cookie.encode(), "sha256")
        return self._database.keys.session(digest.hex())

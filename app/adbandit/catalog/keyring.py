"""The keys that sign tokens. Retired ones are kept, so old links still redirect."""

import secrets
from hashlib import sha256
from typing import Self

from pydantic import Field

from adbandit.catalog.fields import Model


class SigningKey(Model):
    secret: str = Field(repr=False, pattern="^[0-9a-f]{64}$")
    retired_at: float | None = None

    @classmethod
    def derive(cls, passphrase: str | None = None) -> Self:
        """The key that a passphrase stands for; with none, a random one."""
        if passphrase is None:
            return cls(secret=secrets.token_hex(32))
        return cls(secret=sha256(passphrase.encode(errors="surrogateescape")).hexdigest())

    @property
    def id(self) -> str:
        return sha256(self.secret.encode()).hexdigest()[:8]

    def retired(self, now: float) -> Self:
        return self if self.retired_at is not None else self.model_copy(update={"retired_at": now})


class Keyring(Model):
    """The last key signs."""

    keys: tuple[SigningKey, ...] = ()

    def rotated(self, key: SigningKey, now: float) -> "Keyring":
        """Sign with `key` from now on. A key that was retired stays retired."""
        if any(key.id == held.id for held in self.keys):
            return self
        return Keyring(keys=(*(held.retired(now) for held in self.keys), key))

    def including(self, other: "Keyring", now: float) -> "Keyring":
        """Add the keys that only `other` has, as retired ones."""
        if not self.keys:
            return other
        held = {key.id for key in self.keys}
        missing = (key.retired(now) for key in other.keys if key.id not in held)
        return Keyring(keys=(*missing, *self.keys))

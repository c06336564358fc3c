"""The lines of a backup. Keys are named without their prefix, so they fit any namespace."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

VERSION = 1
NEVER = -1
"""An expiry is in milliseconds since the epoch, or this."""


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class Versions(BaseModel):
    """How the first line starts in every version: that of the file, and that of the data in it."""

    adbandit_backup: int
    format: int


class Header(Versions):
    taken_at: AwareDatetime
    namespace: str
    timezone: str
    click_window: int

    @property
    def site(self) -> dict[str, str]:
        """The fields of the `site` hash that hosts must agree with."""
        return {name: str(getattr(self, name)) for name in ("format", "timezone", "click_window")}


class Hash(Line):
    """Some of a hash's fields. In the catalog, a later value replaces an earlier one."""

    kind: Literal["hash"] = "hash"
    key: str
    fields: dict[str, str]
    expires: int = NEVER


class Text(Line):
    kind: Literal["text"] = "text"
    key: str
    text: str


class Marks(Line):
    """A stream: how many of its impressions the backup holds, and their view and click bits."""

    kind: Literal["marks"] = "marks"
    key: str
    impressions: int = Field(ge=0, lt=1 << 32)
    bits: bytes
    expires: int


Record = Hash | Text | Marks
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])

STREAM_HEADER_BYTES = 264
"""What commit.lua keeps in a stream before the bits."""

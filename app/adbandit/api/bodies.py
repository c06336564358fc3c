"""Reading request bodies, within bounds that keep any of them from stalling a worker."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.types import Receive

from adbandit.errors import FieldError

MAX_PUBLIC_BYTES = 16 * 1024
MAX_ADMIN_BYTES = 8 * 1024 * 1024
# Parsed, a short value takes some 80 bytes, and a list, object or named field three times that.
# One wide character makes Python hold the whole text at four bytes a character. Measured on
# CPython 3.11, these keep any body within 100 MB.
MAX_VALUES = 2**20
STRUCTURE_WEIGHT = 3
WIDE_BYTES_PER_VALUE = 20

T = TypeVar("T")
_checker = ThreadPoolExecutor(1, "bodies")


async def read_body(receive: Receive, limit: int = MAX_PUBLIC_BYTES) -> bytes:
    """Starlette's own bound would answer in plain text, and name no limit."""
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "body: the connection closed before its end")
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if size > limit:
            shown = f"{limit // 2**20} MB" if limit >= 2**20 else f"{limit // 2**10} KB"
            raise HTTPException(413, f"body: at most {shown} ({limit:,} bytes)")
        if not message.get("more_body"):
            return b"".join(chunks)


async def check_in_thread(check: Callable[[bytes], T], body: bytes) -> T:
    """Ads are served meanwhile. Bodies take turns, so their memory does not add up."""
    return await asyncio.get_running_loop().run_in_executor(_checker, check, body)


def parse_json(body: bytes) -> Any:
    """The values are counted by their punctuation, before any of them takes memory."""
    values = body.count(b",") + STRUCTURE_WEIGHT * sum(body.count(mark) for mark in b"{[:")
    if not body.isascii():
        values += len(body) // WIDE_BYTES_PER_VALUE
    if values > MAX_VALUES:
        raise FieldError("body", "holds too many values; send it in several parts")
    try:
        # Each call of the hook lets other threads have a turn, which the parser alone never would.
        return json.loads(body, object_hook=lambda fields: fields)
    except json.JSONDecodeError as error:
        raise FieldError("body", f"Invalid JSON: {error.msg} at character {error.pos}") from None
    except (ValueError, RecursionError):
        raise HTTPException(400, "body: it cannot be read as JSON in UTF-8") from None

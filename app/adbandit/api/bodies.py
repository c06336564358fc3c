"""Bounds on request bodies. Starlette's own would answer in plain text, and name no limit."""

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

MAX_PUBLIC_BYTES = 16 * 1024
MAX_ADMIN_BYTES = 8 * 1024 * 1024


async def read_public_body(receive: Receive) -> bytes:
    body = b""
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "body: the connection closed before its end")
        chunk: bytes = message.get("body", b"")
        body += chunk
        if len(body) > MAX_PUBLIC_BYTES:
            raise _too_large(MAX_PUBLIC_BYTES)
        if not message.get("more_body"):
            return body


def bounded(receive: Receive, limit: int) -> Receive:
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise _too_large(limit)
        return message

    return receive_within_limit


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"body: at most {limit:,} bytes")

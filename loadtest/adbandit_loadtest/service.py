"""A running service, as the load tester reaches it over HTTP."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import aiohttp

PUBLIC_TIMEOUT = aiohttp.ClientTimeout(total=10)
ADMIN_TIMEOUT = aiohttp.ClientTimeout(total=60)


class ServiceError(Exception):
    """An administration call failed. The message is one line that names the cause."""


@dataclass(frozen=True, slots=True)
class Answer:
    """`status` is None when no answer came, so the service may or may not have acted."""

    status: int | None
    body: Any

    @property
    def problem(self) -> str:
        detail = self.body.get("detail", "") if isinstance(self.body, dict) else ""
        return f"{f'HTTP {self.status}' if self.status else 'no answer'} {detail}".strip()


class Service:
    """Calls go to each of the instances in turn."""

    def __init__(self, session: aiohttp.ClientSession, urls: list[str], key: str) -> None:
        self._session = session
        self._urls = cycle(url.rstrip("/") for url in urls)
        self._authorization = {"Authorization": f"Bearer {key}"}

    async def select(self, slot: str) -> Answer:
        return await self._call("GET", f"/select?slot={slot}", timeout=PUBLIC_TIMEOUT)

    async def feedback(self, token: str, event: str) -> Answer:
        body = {"token": token, "event": event}
        return await self._call("POST", "/feedback", json=body, timeout=PUBLIC_TIMEOUT)

    async def admin(self, method: str, path: str, body: object = None) -> Any:
        answer = await self._call(
            method, f"/admin{path}", json=body, headers=self._authorization, timeout=ADMIN_TIMEOUT
        )
        if answer.status is None or answer.status >= 300:
            raise ServiceError(f"{method} /admin{path}: {answer.problem}")
        return answer.body

    async def _call(self, method: str, path: str, **options: Any) -> Answer:
        try:
            async with self._session.request(method, next(self._urls) + path, **options) as reply:
                content = await reply.read()
        except TimeoutError:
            return Answer(None, {"detail": "in time"})
        except aiohttp.ClientError:
            return Answer(None, {"detail": "(the connection failed)"})
        is_json = content and reply.content_type == "application/json"
        return Answer(reply.status, json.loads(content) if is_json else None)


@asynccontextmanager
async def connect(urls: list[str], key: str) -> AsyncIterator[Service]:
    # The visitors bound their own concurrency; a second queue here would hide in the latencies.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    async with aiohttp.ClientSession(
        connector=connector, cookie_jar=aiohttp.DummyCookieJar(), middlewares=[_send_once]
    ) as session:
        yield Service(session, urls, key)


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these two errors aiohttp would repeat a GET, and the ledger would never know."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError from error

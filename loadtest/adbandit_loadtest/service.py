"""A running service, as the load tester reaches it over HTTP."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from pydantic_core import from_json, to_json

from adbandit_loadtest.connection import Origin

PUBLIC_SECONDS, ADMIN_SECONDS = 10, 60
HEADERS = "User-Agent: adbandit-loadtest\r\nContent-Type: application/json\r\n"
SAVED_PER_CALL = 20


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

    def __init__(self, origins: list[Origin], key: str) -> None:
        self._origins = cycle(origins)
        self._admin_headers = f"{HEADERS}Authorization: Bearer {key}\r\n"

    async def select(self, query: str) -> Answer:
        return await self._call("GET", f"/select?{query}")

    async def feedback(self, token: str, event: str, **order: object) -> Answer:
        """The `id` and `value` of an order go with the key."""
        headers = self._admin_headers if order else HEADERS
        return await self._call(
            "POST", "/feedback", {"token": token, "event": event, **order}, headers
        )

    async def admin(self, method: str, path: str, body: object = None) -> Any:
        """Bytes are sent as they are, and any other body as JSON."""
        answer = await self._call(method, f"/admin{path}", body, self._admin_headers, ADMIN_SECONDS)
        if answer.status is None or answer.status >= 300:
            raise ServiceError(f"{method} /admin{path}: {answer.problem}")
        return answer.body

    async def apply(
        self, kind: str, by_id: Mapping[str, Any], saved: dict[str, Any] | None = None
    ) -> None:
        """Save any number of `slots` or `campaigns`, noting in `saved` those that got through."""
        entries = iter(by_id.items())
        while batch := dict(islice(entries, SAVED_PER_CALL)):
            await self.admin("POST", "/apply", {kind: batch})
            if saved is not None:
                saved.update(batch)

    async def archive(self, campaigns: Mapping[str, Any]) -> None:
        archived = {id_: campaign | {"status": "archived"} for id_, campaign in campaigns.items()}
        await self.apply("campaigns", archived)

    async def _call(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: str = HEADERS,
        seconds: float = PUBLIC_SECONDS,
    ) -> Answer:
        if not isinstance(body, bytes):
            body = b"" if body is None else to_json(body)
        try:
            status, content = await next(self._origins).request(
                method, path, headers, body, seconds
            )
        except TimeoutError:
            return Answer(None, {"detail": "in time"})
        except OSError:
            return Answer(None, {"detail": "(the connection failed)"})
        try:
            return Answer(status, from_json(content))
        except ValueError:
            return Answer(status, None)


@asynccontextmanager
async def connect(urls: list[str], key: str) -> AsyncIterator[Service]:
    origins = [Origin(url) for url in urls]
    try:
        yield Service(origins, key)
    finally:
        for origin in origins:
            origin.close()

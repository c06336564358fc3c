"""Reading a request that has arrived in one piece, and writing its answer in one."""

import re
from collections.abc import Iterable
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import httptools
from starlette.types import Scope

Header = tuple[bytes, bytes]
PERCENT, HASH = b"%#"
CONTROL_CHARACTERS = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


class RequestReader:
    """One connection's. The methods named `on_...` are called by httptools."""

    def __init__(self, connection: dict[str, Any]) -> None:
        self.body = b""
        self.keep_alive = True
        self._connection = connection
        self._parser = httptools.HttpRequestParser(self)
        self._url = b""
        self._headers: list[Header] = []
        self._begun = self._ended = 0

    def read(self, data: bytes) -> Scope | None:
        """The ASGI scope, if this is one whole request with a plain path, and nothing more."""
        self._url, self._headers, self.body = b"", [], b""
        self._begun = self._ended = 0
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._ended = 0
        parser = self._parser
        is_whole = self._begun == self._ended == 1
        if not (is_whole and self.keep_alive):
            self._parser = httptools.HttpRequestParser(self)
        path, _, query = self._url.partition(b"?")
        if not is_whole or PERCENT in path or HASH in self._url:
            return None
        scope = self._connection.copy()
        scope["method"], scope["headers"] = parser.get_method().decode(), self._headers
        scope["path"], scope["query_string"] = path.decode("latin-1"), query
        return scope

    def on_message_begin(self) -> None:
        self._begun += 1

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.lower(), value.rstrip(b" \t")))

    def on_body(self, body: bytes) -> None:
        self.body += body

    def on_message_complete(self) -> None:
        self._ended += 1
        # As uvicorn does, it keeps no connection of HTTP/1.0.
        self.keep_alive = self._parser.should_keep_alive() and (
            self._parser.get_http_version() == "1.1"
        )


@lru_cache(maxsize=256)
def head_of(status: int, headers: tuple[Header, ...]) -> bytes:
    return b"HTTP/1.1 %d %b\r\n%b" % (status, HTTPStatus(status).phrase.encode(), lines(headers))


def lines(headers: Iterable[Header]) -> bytes:
    written = b""
    for name, value in headers:
        if CONTROL_CHARACTERS.search(value):
            raise ValueError(f"the header {name.decode()} holds a control character")
        written += b"%b: %b\r\n" % (name, value)
    return written

"""Files that ship in a package, read and compressed once."""

import gzip
from collections.abc import Mapping
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from fastapi import Request, Response

MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class Asset:
    """Its first answer reads and compresses it, so call it off the event loop."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _body(self) -> bytes:
        return self._path.read_bytes()

    @cached_property
    def _gzipped(self) -> bytes:
        return gzip.compress(self._body, mtime=0)

    @cached_property
    def _etag(self) -> str:
        # From the content, so that all hosts agree on it.
        return f'"{blake2b(self._body, digest_size=8).hexdigest()}"'

    def answer(self, request: Request, headers: Mapping[str, str]) -> Response:
        headers = {
            "cache-control": "no-cache",
            "etag": f"W/{self._etag}",
            "vary": "accept-encoding",
            "x-content-type-options": "nosniff",
            **headers,
        }
        if self._etag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        media_type = MEDIA_TYPES[self._path.suffix]
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(self._gzipped, 200, {**headers, "content-encoding": "gzip"}, media_type)
        return Response(self._body, 200, headers, media_type)


def assets_in(folder: Path) -> dict[str, Asset]:
    """By their names within the folder. No request ever names a path on disk."""
    paths = (path for path in folder.rglob("*") if path.suffix in MEDIA_TYPES)
    return {path.relative_to(folder).as_posix(): Asset(path) for path in paths}

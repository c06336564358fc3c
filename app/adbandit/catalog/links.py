"""Landing and image URLs, which are stored as they were typed."""

import re
import string
from typing import Annotated
from urllib.parse import quote, urlsplit

import idna
from pydantic import AfterValidator, AnyHttpUrl, Field, StringConstraints

MAX_URL = 2048
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def location(url: str) -> str:
    """The URL as a `Location` header. Printable ASCII passes through byte for byte."""
    authority = urlsplit(url).netloc
    user, at, address = authority.rpartition("@")
    if not address.isascii():
        host, colon, port = address.partition(":")
        encoded = idna.encode(host, uts46=True).decode()
        url = url.replace(authority, f"{user}{at}{encoded}{colon}{port}", 1)
    return quote(url, safe=string.punctuation)


def _check(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("must start with http:// or https://")
    if CONTROL_CHARACTERS.search(url):
        raise ValueError("must not hold line breaks or other control characters")
    try:
        host = urlsplit(url).hostname and AnyHttpUrl(location(url)).host
    except ValueError:
        host = None
    if not host:
        raise ValueError("has no valid host or port")
    return url


Link = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=MAX_URL),
    AfterValidator(_check),
    Field(examples=["https://acme.example/spring"]),
]

"""The forms of `ADBANDIT_REDIS_URL`. No message quotes the URL, which may hold a password."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from adbandit.errors import UserError

SCHEME = re.compile(r"unix|redis(?P<tls>s)?(\+(?P<layout>sentinel|cluster))?")
TLS_OPTIONS = {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname"}
SOCKET_FORM = "a socket's path must be absolute, as in unix:///run/redis.sock"
ESCAPING = "in a password, write / ? # [ ] as %2F %3F %23 %5B %5D"


@dataclass(frozen=True)
class Address:
    """Where Redis is. `login`, `sentinel_login` and `tls` are keyword arguments of redis-py."""

    layout: str
    nodes: list[tuple[str, int]]
    name: str
    """The path of a Unix socket, or the name under which Sentinel knows the primary."""
    db: int
    tls: dict[str, Any]
    login: dict[str, Any] = field(repr=False)
    sentinel_login: dict[str, Any] = field(repr=False)


def parse_address(url: str) -> Address:
    try:
        return _parse(url.strip())
    except ValueError as error:
        raise UserError(f"ADBANDIT_REDIS_URL: {error}") from None


def _parse(url: str) -> Address:
    scheme = SCHEME.fullmatch(url.partition("://")[0].lower())
    if not scheme or "://" not in url:
        raise ValueError(
            "it must start with redis://, rediss://, unix://, redis[s]+sentinel:// "
            "or redis[s]+cluster://"
        )
    layout = "unix" if scheme[0] == "unix" else scheme["layout"] or "single"
    # The hosts are taken out first, as urlsplit refuses a list of IPv6 addresses.
    authority, rest = re.split(r"(?=[/?#]|$)", url.partition("://")[2], maxsplit=1)
    credentials, _, hosts = authority.rpartition("@")
    username, _, password = credentials.partition(":")
    parts = urlsplit("//host" + rest)
    if "#" in rest or (layout != "unix" and "@" in rest.partition("=")[0]):
        raise ValueError(ESCAPING)

    options = dict(parse_qsl(parts.query.replace("+", "%2B")))
    _refuse_unknown(options, layout, tls=bool(scheme["tls"]))
    name, db = _name_and_db(parts, layout, options.get("db", "0"))
    return Address(
        layout=layout,
        nodes=_nodes(hosts, layout),
        name=name,
        db=db,
        tls=_tls(options) if scheme["tls"] else {},
        login={
            "username": unquote(username) or options.get("username"),
            "password": unquote(password) or options.get("password"),
        },
        sentinel_login={key: options.get(f"sentinel_{key}") for key in ("username", "password")},
    )


def _refuse_unknown(options: dict[str, str], layout: str, *, tls: bool) -> None:
    known = {"db", "username", "password"}
    if layout == "sentinel":
        known |= {"sentinel_username", "sentinel_password"}
    if tls:
        known |= TLS_OPTIONS
    elif TLS_OPTIONS & options.keys():
        raise ValueError("the ssl_ options need a URL that starts with rediss")
    if options.keys() - known:
        raise ValueError(f"an option after ? is not one of {', '.join(sorted(known))}")


def _nodes(hosts: str, layout: str) -> list[tuple[str, int]]:
    if layout == "unix":
        if hosts:
            raise ValueError(SOCKET_FORM)
        return []
    if layout == "single" and "," in hosts:
        raise ValueError("several hosts need redis+sentinel:// or redis+cluster://")
    nodes = []
    for node in hosts.split(","):
        try:
            parts = urlsplit("//" + node.strip())
            host, port = parts.hostname, parts.port
        except ValueError:
            raise ValueError(f"a host or its port is not valid; {ESCAPING}") from None
        if not host:
            raise ValueError("a host is missing")
        nodes.append((host, port or (26379 if layout == "sentinel" else 6379)))
    return nodes


def _name_and_db(parts: SplitResult, layout: str, db: str) -> tuple[str, int]:
    name, path = "", parts.path.strip("/")
    if layout == "unix":
        name, path = unquote(parts.path), ""
        if not name:
            raise ValueError(SOCKET_FORM)
    elif layout == "sentinel":
        quoted, _, path = path.partition("/")
        name = unquote(quoted)
        if not name:
            raise ValueError("the primary's name is missing, as in redis+sentinel://a,b,c/NAME")
    db = path or db
    if not re.fullmatch(r"[0-9]{1,9}", db):
        raise ValueError("the database must be a number, as in redis://localhost:6379/0")
    if layout == "cluster" and int(db):
        raise ValueError("a cluster has only database 0")
    return name, int(db)


def _tls(options: dict[str, str]) -> dict[str, Any]:
    tls: dict[str, Any] = {key: options[key] for key in TLS_OPTIONS & options.keys()}
    if tls.get("ssl_cert_reqs", "required") not in ("required", "none"):
        raise ValueError("ssl_cert_reqs must be required or none")
    check_hostname = tls.get("ssl_check_hostname", "true").lower()
    if check_hostname not in ("true", "false"):
        raise ValueError("ssl_check_hostname must be true or false")

    # A wrong file would otherwise look like a Redis that is away.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if "ssl_ca_certs" in tls:
            context.load_verify_locations(tls["ssl_ca_certs"])
    except OSError as error:
        raise ValueError(f"cannot load ssl_ca_certs: {error.strerror}") from None
    try:
        if tls.keys() & {"ssl_certfile", "ssl_keyfile"}:
            context.load_cert_chain(tls.get("ssl_certfile", ""), tls.get("ssl_keyfile"), "")
    except OSError as error:
        raise ValueError(f"cannot load ssl_certfile and ssl_keyfile: {error.strerror}") from None
    return {
        **tls,
        "ssl": True,
        "ssl_check_hostname": check_hostname == "true",
        # Python 3.13 turns this on, and it rejects an authority made by a plain `openssl req`.
        "ssl_exclude_verify_flags": [ssl.VERIFY_X509_STRICT],
    }

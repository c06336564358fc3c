"""What a Redis says about itself that its user should hear at start."""

import re
from contextlib import suppress
from typing import Any

from redis.asyncio import RedisCluster

from adbandit.errors import UserError
from adbandit.store.connection import FAULTS, Client, connect

# Sentinel and Cluster clients pass on only the text of the error that they met.
WRONG_URLS = {
    "invalid username-password|Authentication required|AuthenticationError|without any password": (
        "Redis refused the login; check the user name and the password"
    ),
    "CERTIFICATE_VERIFY_FAILED|certificate verify failed": (
        "Redis's certificate is not trusted for this host; name its CA with ?ssl_ca_certs=FILE"
    ),
    "Cluster mode is not enabled": "this Redis is not a cluster; leave out +cluster",
    "DB index is out of range": "this Redis has no database of that number",
}


async def inspect_redis(url: str) -> list[str]:
    """Warnings about lost counts; none if Redis is away or will not say.

    Raises `UserError` for what waiting cannot mend, such as a wrong password.
    """
    client = connect(url)
    try:
        servers = await _information(client)
        save, fsync = await _setting(client, "save"), await _setting(client, "appendfsync")
    except FAULTS as fault:
        for sign, advice in WRONG_URLS.items():
            if re.search(sign, str(fault)):
                raise UserError(f"ADBANDIT_REDIS_URL: {advice}") from None
        return []
    finally:
        await client.aclose()
    for server in servers:
        _refuse_unusable(server, as_cluster=isinstance(client, RedisCluster))
    warnings = [warning for server in servers for warning in _warnings(server, save, fsync)]
    return list(dict.fromkeys(warnings))


async def _information(client: Client) -> list[dict[str, Any]]:
    if not isinstance(client, RedisCluster):
        return [await client.info()]
    await client.initialize()
    return [await client.info(target_nodes=node) for node in client.get_primaries()]


async def _setting(client: Client, name: str) -> str | None:
    """None where CONFIG is banned, as on managed services."""
    with suppress(*FAULTS, KeyError):
        return str((await client.config_get(name))[name])
    return None


def _refuse_unusable(server: dict[str, Any], *, as_cluster: bool) -> None:
    mode = server.get("redis_mode") or server.get("server_mode")
    if mode == "sentinel" or (mode == "cluster" and not as_cluster):
        raise UserError(f"ADBANDIT_REDIS_URL: this is a {mode} node; use redis+{mode}://")
    version = str(server.get("redis_version", ""))
    if re.match(r"[1-6]\.", version):
        raise UserError(f"Redis {version} is too old; use Redis 7.0 or later, or Valkey")


def _warnings(server: dict[str, Any], save: str | None, fsync: str | None) -> list[str]:
    warnings = []
    policy = server.get("maxmemory_policy", "noeviction")
    if policy != "noeviction" and server.get("maxmemory") != 0:
        warnings.append(
            f"Redis evicts keys when it is full ({policy}), which loses counts; "
            "set maxmemory-policy noeviction"
        )
    if server.get("aof_enabled") == 0:
        loss = (
            "keeps nothing on disk, so a restart loses every campaign and count"
            if save == ""
            else "has no append-only file, so a crash loses all counts since its last snapshot"
        )
        warnings.append(f"Redis {loss}; set appendonly yes and appendfsync always")
    elif fsync == "everysec":
        warnings.append(
            "Redis can answer before it writes (appendfsync everysec), so a crash can lose its "
            "last counts; set appendfsync always"
        )
    return warnings

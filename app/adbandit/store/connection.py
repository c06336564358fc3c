"""One kind of client for a single Redis, for Sentinel and for Cluster.

A command is sent at most once, waits its turn for a connection and ends within `TIMEOUT`. It may be
cancelled: its connection is then closed, so its reply never reaches another command. Pipelines are
outside these guarantees; use a script.

No other module leans on redis-py's internals.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

from hiredis import pack_command
from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import MasterNotFoundError, SentinelConnectionPool
from redis.backoff import NoBackoff
from redis.client import NEVER_DECODE
from redis.exceptions import MasterDownError, ReadOnlyError, RedisClusterException, RedisError

from adbandit.store.address import Address, parse_address

Client = Redis

FAULTS = (RedisError, RedisClusterException, OSError)
"""Redis did not do it, or did not say: a write may still have been applied.

`OSError` includes the `TimeoutError` of `asyncio.timeout`.
"""

AS_BYTES = {NEVER_DECODE: True}
"""Options of `execute_command` that leave its reply undecoded."""

TIMEOUT = 2.0
"""A command fails after this many seconds. Our longest calls take Redis tens of milliseconds."""
CONNECTIONS = 32
"""This bounds a worker's share of Redis's `maxclients`, which is 10,000 by default."""
LOOKUP_INTERVAL = 0.5
"""The primary is looked up at most this often. Writes to a replaced one are put back later."""


def connect(url: str) -> Client:
    """Return a client that connects at its first command, and decodes replies to text."""
    address = parse_address(url)
    if address.layout == "cluster":
        return cast(Client, _ClusterClient(address))
    if address.layout == "sentinel":
        return _SentinelClient(address)
    if address.layout == "unix":
        return _SingleClient(unix_socket_path=address.name, db=address.db, **_options(address))
    [(host, port)] = address.nodes
    return _SingleClient(host=host, port=port, db=address.db, **_options(address))


def _options(address: Address, **changes: Any) -> dict[str, Any]:
    return {
        "decode_responses": True,
        "retry": Retry(NoBackoff(), 0),
        # RESP2 and no driver name spare a new connection its handshake and push notifications.
        "protocol": 2,
        "driver_info": None,
        "socket_connect_timeout": TIMEOUT,
        # The limiter bounds the whole command. A socket timeout would cost a task for each write.
        "socket_timeout": None,
        **address.login,
        **address.tls,
        **changes,
    }


class _CommandLimiter:
    """Makes commands wait for a connection, where redis-py would raise, and bounds their time."""

    def __init__(self) -> None:
        self._free = asyncio.Semaphore(CONNECTIONS)

    async def run(self, command: Callable[..., Awaitable[Any]], *args: Any, **options: Any) -> Any:
        try:
            async with asyncio.timeout(TIMEOUT), self._free:
                return await command(*args, **options)
        except TimeoutError:
            raise TimeoutError(f"Redis did not answer within {TIMEOUT:g} s") from None


class _PrimaryLookup:
    """Asks where the primary is, in the background, so that no caller's deadline cuts it short."""

    def __init__(self, ask: Callable[[], Awaitable[object]]) -> None:
        self._ask = ask
        self._task: asyncio.Task[None] | None = None
        self._due = 0.0

    def start_if_due(self) -> None:
        if time.monotonic() >= self._due and (self._task is None or self._task.done()):
            self._due = time.monotonic() + LOOKUP_INTERVAL
            self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        with suppress(*FAULTS):
            await self._ask()


class _PooledClient(Redis):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._limiter = _CommandLimiter()

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        return await self._limiter.run(super().execute_command, *args, **options)


class _SingleClient(_PooledClient):
    """A client with one connection reserved for scripts, which cuts their CPU here by a fifth."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._script_connection = self.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        self._script_connection_is_free = True

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            if args[0] != "EVALSHA" or options or not self._script_connection_is_free:
                return await super().execute_command(*args, **options)
            self._script_connection_is_free = False
            try:
                return await self._limiter.run(self._run_script, args)
            finally:
                self._script_connection_is_free = True
        except (ReadOnlyError, MasterDownError):
            await self._leave_demoted_primary()
            raise

    async def aclose(self, close_connection_pool: bool | None = None) -> None:
        await self._script_connection.disconnect()
        await super().aclose(close_connection_pool)

    async def _leave_demoted_primary(self) -> None:
        """Disconnect from a demoted primary, as the address may now lead to its successor."""
        self._script_connection.mark_for_reconnect()
        await self.connection_pool.update_active_connections_for_reconnect()  # type: ignore[no-untyped-call]
        await self.connection_pool.disconnect(inuse_connections=False)

    async def _run_script(self, command: tuple[Any, ...]) -> Any:
        if self._script_connection.should_reconnect():
            await self._script_connection.disconnect()
        await self.connection_pool.ensure_connection(self._script_connection)
        await self._script_connection.send_packed_command(pack_command(command))
        return await self._script_connection.read_response()


class _SentinelClient(_PooledClient):
    """A client that keeps asking for the primary, as a replaced one takes writes for a while."""

    def __init__(self, address: Address) -> None:
        # A sentinel that is frozen must leave time to ask the next one.
        timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), TIMEOUT / 2)
        self._sentinels = Sentinel(
            address.nodes, sentinel_kwargs=_options(address, **timeouts, **address.sentinel_login)
        )
        pool = SentinelConnectionPool(  # type: ignore[no-untyped-call]
            address.name, self._sentinels, db=address.db, **_options(address)
        )
        super().__init__(connection_pool=pool)
        self._lookup = _PrimaryLookup(pool.get_master_address)

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        self._lookup.start_if_due()
        try:
            return await super().execute_command(*args, **options)
        except MasterNotFoundError as fault:
            # redis-py puts a kilobyte of connection options before each sentinel's error.
            raise MasterNotFoundError(re.sub(r"<redis\..*?> - ", "", str(fault))) from None

    async def aclose(self, close_connection_pool: bool | None = None) -> None:
        await self._lookup.stop()
        await super().aclose(close_connection_pool=True)
        await self._sentinels.aclose()


class _ClusterClient(RedisCluster):
    """A client that also reloads the slot map after a timeout, as a frozen primary causes."""

    def __init__(self, address: Address) -> None:
        super().__init__(
            startup_nodes=[ClusterNode(host, port) for host, port in address.nodes],
            require_full_coverage=False,
            dynamic_startup_nodes=False,
            **_options(address, socket_timeout=TIMEOUT),
        )
        self._limiter = _CommandLimiter()
        self._lookup = _PrimaryLookup(self.nodes_manager.initialize)

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            return await self._limiter.run(super().execute_command, *args, **options)
        except (asyncio.CancelledError, TimeoutError):
            self._lookup.start_if_due()
            raise

    def get_node(
        self, host: str | None = None, port: int | None = None, node_name: str | None = None
    ) -> ClusterNode | None:
        """Find a node, and add one that redis-py does not know: a shard without slots so far."""
        nodes = self.nodes_manager
        node = nodes.get_node(host, port, node_name)
        if node is None and host and port:
            node = ClusterNode(host, port, "primary", **nodes.connection_kwargs)
            nodes.set_nodes(nodes.nodes_cache, {node.name: node})
        return node

    async def aclose(self) -> None:
        await self._lookup.stop()
        await super().aclose()

"""What goes wrong. A strike returns once the rig has recovered, with how many faults it caused.

A phase's cap and budget run out when half of its traffic has passed, so each strike lets the
traffic run to about there. One that makes Redis lose writes loses those around that moment.
"""

import asyncio
import os
import resource
import signal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random

from benchmarks.faults.proxy import Proxy
from benchmarks.faults.rig import WORKERS, Rig, RigError, signal_workers, until
from benchmarks.servers import RedisServer, is_listening

DROP_EVERY = 20
PAUSES, PAUSE_SECONDS = 3, 0.6
PARTITION_SECONDS = 2.5
"""Both are past the service's deadline, and the second is past its Redis client's timeout too."""


@dataclass(frozen=True)
class Strike:
    """`number` counts the strikes of one fault.

    `traffic` waits for a part of the visits. They begin at its first call, and never pause.
    """

    rig: Rig
    number: int
    random: Random
    traffic: Callable[[float], Awaitable[None]]


@dataclass(frozen=True)
class Fault:
    """`unanswered` is how many impressions one such fault may count whose answers never arrive.

    None stands for all the requests in flight.
    """

    name: str
    strike: Callable[[Strike], Awaitable[int]]
    unanswered: int | None = 0
    loses_writes: bool = False
    through_proxies: bool = False
    sentinel: bool = False


async def drop_redis_replies(strike: Strike) -> int:
    return await _drop(strike.rig.redis_proxies, strike)


async def drop_http_replies(strike: Strike) -> int:
    return await _drop(strike.rig.http_proxies, strike)


async def stop_instance(strike: Strike) -> int:
    await strike.traffic(0.45)
    instance = strike.rig.instances[strike.number % 2]
    await asyncio.to_thread(instance.stop)
    instance.launch()
    await until(instance.is_serving, "the instance to start")
    return 1


async def kill_worker(strike: Strike) -> int:
    await strike.traffic(0.45)
    instance = strike.rig.instances[strike.number % 2]
    victim = instance.worker_pids[0]
    os.kill(victim, signal.SIGKILL)
    await until(lambda: len(set(instance.worker_pids) - {victim}) == WORKERS, "a new worker")
    return 1


async def kill_instance(strike: Strike) -> int:
    await strike.traffic(0.45)
    instance = strike.rig.instances[strike.number % 2]
    instance.process.kill()
    signal_workers(instance, signal.SIGKILL)
    await asyncio.to_thread(instance.process.wait)
    await until(lambda: not is_listening(instance.port), "the workers to end")
    instance.launch()
    await until(instance.is_serving, "the instance to start")
    return 1


async def pause_workers(strike: Strike) -> int:
    await strike.traffic(0.35)
    for _ in range(PAUSES):
        await strike.traffic(0.05)
        try:
            for instance in strike.rig.instances:
                signal_workers(instance, signal.SIGSTOP)
            await asyncio.sleep(PAUSE_SECONDS)
        finally:
            for instance in strike.rig.instances:
                signal_workers(instance, signal.SIGCONT)
    return PAUSES


async def partition(strike: Strike) -> int:
    """One instance is cut off from Redis. What was on its way arrives once the network heals."""
    await strike.traffic(0.45)
    network = strike.rig.redis_proxies[strike.number % 2]
    network.passing.clear()
    await asyncio.sleep(PARTITION_SECONDS)
    network.passing.set()
    return 1


async def kill_redis(strike: Strike) -> int:
    await strike.rig.compact_aof()
    await strike.traffic(0.45)
    await _crash(strike.rig.redis)
    return 1


async def cut_power(strike: Strike) -> int:
    """Redis is killed, and its file loses its end at any byte, as one that was not flushed can.

    It is then killed again, because Redis may skip a torn commit at one start and not at the next.
    """
    redis, file = strike.rig.redis, await strike.rig.compact_aof()
    await strike.traffic(0.3)
    earliest = file.stat().st_size
    await strike.traffic(0.1)
    latest = file.stat().st_size
    await strike.traffic(0.2)
    await until(lambda: file.stat().st_size > latest, "Redis to write")
    redis.kill()
    os.truncate(file, strike.random.randint(earliest, latest))
    await asyncio.to_thread(redis.start)
    await strike.traffic(0.2)
    await _crash(redis)
    return 1


async def fill_disk(strike: Strike) -> int:
    """Redis's file can grow no more. Redis is restarted without the write that it acknowledged."""
    redis, file = strike.rig.redis, await strike.rig.compact_aof()
    await strike.traffic(0.45)
    size = file.stat().st_size
    resource.prlimit(redis.process.pid, resource.RLIMIT_FSIZE, (size, size))
    await until(lambda: redis.call("INFO")["aof_last_write_status"] == "err", "a failed write")
    await asyncio.sleep(PAUSE_SECONDS)
    await _crash(redis)
    return 1


async def fail_over_behind_one_address(strike: Strike) -> int:
    """As with DNS: the old primary is demoted, and keeps its connections."""
    rig = strike.rig
    old, new = rig.redis, await rig.start_replica()
    await _lag(new, strike)
    new.call("REPLICAOF", "NO", "ONE")
    for proxy in rig.redis_proxies:
        proxy.target_port = new.port
    old.call("REPLICAOF", "127.0.0.1", new.port)
    rig.redis = new
    await strike.traffic(0.3)
    old.kill()
    return 1


async def fail_over_by_sentinel(strike: Strike) -> int:
    rig = strike.rig
    old, new = rig.redis, await rig.start_replica()
    rig.sentinel.call("SENTINEL", "RESET", "ads")
    await until(lambda: "ok" in str(rig.sentinel.call("SENTINEL", "REPLICAS", "ads")), "Sentinel")
    await _lag(new, strike)
    old.kill()
    rig.redis = new
    await until(
        lambda: f"{new.port}" in rig.sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "ads"),
        "the replica's promotion",
    )
    return 1


async def _drop(proxies: list[Proxy], strike: Strike) -> int:
    for proxy in proxies:
        proxy.drop_every, proxy.dropped = DROP_EVERY, 0
    await strike.traffic(0.8)
    await until(lambda: any(proxy.dropped for proxy in proxies), "a reply to drop")
    for proxy in proxies:
        proxy.drop_every = 0
    return sum(proxy.dropped for proxy in proxies)


async def _crash(redis: RedisServer) -> None:
    redis.kill()
    await asyncio.to_thread(redis.start)


async def _lag(replica: RedisServer, strike: Strike) -> None:
    """Keep a part of the traffic from the replica, by giving it a login that fails."""
    primary = strike.rig.redis
    await strike.traffic(0.4)
    replica.call("CONFIG", "SET", "masterauth", "wrong")
    primary.call("CLIENT", "KILL", "TYPE", "replica")
    await strike.traffic(0.2)
    if replica.call("INFO")["master_repl_offset"] >= primary.call("INFO")["master_repl_offset"]:
        raise RigError("the replica did not fall behind")


# Workers put lost writes back from memory, so those that end workers come first.
FAULTS = (
    Fault("Redis reply dropped", drop_redis_replies),
    Fault("HTTP reply dropped", drop_http_replies, unanswered=1, through_proxies=True),
    Fault("SIGTERM of an instance", stop_instance),
    Fault("kill -9 of a worker", kill_worker, unanswered=None),
    Fault("kill -9 of an instance", kill_instance, unanswered=None),
    Fault("workers paused", pause_workers),
    Fault("partition from Redis", partition),
    Fault("kill -9 of Redis", kill_redis, loses_writes=True),
    Fault("power cut under everysec", cut_power, loses_writes=True),
    Fault("full disk", fill_disk, loses_writes=True),
    Fault("failover behind one address", fail_over_behind_one_address, loses_writes=True),
    Fault("Sentinel failover", fail_over_by_sentinel, loses_writes=True, sentinel=True),
)

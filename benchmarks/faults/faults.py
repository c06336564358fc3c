"""What goes wrong. A strike returns once the rig has recovered, with how many faults it caused."""

import os
import signal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from benchmarks.faults.proxy import Proxy
from benchmarks.faults.rig import WORKERS, Rig, until

DROP_EVERY = 20


@dataclass(frozen=True)
class Blow:
    """`number` counts the strikes of one fault, and `traffic` waits for their share of visits."""

    rig: Rig
    number: int
    traffic: Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Fault:
    """`unanswered` is how many impressions one such fault may count without acknowledging them.

    None stands for all the requests in flight.
    """

    name: str
    strike: Callable[[Blow], Awaitable[int]]
    unanswered: int | None
    through_proxies: bool = False


async def drop_redis_replies(blow: Blow) -> int:
    return await _drop([blow.rig.redis_proxy], blow)


async def drop_http_replies(blow: Blow) -> int:
    return await _drop(blow.rig.http_proxies, blow)


async def kill_worker(blow: Blow) -> int:
    await blow.traffic()
    instance = blow.rig.instances[blow.number % 2]
    victim = instance.workers[0]
    os.kill(victim, signal.SIGKILL)
    await until(lambda: len(set(instance.workers) - {victim}) == WORKERS, "a new worker")
    return 1


async def kill_redis(blow: Blow) -> int:
    await blow.traffic()
    blow.rig.redis.kill()
    await blow.rig.redis.start()
    return 1


async def kill_instance(blow: Blow) -> int:
    await blow.traffic()
    instance = blow.rig.instances[blow.number % 2]
    instance.kill()
    await instance.start()
    return 1


async def stop_instance(blow: Blow) -> int:
    await blow.traffic()
    instance = blow.rig.instances[blow.number % 2]
    await instance.stop()
    await instance.start()
    return 1


async def _drop(proxies: list[Proxy], blow: Blow) -> int:
    for proxy in proxies:
        proxy.drop_every, proxy.dropped = DROP_EVERY, 0
    await blow.traffic()
    await until(lambda: any(proxy.dropped for proxy in proxies), "a reply to drop")
    for proxy in proxies:
        proxy.drop_every = 0
    return sum(proxy.dropped for proxy in proxies)


FAULTS = (
    Fault("Redis reply dropped", drop_redis_replies, None),
    Fault("HTTP reply dropped", drop_http_replies, 1, through_proxies=True),
    Fault("SIGTERM of an instance", stop_instance, 0),
    Fault("kill -9 of a worker", kill_worker, None),
    Fault("kill -9 of an instance", kill_instance, None),
    Fault("kill -9 of Redis", kill_redis, None),
)

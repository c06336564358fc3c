"""The process that plans a large site. The worker that holds the lease starts it, and ends it."""

import asyncio
import os
import pickle
import signal
import sys
import threading
import time

from adbandit.planning.process import HEARTBEAT_SECONDS
from adbandit.planning.service import PlanningService
from adbandit.policies import parse_policy
from adbandit.runtime.supervisor import configure_logging
from adbandit.settings import Settings
from adbandit.store.database import Database
from adbandit.store.replica import Replica


async def beat(pipe: int) -> None:
    """Show the worker that this process is not frozen."""
    while True:
        os.write(pipe, b".")
        await asyncio.sleep(HEARTBEAT_SECONDS)


async def plan(settings: Settings, holder: str, pipe: int) -> None:
    assert settings.redis_url is not None
    async with Database(settings.redis_url, settings.namespace) as database:
        replica, policy = Replica(database, settings.zone), parse_policy(settings.policy)
        service = PlanningService(database, replica, policy, settings, time.time)
        await asyncio.gather(beat(pipe), service.run_for(holder))


def main() -> None:
    def end_with_worker() -> None:
        sys.stdin.buffer.read()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    configure_logging()
    settings, holder, pipe = pickle.load(sys.stdin.buffer)
    threading.Thread(target=end_with_worker, daemon=True).start()
    asyncio.run(plan(settings, holder, pipe))


if __name__ == "__main__":
    main()

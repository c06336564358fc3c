"""A whole load test: set the stage, send the visitors, check the counts, clear up."""

import asyncio
import signal
from collections.abc import Mapping, Sequence
from typing import Any

from adbandit_loadtest.ledger import reconcile
from adbandit_loadtest.outcome import Outcome, summarize
from adbandit_loadtest.printing import run_with_progress
from adbandit_loadtest.service import ServiceError, connect
from adbandit_loadtest.stage import Rates, Stage
from adbandit_loadtest.visitors import Traffic, Visitors


async def replay(
    url: str,
    key: str,
    worlds: Sequence[Rates],
    traffic: Traffic,
    policy: Mapping[str, Any] | None = None,
) -> Outcome:
    """Ctrl-C ends the visits early; the counts are still checked and the campaigns archived."""
    async with connect([url], key) as service:
        stage = Stage(service, worlds, policy)
        visitors = Visitors(service, stage.audiences, traffic, stage.update)
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop_signal, visitors.stop)
        try:
            await stage.open()
            ledger = await run_with_progress(visitors)
            return summarize(ledger, await reconcile(service, ledger))
        except ExceptionGroup as group:
            raise _first(group) from None
        finally:
            try:
                await stage.archive()
            except ServiceError as error:
                raise ServiceError(f"{error}; campaigns {stage.prefix}-* remain active") from None


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error

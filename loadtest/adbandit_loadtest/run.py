"""A whole load test: book its campaigns, send the visitors, check the counts, and clear up."""

import asyncio
import secrets
import signal
from collections.abc import Sequence
from typing import Protocol

from rich.console import Console
from rich.progress import Progress

from adbandit_loadtest.audience import Audience
from adbandit_loadtest.ledger import Ledger, reconcile
from adbandit_loadtest.service import Service, ServiceError, connect
from adbandit_loadtest.visitors import Traffic, Visitors


class Workload(Protocol):
    """Slots and campaigns of the load tester's own, so that it never touches real counts."""

    prefix: str
    audiences: list[Audience]
    traffic: Traffic

    async def book(self, service: Service) -> None:
        """Return when the visitors may come."""

    async def update(self, service: Service, audience: Audience) -> None:
        """Follow a change in an audience's ads."""

    async def audit(self, service: Service, ledger: Ledger) -> list[str]:
        """What is wrong with the bills, as sentences."""

    async def archive(self, service: Service) -> None: ...


def fresh_prefix() -> str:
    return f"loadtest-{secrets.token_hex(4)}"


async def run(url: str, key: str, workloads: Sequence[Workload]) -> tuple[Ledger, list[str]]:
    """Run each workload in turn, and return the ledger and the ways the service contradicts it.

    Ctrl-C ends the visits early; the counts are still checked and the campaigns archived.
    """
    ledger, mismatches, interrupted = Ledger(), [], asyncio.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop_signal, interrupted.set)
    async with connect([url], key) as service:
        for number, workload in enumerate(workloads, 1):
            if interrupted.is_set():
                break
            title = f"World {number} of {len(workloads)}" if workloads[1:] else "Sending visitors"
            try:
                await workload.book(service)
                await _send_visitors(service, workload, ledger, interrupted, title)
                mismatches += await workload.audit(service, ledger)
            except ExceptionGroup as group:
                raise _first(group) from None
            finally:
                await _archive(service, workload)
        return ledger, await reconcile(service, ledger) + mismatches


async def _send_visitors(
    service: Service, workload: Workload, ledger: Ledger, interrupted: asyncio.Event, title: str
) -> None:
    visitors = Visitors(service, workload.audiences, workload.traffic, workload.update, ledger)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(title, total=1)
        running = asyncio.create_task(visitors.run())
        while not running.done():
            if interrupted.is_set():
                visitors.stop()
            await asyncio.wait([running], timeout=0.2)
            progress.update(bar, completed=visitors.progress)
    running.result()


async def _archive(service: Service, workload: Workload) -> None:
    try:
        await workload.archive(service)
    except ServiceError as error:
        raise ServiceError(f"{error}; campaigns {workload.prefix}-* remain active") from None


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error

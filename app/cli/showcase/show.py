"""The demo from start to finish."""

import asyncio
import secrets
import signal
from contextlib import suppress
from dataclasses import replace

from rich.console import Console
from rich.live import Live

from app.cli.showcase import samples
from app.cli.showcase.screen import learning_table
from app.cli.showcase.server import throwaway_service
from app.errors import UserError
from loadtest.ledger import Ledger
from loadtest.service import Service, ServiceError, connect
from loadtest.visitors import Traffic, Visitors

RUSH = Traffic(requests=15_000, seconds=20, rate=1200, click_delay=0.1, repeats=0.1, views=0.6)
TRICKLE = replace(RUSH, requests=10**9, seconds=10**8, rate=10, concurrency=2, seed=1)


async def run_demo() -> None:
    """A signal cancels the show, so that the service is stopped and its files are removed."""
    show = asyncio.create_task(_show(Console(highlight=False)))
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(
            stop_signal, lambda: show.cancelling() or show.cancel()
        )
    try:
        with suppress(asyncio.CancelledError):
            await show
    except ServiceError as error:
        raise UserError(f"the demo's service failed: {error}") from None


async def _show(console: Console) -> None:
    key = secrets.token_urlsafe(12)
    console.print("Starting a throwaway service and its Redis (installed first if you have none).")
    async with throwaway_service(key) as url, connect([url], key) as service:
        await service.admin("POST", "/apply", samples.catalog())
        console.print("Simulated visitors click at rates that the service has to discover.\n")
        ledger = await _rush(console, service)
        console.print(_earnings(ledger))
        console.print(f"\nDashboard    {url}/dashboard  (key: {key})")
        console.print(f"Sample page  {url}/demo")
        console.print(f"API          {url}/docs\n")
        if not console.is_terminal:
            console.print("Stopping. In a terminal, the demo keeps these pages up until Ctrl-C.")
            return
        console.print("A few visitors keep coming. Ctrl-C stops the demo and deletes its data.")
        await Visitors(service, samples.audiences(), TRICKLE).run()


async def _rush(console: Console, service: Service) -> Ledger:
    audiences = samples.audiences()
    running = asyncio.create_task(Visitors(service, audiences, RUSH).run())
    try:
        with Live(console=console, transient=True, auto_refresh=False) as live:
            while not running.done():
                live.update(await learning_table(service, audiences), refresh=True)
                await asyncio.wait([running], timeout=0.25)
    finally:
        running.cancel()
    console.print(await learning_table(service, audiences))
    return running.result()


def _earnings(ledger: Ledger) -> str:
    clicks = ledger.total("clicks")
    even = sum(account.even for account in ledger.accounts.values())
    best = sum(account.best for account in ledger.accounts.values())
    return (
        f"\n{ledger.total('impressions'):,} visits earned [bold]{clicks:,} clicks[/]. "
        f"Even rotation would earn about {even:,.0f},\n"
        f"and knowing each slot's best ad from the start about {best:,.0f}."
    )

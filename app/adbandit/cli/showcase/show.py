"""The demo from start to finish."""

import asyncio
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import replace

from rich.console import Console
from rich.live import Live

from adbandit.cli.showcase import samples
from adbandit.cli.showcase.screen import capping, earnings, learning_table, links
from adbandit.errors import UserError
from adbandit.runtime.throwaway import throwaway_service
from adbandit_loadtest.service import Service, ServiceError, connect
from adbandit_loadtest.visitors import Traffic, Visitors

USUAL_PORT = 8000
RUSH = Traffic(requests=8_000, seconds=120, rate=800, click_delay=0.1, repeats=0.1, views=0.6)
TRICKLE = replace(RUSH, requests=10**9, seconds=10**8, rate=10, concurrency=2, seed=1)


async def run_demo(port: int | None) -> None:
    """A signal cancels the show, so that the service is stopped and its files are removed."""
    show = asyncio.create_task(_show(Console(highlight=False), port))
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(
            stop_signal, lambda: show.cancelling() or show.cancel()
        )
    try:
        with suppress(asyncio.CancelledError):
            await show
    except ServiceError as error:
        raise UserError(f"the demo's service failed: {error}") from None


async def _show(console: Console, port: int | None) -> None:
    console.print("Starting a throwaway service and its Redis (installed first if you have none).")
    with throwaway_service(_usual_port() if port is None else port, demo=True) as server:
        while not server.is_serving():  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        url, key = server.url, server.key
        async with connect([url], key) as service:
            await service.admin("POST", "/apply", samples.catalog(url))
            console.print("Simulated visitors click at rates that the service has to discover.\n")
            await _rush(console, service)
            console.print(links(url, key), soft_wrap=True)
            if not sys.stdout.isatty():
                console.print(
                    "Stopping. In a terminal, the demo keeps these pages up until Ctrl-C."
                )
                return
            console.print("A few visitors keep coming. Ctrl-C stops the demo and deletes its data.")
            trickle = asyncio.create_task(Visitors(service, samples.audiences(), TRICKLE).run())
            try:
                while server.is_serving():  # noqa: ASYNC110
                    await asyncio.sleep(0.5)
            finally:
                trickle.cancel()


def _usual_port() -> int:
    try:
        with socket.create_server(("127.0.0.1", USUAL_PORT)):
            return USUAL_PORT
    except OSError:
        return 0


async def _rush(console: Console, service: Service) -> None:
    audiences = samples.audiences()
    contests = [audience for audience in audiences if audience.slot in samples.CONTESTS]
    running = asyncio.create_task(Visitors(service, audiences, RUSH).run())
    try:
        with Live(console=console, transient=True, auto_refresh=False) as live:
            while not running.done():
                live.update(await learning_table(service, contests), refresh=True)
                await asyncio.wait([running], timeout=0.4)
    finally:
        running.cancel()
    console.print(await learning_table(service, contests))
    console.print(earnings([running.result().accounts[slot] for slot in samples.CONTESTS]))
    console.print(await capping(service))

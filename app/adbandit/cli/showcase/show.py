"""The demo from start to finish."""

import asyncio
import signal
import socket
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table

from adbandit.cli.showcase import samples
from adbandit.cli.showcase.banners import DENSITY, banner
from adbandit.cli.showcase.samples import DAYS, GOAL, REQUESTS, SECTIONS, SHOPS, SPONSORS
from adbandit.errors import UserError
from adbandit.evaluation.optimum import Yardsticks
from adbandit.importers.sites import DAY
from adbandit.runtime.throwaway import throwaway_service
from adbandit_loadtest.audience import Ad
from adbandit_loadtest.ledger import Ledger
from adbandit_loadtest.service import Service, ServiceError, connect
from adbandit_loadtest.visitors import Traffic, Visitors

USUAL_PORT = 8000
MONTH_SECONDS, LEAD_SECONDS = 15, 0.5
MONTH = Traffic(
    requests=REQUESTS,
    seconds=120,
    rate=REQUESTS / MONTH_SECONDS,
    click_delay=0.05,
    repeats=0.1,
    views=0.6,
)
# The forecast spreads the month's visits over up to an hour. More would put the renewals at risk.
TRICKLE_RATE = REQUESTS // 3600
TRICKLE = replace(MONTH, requests=10**9, seconds=10**8, rate=TRICKLE_RATE, concurrency=2, seed=1)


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
            yardsticks = Yardsticks.of(samples.world())
            await _book(service, url)
            console.print(
                f"\nFour sponsors have each bought {GOAL:,} impressions, spread over a month that\n"
                f"passes in {MONTH_SECONDS} seconds. Simulated readers click at rates that the "
                "service has to\ndiscover, and each sponsor suits one section of the site.\n"
            )
            ledger = await _run_the_month(console, service, yardsticks)
            console.print(_earnings(ledger, yardsticks))
            console.print(_links(url, key), soft_wrap=True)
            if not sys.stdout.isatty():
                console.print(
                    "Stopping. In a terminal, the demo keeps these pages up until Ctrl-C."
                )
                return
            await _renew(service)
            console.print(
                "The sponsors have renewed, and a few readers keep coming.\n"
                "Ctrl-C stops the demo and deletes its data."
            )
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


async def _book(service: Service, url: str) -> None:
    """Returns as the month begins."""
    banners = {
        Ad(shop_id, id_): await service.admin(
            "POST", f"/images?density={DENSITY}", banner(shop.name, creative.title, size)
        )
        for shop_id, shop in SHOPS.items()
        for id_, creative, _, size in samples.formats(shop)
        if size != "card"
    }
    start = time.time() + LEAD_SECONDS
    campaigns = {
        id_: campaign.model_dump(mode="json") | {"ads": samples.ads(id_, url, banners)}
        for id_, campaign in samples.world().booked(start, MONTH_SECONDS / DAYS).items()
    }
    await service.admin("POST", "/apply", {"slots": samples.slots(), "campaigns": campaigns})
    await asyncio.sleep(start - time.time())


async def _run_the_month(console: Console, service: Service, yardsticks: Yardsticks) -> Ledger:
    running = asyncio.create_task(Visitors(service, samples.audiences(), MONTH).run())
    try:
        with Live(console=console, transient=True, auto_refresh=False) as live:
            while not running.done():
                live.update(await _deliveries(service, yardsticks), refresh=True)
                await asyncio.wait([running], timeout=0.4)
    finally:
        running.cancel()
    console.print(await _deliveries(service, yardsticks))
    return running.result()


async def _renew(service: Service) -> None:
    """Stretch the deals over a real month, at the same part of the traffic that still comes."""
    now, so_far = time.time(), REQUESTS / TRICKLE_RATE
    terms = {
        "starts": datetime.fromtimestamp(round(now - so_far), UTC),
        "ends": datetime.fromtimestamp(round(now + DAYS * DAY), UTC),
        "max_impressions": round(GOAL * (1 + DAYS * DAY / so_far)),
    }
    for sponsor in SPONSORS:
        await service.admin("PATCH", f"/campaigns/{sponsor}", terms)


async def _deliveries(service: Service, yardsticks: Yardsticks) -> Table:
    """Where each sponsor has been served, by the service's own report."""
    rows: list[dict[str, Any]] = (await service.admin("GET", "/report?by=campaign,segment"))["rows"]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Sponsor", no_wrap=True)
    for heading in ("Of goal", *SECTIONS, "CTR", "Rotation"):
        table.add_column(heading, justify="right")
    for sponsor in SPONSORS:
        own, shop = [row for row in rows if row["campaign_id"] == sponsor], SHOPS[sponsor]
        shown = Counter({row["segment"]: row["impressions"] for row in own})
        total, rotated = shown.total() or 1, yardsticks.rotation[sponsor]
        styles = dict.fromkeys(SECTIONS, "dim") | {str(shop.section): "bold green"}
        table.add_row(
            shop.name,
            f"{shown.total() / GOAL:.0%}",
            *(f"[{styles[section]}]{shown[section] / total:.0%}" for section in SECTIONS),
            f"[bold]{sum(row['clicks'] for row in own) / total:.1%}",
            f"{rotated.expected_clicks / rotated.impressions:.1%}",
        )
    return table


def _earnings(ledger: Ledger, yardsticks: Yardsticks) -> str:
    visits = ledger.total("impressions")
    rotation, best = (
        yardsticks.score(result) * visits / REQUESTS
        for result in (yardsticks.rotation, yardsticks.best)
    )
    return (
        f"\n{visits:,} visits earned [bold]{ledger.total('clicks'):,} clicks[/]. "
        f"Rotating the same deals would earn about {rotation:,.0f},\n"
        f"and knowing every click rate from the start about {best:,.0f}."
    )


def _links(url: str, key: str) -> str:
    return (
        f"\nDashboard    {url}/dashboard\n"
        f"  sign in with the key [bold]{key}[/]\n"
        f"Sample page  {url}/demo\n"
        f"API          {url}/docs\n"
    )

"""What the demo prints: each slot's learning, what it earned, and where to look next."""

from typing import Any

from rich import box
from rich.table import Table

from adbandit.cli.showcase.samples import CAP, CAPPED, SAMPLES, TERMS
from adbandit_loadtest.audience import Ad, Audience
from adbandit_loadtest.ledger import Account
from adbandit_loadtest.service import Service

BAR_WIDTH = 12


async def learning_table(service: Service, audiences: list[Audience]) -> Table:
    """The service's own figures, beside the true rates that it never sees."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Ad", no_wrap=True)
    for heading in ("True CTR", "Shown", "Clicks"):
        table.add_column(heading, justify="right")
    table.add_column("Traffic now", no_wrap=True, min_width=BAR_WIDTH + 5)
    for audience in audiences:
        stats = await service.admin("GET", f"/slots/{audience.slot}/stats")
        rows = {Ad(row["campaign_id"], row["ad_id"]): row for row in stats["ads"]}
        table.add_row(audience.slot, style="bold")
        for ad, rate in audience.live.items():
            if ad in rows:
                style = "green" if rate == audience.best else None
                table.add_row(
                    f"  {SAMPLES[ad].title}", f"{rate:.1%}", *_figures(rows[ad]), style=style
                )
    return table


def _figures(row: dict[str, Any]) -> list[str]:
    share = row["probability"]
    bar = "#" * round(share * BAR_WIDTH)
    return [f"{row['impressions']:,}", f"{row['clicks']:,}", f"{share:4.0%} {bar}"]


def earnings(accounts: list[Account]) -> str:
    visits, clicks = (sum(each.total(of) for each in accounts) for of in ("impressions", "clicks"))
    even, best = sum(each.even for each in accounts), sum(each.best for each in accounts)
    return (
        f"\n{visits:,} visits earned [bold]{clicks:,} clicks[/]. "
        f"Even rotation would earn about {even:,.0f},\n"
        f"and knowing each slot's best ad from the start about {best:,.0f}."
    )


async def capping(service: Service) -> str:
    capped = await service.admin("GET", f"/campaigns/{CAPPED}/stats")
    house = await service.admin("GET", "/campaigns/house/stats")
    return (
        f"In a fourth slot, {TERMS[CAPPED]['name']} got {capped['impressions']:,} impressions "
        f"on a cap of {CAP:,},\nand house ads filled the other {house['impressions']:,}."
    )


def links(url: str, key: str) -> str:
    return (
        f"\nDashboard    {url}/dashboard\n"
        f"  sign in with the key [bold]{key}[/]\n"
        f"Sample page  {url}/demo\n"
        f"API          {url}/docs\n"
    )

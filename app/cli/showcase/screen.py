"""The demo's view of what each slot has learned."""

from typing import Any

from rich import box
from rich.table import Table

from app.cli.showcase.samples import SAMPLES
from loadtest.audience import Ad, Audience
from loadtest.service import Service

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

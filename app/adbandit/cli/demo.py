"""`adbandit demo`."""

from typing import Annotated

import typer


def demo(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65_535, help="0 takes any free port.", show_default="8000 if free"),
    ] = None,
) -> None:
    """Open a throwaway service on a month of simulated history, with live traffic on top."""
    import uvloop

    from adbandit.cli.showcase.show import run_demo

    uvloop.run(run_demo(port))

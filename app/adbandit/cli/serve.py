"""`adbandit serve`: the service."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes; one per core.")] = 1,
) -> None:
    """Serve ads. Without ADBANDIT_REDIS_URL, a private Redis runs alongside."""
    from adbandit.runtime.service import run_service

    run_service(host, port, workers)

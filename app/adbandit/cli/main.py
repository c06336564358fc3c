"""The `adbandit` entry point. Each command imports its libraries only when it runs."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from adbandit.cli.apply import apply, dump
from adbandit.cli.demo import demo
from adbandit.cli.doctor import doctor
from adbandit.cli.export import export
from adbandit.cli.import_history import import_history
from adbandit.cli.key import key
from adbandit.cli.loadtest import loadtest
from adbandit.cli.maintenance import backup, reconfigure, restore, rotate_secret
from adbandit.cli.replay import replay
from adbandit.cli.report import report
from adbandit.cli.serve import serve
from adbandit.cli.simulate import ManyPolicies, simulate
from adbandit.cli.study import study
from adbandit.errors import UserError

cli = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
command: Callable[..., None]
for command in (demo, serve, apply, dump, report, export, import_history):
    cli.command(rich_help_panel="Serve ads")(command)
cli.add_typer(key, name="key", rich_help_panel="Serve ads")
for task in (doctor, backup, restore, rotate_secret, reconfigure):
    cli.command(rich_help_panel="Maintain a site")(task)
cli.command(rich_help_panel="Measure")(loadtest)
cli.command(rich_help_panel="Measure", cls=ManyPolicies)(simulate)
cli.command(rich_help_panel="Measure", cls=ManyPolicies)(study)
cli.command(rich_help_panel="Measure", cls=ManyPolicies)(replay)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"adbandit {version('adbandit')}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """An ad server that learns which ad earns the most clicks."""


def main() -> None:
    try:
        cli()
    except UserError as error:
        sys.exit(f"adbandit: {error}")
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"adbandit: {error.filename}: {error.strerror}")

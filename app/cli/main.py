"""The `adbandit` entry point."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from app.errors import UserError

cli = typer.Typer(
    help="An ad server that learns which ad earns the most clicks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.callback()(lambda: None)
for name in "demo serve key apply report import_history backup restore rotate_secret reconfigure loadtest simulate study".split():
    if find_spec(f"app.cli.{name}"):
        cli.command()(getattr(import_module(f"app.cli.{name}"), name))


def main() -> None:
    try:
        cli()
    except UserError as error:
        sys.exit(f"adbandit: {error}")

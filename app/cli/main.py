"""The `adbandit` entry point. Each command imports its libraries only when it runs."""

import sys

import typer

from app.cli.apply import apply
from app.cli.backup import backup
from app.cli.demo import demo
from app.cli.import_history import import_history
from app.cli.key import key
from app.cli.loadtest import loadtest
from app.cli.reconfigure import reconfigure
from app.cli.report import report
from app.cli.restore import restore
from app.cli.rotate_secret import rotate_secret
from app.cli.serve import serve
from app.cli.simulate import ManyPolicies, simulate
from app.cli.study import study
from app.errors import UserError

cli = typer.Typer(
    help="An ad server that learns which ad earns the most clicks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, serve, key, apply, report, import_history):
    cli.command(rich_help_panel="Serve ads")(command)
for command in (backup, restore, rotate_secret, reconfigure):
    cli.command(rich_help_panel="Maintain a site")(command)
cli.command(rich_help_panel="Measure")(loadtest)
cli.command(rich_help_panel="Measure", cls=ManyPolicies)(simulate)
cli.command(rich_help_panel="Measure")(study)


def main() -> None:
    try:
        cli()
    except UserError as error:
        sys.exit(f"adbandit: {error}")
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"adbandit: {error.filename}: {error.strerror}")

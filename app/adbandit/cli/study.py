"""`adbandit study`."""

from pathlib import Path
from typing import Annotated

import typer

from adbandit.cli.options import Plugins


def study(
    out: Annotated[Path, typer.Option(help="The folder for tables and figures.")] = Path("study"),
    steps: Annotated[int, typer.Option(min=1, max=10**6, help="Impressions in a run.")] = 10_000,
    sweep_runs: Annotated[int, typer.Option(min=1, max=1000, help="Runs per swept value.")] = 20,
    runs: Annotated[int, typer.Option(min=1, max=10_000, help="Runs per policy.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    ads: Annotated[int, typer.Option(min=2, max=2000, help="Ads in each world.")] = 10,
    policy: Annotated[
        list[str] | None, typer.Option(help="One or more, such as ucb:c=0.3.", show_default="all")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Sweep the policies' parameters, then compare the policies."""
    from adbandit.cli.comparison import print_comparison, progress_bar
    from adbandit.cli.terminal import warn
    from adbandit.evaluation.plots import NoPlotting
    from adbandit.evaluation.results import write_results
    from adbandit.evaluation.study import run_study
    from adbandit.policies import load_plugin, parse_policy

    for path in plugins or ():
        load_plugin(path)
    chosen = [parse_policy(text) for text in policy or ()]
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Studying") as progress:
        result = run_study(steps, sweep_runs, runs, seed, progress, ads, chosen)
    ranked = sorted(result.outcomes.items(), key=lambda item: item[1].final_regret.mean())
    print_comparison(dict(ranked))
    if result.sweeps:
        print("Best swept values:", ", ".join(str(sweep.best) for sweep in result.sweeps))
    try:
        write_results(result, out)
    except NoPlotting as error:
        print(f"Tables are in {out}")
        warn(str(error))
    else:
        print(f"Tables and figures are in {out}")

"""Figures of simulations, as files."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adbandit.errors import FROM_LAB, UserError
from adbandit.evaluation.runner import Outcome
from adbandit.evaluation.scores import Estimate
from adbandit.evaluation.study import Sweep
from adbandit.policies import Floats, known_policies

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CURVES: dict[str, Callable[[Outcome], Floats]] = {
    "Clicks lost against the best ad": lambda outcome: outcome.regret.mean(0),
    "Mean reward (clicks per step so far)": lambda outcome: outcome.mean_reward.mean(0),
    "Standard deviation of reward over runs": lambda outcome: outcome.mean_reward.std(0),
}
REGRET, REWARD, SPREAD = CURVES
DASHES = ["-", "--", ":", "-."]


class NoPlotting(UserError):
    """Matplotlib is not installed."""


def plot_curves(outcomes: Mapping[str, Outcome], titles: Sequence[str], path: Path) -> None:
    """A panel for each of the `CURVES` named, with a line for each policy."""
    figure = _figure(2.5 + 5.5 * len(titles), 4.2)
    for title, axes in zip(titles, figure.subplots(1, len(titles), squeeze=False)[0], strict=True):
        kinds: list[str] = []
        for policy, outcome in outcomes.items():
            kind = policy.partition(":")[0]
            dashes = DASHES[kinds.count(kind) % len(DASHES)]
            kinds.append(kind)
            axes.plot(outcome.steps, CURVES[title](outcome), dashes, c=_colour(kind), label=policy)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params("x", nbins=5)
        _label(axes, title, "step")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def plot_sweeps(sweeps: Sequence[Sweep], path: Path) -> None:
    figure = _figure(3.2 * len(sweeps), 3.6)
    panels = figure.subplots(1, len(sweeps), sharey=True, squeeze=False)[0]
    for sweep, axes in zip(sweeps, panels, strict=True):
        rewards = [Estimate.mean(runs) for runs in sweep.rewards]
        means, margins = [r.value for r in rewards], [r.margin or 0 for r in rewards]
        colour = _colour(sweep.policy.name)
        axes.errorbar(sweep.values, means, margins, fmt=".-", color=colour, elinewidth=0.5)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        _label(axes, sweep.policy.name, sweep.parameter)
    figure.supylabel("mean reward, 95% interval", size="medium")
    figure.savefig(path, dpi=100)


def _figure(width: float, height: float) -> "Figure":
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise NoPlotting(f"figures need matplotlib, {FROM_LAB}") from None
    return Figure(figsize=(width, height), layout="constrained")


def _colour(kind: str) -> str:
    return f"C{list(known_policies()).index(kind)}"


def _label(axes: "Axes", title: str, across: str) -> None:
    axes.set_title(title, loc="left", size="medium", weight="bold")
    axes.set_xlabel(across)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)

"""What a policy gained over even rotation, by the click model.

    gain = the sum over days and cells of (impressions - rotation's) x rate x day

Raw click rates would inflate it: an ad is abandoned when its rate looks low, and that rate then
never recovers. The model's rates do not, provided that it allows for ads that are all alike. So the
posterior of the gain is a mixture over each family's spread, including none.
"""

from typing import NamedTuple

import numpy as np

from adbandit.inference.days import FIRST_DAY, SETTLED, fit_days, learn_swings
from adbandit.inference.model import Alternatives, Cells, ClickModel
from adbandit.inference.orders import Worth
from adbandit.inference.spreads import MIN_CLICKS
from adbandit.inference.tally import Floats, Tally

DRAWS = 4000
"""So many draws of the posterior place the ends of a 95% interval to within 2% of its width."""
DOUBT, MOST_SCALE = 0.01, 4
"""A family may have no spread if that has this chance. Shifts that cancel are scaled no further."""


class Gain(NamedTuple):
    """This is the posterior mean, with a 95% interval."""

    estimate: float = 0.0
    low: float = 0.0
    high: float = 0.0
    events: float = 0.0
    """It rests on this many clicks or conversions."""

    @property
    def enough_evidence(self) -> bool:
        """Say whether the interval can be trusted, and tells a gain from a loss."""
        return self.events >= MIN_CLICKS and (self.low > 0 or self.high < 0)


def on_average_days(settled: Tally, served: Tally) -> tuple[Tally, Floats]:
    """Add one slot's (days, cells) to its earlier counts, and give the effect of each day.

    All counts stay on the scale of the earlier ones, so a long range can be taken in parts.
    """
    if served.clicks.sum() < MIN_CLICKS:
        return settled + served.summed(), np.ones(len(served.clicks))
    table = Tally.zeros((1, FIRST_DAY + len(served.clicks), len(settled.clicks)))
    table.impressions[0, SETTLED], table.clicks[0, SETTLED] = settled.impressions, settled.clicks
    table.impressions[0, FIRST_DAY:], table.clicks[0, FIRST_DAY:] = (
        served.impressions,
        served.clicks,
    )
    days = fit_days(table := table.clamped(), learn_swings(table))
    days = days._replace(effects=days.effects / days.effects[0, SETTLED])
    return days.evidence(table)[0], days.effects[0, FIRST_DAY:]


def estimate_gain(
    evidence: Tally,
    served: Floats,
    rotated: Floats,
    cells: Cells,
    worth: Worth | None = None,
    draw_weight: int = 0,
) -> Gain:
    """Value each cell's `served` and `rotated` impressions, which are times the effects of days.

    Conversions may stand in place of clicks, and are valued at their `worth` if that is given.
    If rotation's impressions were drawn at random, one draw stands for `draw_weight` at most. The
    luck of those draws, and of the policy's own, then counts too.
    """
    model, rng = ClickModel(cells), np.random.default_rng(0)
    model.fit(evidence := evidence.clamped())
    unit = worth.mean if worth else 1
    values = model.rates * unit
    gained = (served - rotated) * values
    mean, draws = float(gained.sum()), np.zeros(DRAWS)
    variance = np.full(DRAWS, bool(draw_weight) * _luck(served, values))
    variance += draw_weight * _luck(rotated, values)
    if worth:
        variance += (np.bincount(cells.ad, gained * np.sqrt(worth.log_variance)) ** 2).sum()
    for _, chances, shifts, variances in _alternatives(model, (served - rotated) * unit, evidence):
        spread = rng.choice(len(chances), DRAWS, p=chances)
        mean += float(chances @ shifts)
        draws += shifts[spread]
        variance += variances[spread]
    draws += gained.sum() + np.sqrt(variance) * rng.standard_normal(DRAWS)
    # Rounding must not turn a gain of exactly nothing into a proven one.
    low, high = np.quantile(draws, [0.025, 0.975]) + np.array([-1e-3, 1e-3]) * draws.std()
    return Gain(float(mean), float(low), float(high), float(evidence.clicks.sum()))


def _alternatives(model: ClickModel, moved: Floats, evidence: Tally) -> list[Alternatives]:
    """Give what each family's spread does to the gain. This uses up the model.

    A family's own shifts are too small, as the others take over part of what it explained. So those
    of the families that may have no spread are scaled to add up to a fit without any of them.
    """
    gained = moved * model.rates
    families = list(model.alternatives(gained, evidence))
    doubtful = {f.family: f for f in families if f.family.tells_ads_apart and f.chances[0] > DOUBT}
    if apart := sum(each.shifts[0] for each in doubtful.values()):
        model.rule_out(doubtful)
        model.fit(evidence)
        scale = np.clip((moved @ model.rates - gained.sum()) / apart, 1, MOST_SCALE)
        families = [
            f._replace(shifts=f.shifts * scale) if f.family in doubtful else f for f in families
        ]
    return families


def _luck(draws: Floats, values: Floats) -> float:
    """Give the variance of the sum of the values drawn, if any draw could have given any of them.

    A request has fewer ads to choose from, so this is an upper bound.
    """
    mean = draws @ values / max(draws.sum(), 1e-9)
    return float(draws @ (values - mean) ** 2)

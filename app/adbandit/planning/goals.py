"""What each paced campaign needs of the traffic now, to stay on its line and end on its goal."""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.pacing import daily_rate, flight, on_the_line, progress
from adbandit.catalog.week import DAY, Week
from adbandit.inference.tally import Floats
from adbandit.planning.forecast import Forecast
from adbandit.planning.outlook import CAUTION, Supply

# These are parts of a flight, so one of two minutes is paced like one of two months. Together they
# keep delivery within 5% of the line.
LEAD = 0.02
"""Running ahead lets a flight fill although traffic falls away at its end."""
RUN_UP, RUN_OUT, LAST_LEAD = 0.3, 0.1, 0.01
"""The lead is built up slowly and given back at the end, as an uneven pace wastes places."""
HORIZON = 0.04
"""A campaign that is off its path gets back to it within this."""
SWING = 0.015
"""How far the path follows the traffic's rhythm away from the line."""
TRICKLE = 0.01
"""A campaign that is well ahead still gets this much of its usual pace."""
# A younger forecast knows no rhythm, and so says no more of the future than the line does.
TRUSTED_HISTORY = 2 * DAY
# The part of later traffic that is counted on where rivals come and go. It is less than is sold, so
# long flights get done early and leave the reserve to those that cannot. Tuned with
# `python -m benchmarks.availability`.
RELIED_ON = 0.88
MOST_CAUTIOUS_LEAD = 0.035
"""That takes a campaign this far ahead. It goes further only for a promise that is at risk."""
UNSTEADY = 1.5
"""In judging that risk, the forecast is lowered by this many times a day's usual deviation."""
NONE = 1e-18
"""Stands for 0, which cannot be multiplied by a limit that is not set."""


class Goals:
    """Arrays have an entry for each campaign. Those of `wanted` have one for each of two limits."""

    def __init__(
        self,
        bookings: Sequence[Booking],
        deliveries: Mapping[str, Delivery],
        forecast: Forecast,
        supplies: Mapping[str, Supply],
        now: float,
    ) -> None:
        self.bookings = bookings
        start, length = np.array([flight(each) for each in bookings]).T
        end = start + length
        rhythms = [forecast.rhythm.within(each.schedule) for each in bookings]

        def span(starts: Floats | float, ends: Floats) -> Floats:
            """Average seconds, in each one's own hours."""
            times = np.broadcast_arrays(starts, ends)
            return np.array(list(map(Week.span, rhythms, *times))).clip(min=1e-6)

        # From here on, seconds are those in which a campaign may run.
        length = np.array(list(map(Booking.open_seconds, bookings, start, end))).clip(min=1)
        to_go = np.array([b.open_seconds(now, at) for b, at in zip(bookings, end, strict=True)])
        had = [deliveries.get(each.id) or Delivery() for each in bookings]
        self.clicks = np.array([each.clicks for each in had], dtype=float)
        self.had = np.array([(each.impressions, each.spend) for each in had], dtype=float).T

        until_full = np.maximum(to_go - LAST_LEAD * length, to_go / 3)
        self.horizon = np.minimum(HORIZON * length, until_full)
        soon = np.array(
            [
                each.schedule.after(now, seconds) if each.schedule else now + seconds
                for each, seconds in zip(bookings, self.horizon, strict=True)
            ]
        )
        line = np.array(list(map(progress, bookings, soon)))
        lead = np.interp(line, [0, RUN_UP, 1 - RUN_OUT, 1], [0, LEAD, LEAD, LAST_LEAD])
        by_traffic = span(start, soon) / span(start, end)
        path = by_traffic.clip(line - SWING, line + SWING) + lead

        due, goal = self._on_the_line(np.minimum(path, 1)), self._on_the_line(np.ones(len(path)))
        daily = list(map(daily_rate, bookings, rhythms))
        most = np.array([daily, [inf] * len(daily)])
        self.left = goal - self.had
        self.needed = np.minimum(self.left / span(now, end), most)
        """Impressions, and spend, in an average second from now to the end."""
        catching_up = (due - self.had) / span(now, soon)
        trusted = forecast.history(now) >= TRUSTED_HISTORY
        sure = max(CAUTION - forecast.unsteadiness * UNSTEADY, RELIED_ON)
        lasts = [supplies[each.id].lasts if each.id in supplies else inf for each in bookings]
        ahead = span(now, np.minimum(soon, now + np.array(lasts)))
        # What may be had by the horizon without getting far ahead, as a part of what is left.
        furthest = self._on_the_line(np.minimum(line + MOST_CAUTIOUS_LEAD, 1)) - self.had
        parts = np.divide(
            furthest, self.left.clip(min=1), np.full_like(goal, inf), where=goal < inf
        )
        leeway = parts.min(0) / span(now, soon)
        low, high = np.array(
            [
                _bounds(
                    supplies.get(each.id), seconds, trusted, rate, 0 if each.action_price else sure
                )
                for each, seconds, rate in zip(bookings, ahead, leeway, strict=True)
            ]
        ).T
        wanted = np.maximum(catching_up, TRICKLE * self.needed)
        self.wanted = np.minimum(wanted.clip(low * self.left, high * self.left), most)
        """The same until the horizon."""
        self.time_left = span(now, end)
        self.part_left = to_go / length

        self.early = self._early(
            goal, np.where(low > leeway.clip(min=NONE), low * ahead, -inf), now
        )
        """The part of its line that one should soon have, if it must run ahead."""

    def _early(self, goal: Floats, parts_of_left: Floats, now: float) -> dict[str, float]:
        baseline = self._on_the_line(np.zeros(len(self.bookings)))
        whole = np.subtract(goal, baseline, out=np.ones_like(goal), where=goal < inf)
        undone = (self.left / whole.clip(min=1)).min(0)
        parts = zip(self.bookings, (1 - undone * (1 - parts_of_left)).tolist(), strict=True)
        return {each.id: part for each, part in parts if part > progress(each, now)}

    def _on_the_line(self, parts: Floats) -> Floats:
        return np.array(list(map(on_the_line, self.bookings, parts.tolist()))).T


def _bounds(
    supply: Supply | None, horizon: float, trusted: bool, leeway: float, sure: float
) -> tuple[float, float]:
    """The least and most that it should get in an average second, as parts of what is left.

    The least leaves no more for later than later can deliver. The most leaves rivals their due.
    To pass its `leeway`, it must need more than the `sure` part of later traffic; 0 forbids that.
    """
    if supply is None or supply.total <= 0 or not (trusted or supply.varies):
        return NONE, inf

    def in_step(relied_on: float) -> float:
        return supply.rate / (relied_on * supply.total)

    def needed(relied_on: float) -> float:
        later = relied_on * max(supply.total - supply.rate * horizon, 0)
        return min((1 - later / supply.left) / horizon, in_step(relied_on))

    relied_on = RELIED_ON if supply.varies else CAUTION
    least = max(min(needed(relied_on), leeway), needed(max(sure, relied_on)) if sure else 0)
    most = max(supply.most / supply.left, in_step(relied_on)) if supply.varies else inf
    return max(least, NONE), max(most, NONE)

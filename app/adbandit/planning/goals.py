"""What each paced campaign needs of the traffic now, to stay on its line and end on its goal."""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.pacing import flight, on_the_line
from adbandit.inference.tally import Floats
from adbandit.planning.forecast import Forecast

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


class Goals:
    """Arrays have an entry for each campaign. Those of `wanted` have one for each of two limits."""

    def __init__(
        self,
        bookings: Sequence[Booking],
        deliveries: Mapping[str, Delivery],
        forecast: Forecast,
        now: float,
    ) -> None:
        self.bookings = bookings
        start, length = np.array([flight(each) for each in bookings]).T
        end = start + length
        had = [deliveries.get(each.id) or Delivery() for each in bookings]
        self.clicks = np.array([each.clicks for each in had], dtype=float)
        self.had = np.array([(each.impressions, each.spend) for each in had], dtype=float).T

        until_full = np.maximum(end - LAST_LEAD * length - now, (end - now) / 3)
        self.horizon = np.minimum(HORIZON * length, until_full)
        soon = now + self.horizon
        line = (soon - start) / length
        lead = np.interp(line, [0, RUN_UP, 1 - RUN_OUT, 1], [0, LEAD, LEAD, LAST_LEAD])
        by_traffic = forecast.span(start, soon) / forecast.span(start, end)
        path = by_traffic.clip(line - SWING, line + SWING) + lead

        due, goal = self._on_the_line(np.minimum(path, 1)), self._on_the_line(np.ones(len(path)))
        daily = [each.max_daily_impressions / 86_400 for each in bookings]
        most = np.array([daily, [inf] * len(daily)])
        self.left = goal - self.had
        self.needed = np.minimum(self.left / forecast.span(now, end), most)
        """Impressions, and spend, in an average second from now to the end."""
        catching_up = (due - self.had) / forecast.span(now, soon)
        self.wanted = np.minimum(np.maximum(catching_up, TRICKLE * self.needed), most)
        """The same until the horizon."""
        self.time_left = forecast.span(now, end)
        self.part_left = (end - now) / length

    def _on_the_line(self, parts: Floats) -> Floats:
        return np.array(list(map(on_the_line, self.bookings, parts.tolist()))).T

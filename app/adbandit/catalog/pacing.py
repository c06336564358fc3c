"""Even pacing: how much of its goal a campaign may have had by now."""

from math import ceil, floor, inf
from typing import NamedTuple

from adbandit.catalog.booking import Booking, Delivery

# Running a little ahead lets a flight fill although traffic falls away at its end.
LEAD = 0.02
# The allowance grows in steps, so that workers do not race for every single impression.
STEPS = 1000
LONGEST_STEP = 300.0


class Allowance(NamedTuple):
    """The lifetime impressions and spend at which a campaign is ahead of its pace."""

    impressions: float = inf
    spend: float = inf


def progress(booking: Booking, now: float) -> float:
    """The part of the flight that has passed. With no `starts`, it began when it was booked."""
    start, length = _flight(booking)
    return min(max((now - start) / length, 0.0), 1.0)


def next_step(booking: Booking, now: float) -> float:
    """When the allowance next grows."""
    start, length = _flight(booking)
    step = min(length / STEPS, LONGEST_STEP)
    return start + (floor((now - start) / step) + 1) * step


def allowance(booking: Booking, delivery: Delivery, now: float) -> Allowance:
    """What the campaign may reach before `next_step`, given its delivery as the step begins."""
    part = progress(booking, next_step(booking, now)) + LEAD if booking.paced else inf
    if part >= 1:
        return Allowance()
    impressions, spend = _part_of(booking.max_impressions, part), _part_of(booking.budget, part)
    if booking.click_price and spend < inf:
        # Spend lags the impressions that cause it. Serving until it caught up would overshoot,
        # so a step gets only the impressions that are expected to close the gap.
        clicks_wanted = ceil(max(spend - delivery.spend, 0) / booking.click_price)
        impressions_per_click = (delivery.impressions + 1) / (delivery.clicks + 1)
        wanted = ceil(clicks_wanted * impressions_per_click)
        impressions = min(impressions, delivery.impressions + wanted)
    return Allowance(impressions, spend)


def _flight(booking: Booking) -> tuple[float, float]:
    start = booking.booked_at if booking.starts == -inf else booking.starts
    return start, max(booking.ends - start, 1.0)


def _part_of(goal: float, part: float) -> float:
    return inf if goal == inf else ceil(goal * part)

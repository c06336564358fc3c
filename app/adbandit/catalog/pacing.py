"""Even pacing: how much of its goal a campaign should, and may, have had by now.

A campaign's *line* is its delivery, growing evenly from its baseline to its goal.
"""

from dataclasses import replace
from math import ceil, floor, inf
from typing import NamedTuple

from adbandit.catalog.booking import Baseline, Booking, Delivery
from adbandit.catalog.week import DAY, Week

MOST_AHEAD = 0.038
"""A campaign may get this far ahead of its line. Late clicks then leave it within 5%."""
# The allowance grows in steps, so that workers do not race for every single impression.
STEPS = 1000
LONGEST_STEP = 300.0


class Allowance(NamedTuple):
    """These are lifetime impressions and spend, such as those that put it ahead of its pace."""

    impressions: float = inf
    spend: float = inf


def line_span(booking: Booking) -> tuple[float, float]:
    """Give the start and length of the line, which an edit of the schedule begins anew."""
    start = max(booking.starts, booking.baseline.at)
    return start, max(booking.ends - start, 1.0)


def progress(booking: Booking, now: float) -> float:
    """Give the part of the line that has passed. It stands still outside the targeted hours."""
    start, length = line_span(booking)
    passed = booking.open_seconds(start, min(max(now, start), start + length))
    whole = booking.open_seconds(start, start + length)
    return min(passed / whole, 1.0) if whole > 0 else 1.0


def flight_gone(booking: Booking, now: float) -> float:
    """Give the part of the flight that has passed. Unlike the line, no edit begins it anew."""
    return progress(replace(booking, baseline=Baseline(booking.booked_at)), now)


def on_the_line(booking: Booking, part: float) -> Allowance:
    """Say what the campaign has had once this part of the line is delivered."""
    _, impressions, spend = booking.baseline
    return Allowance(
        _between(impressions, booking.max_impressions, part), _between(spend, booking.budget, part)
    )


def part_delivered(booking: Booking, delivery: Delivery) -> float:
    """Give the part of the line that the campaign has had, by the limit that it is nearer to."""
    _, impressions, spend = booking.baseline
    return max(
        (delivery.impressions - impressions) / max(booking.max_impressions - impressions, 1),
        (delivery.spend - spend) / max(booking.budget - spend, 1),
    )


def is_behind(booking: Booking, delivery: Delivery, now: float) -> bool:
    due = on_the_line(booking, progress(booking, next_step(booking, now)))
    return delivery.impressions < due.impressions and delivery.spend < due.spend


def next_step(booking: Booking, now: float) -> float:
    """Say when the allowance next grows."""
    start, length = line_span(booking)
    step = min(length / STEPS, LONGEST_STEP)
    return start + (floor((now - start) / step) + 1) * step


def daily_rate(booking: Booking, rhythm: Week) -> float:
    """Spread its daily cap over the average seconds of its hours. `rhythm` has only those."""
    days = len(booking.targeting.weekdays or range(7))
    return booking.max_daily_impressions / (sum(rhythm.weights) / 24 / days * DAY)


def allowance(
    booking: Booking, delivery: Delivery, now: float, early: float, spend_rate: float | None
) -> Allowance:
    """Return what a paced campaign may reach before `next_step`, from its delivery so far.

    The plan gives the other two. `early` is the part of the line that it wants delivered, where
    later traffic is scarce, and `spend_rate` is what it expects an impression to be charged.
    """
    due = max(progress(booking, next_step(booking, now)), early)
    part = due + MOST_AHEAD
    if part >= 1:
        return Allowance()
    impressions, spend = (
        limit if limit == inf else ceil(limit) for limit in on_the_line(booking, part)
    )
    price = booking.click_price or booking.view_price
    if price and spend < inf:
        # Spend lags the impressions that cause it. Serving until it caught up would overshoot,
        # so a step gets only the impressions that are expected to close the gap.
        wanted = ceil(max(spend - delivery.spend, 0) / (spend_rate or price))
        impressions = min(impressions, delivery.impressions + wanted)
    return Allowance(impressions, spend)


def _between(had: int, goal: float, part: float) -> float:
    return inf if goal == inf else had + (goal - had) * part

"""Even pacing: how much of its goal a campaign should, and may, have had by now."""

from dataclasses import replace
from math import ceil, floor, inf
from typing import NamedTuple

from adbandit.catalog.booking import Baseline, Booking, Delivery
from adbandit.catalog.week import DAY, Week

# How far ahead of its line a campaign may get. The plan aims 2% ahead, and needs some play.
MOST_AHEAD = 0.038
# The allowance grows in steps, so that workers do not race for every single impression.
STEPS = 1000
LONGEST_STEP = 300.0


class Allowance(NamedTuple):
    """Lifetime impressions and spend, such as those at which a campaign is ahead of its pace."""

    impressions: float = inf
    spend: float = inf


def flight(booking: Booking) -> tuple[float, float]:
    """The start and length of the line: from the flight's start or its last edit, to its end."""
    start = max(booking.starts, booking.baseline.at)
    return start, max(booking.ends - start, 1.0)


def progress(booking: Booking, now: float) -> float:
    """The part of the line that has passed. It stands still in hours when it may not run."""
    start, length = flight(booking)
    passed = booking.open_seconds(start, min(max(now, start), start + length))
    whole = booking.open_seconds(start, start + length)
    return min(passed / whole, 1.0) if whole > 0 else 1.0


def flight_gone(booking: Booking, now: float) -> float:
    """The part of the whole flight that has passed. Unlike the line, no edit begins it anew."""
    return progress(replace(booking, baseline=Baseline(booking.booked_at)), now)


def on_the_line(booking: Booking, part: float) -> Allowance:
    """What the campaign has had once this part of the line is delivered."""
    _, impressions, spend = booking.baseline
    return Allowance(
        _between(impressions, booking.max_impressions, part), _between(spend, booking.budget, part)
    )


def is_behind(booking: Booking, delivery: Delivery, now: float) -> bool:
    due = on_the_line(booking, progress(booking, next_step(booking, now)))
    return delivery.impressions < due.impressions and delivery.spend < due.spend


def next_step(booking: Booking, now: float) -> float:
    """When the allowance next grows."""
    start, length = flight(booking)
    step = min(length / STEPS, LONGEST_STEP)
    return start + (floor((now - start) / step) + 1) * step


def daily_rate(booking: Booking, rhythm: Week) -> float:
    """Its daily cap, spread over the average seconds of its hours. `rhythm` has only those."""
    days = len(booking.targeting.weekdays or range(7))
    return booking.max_daily_impressions / (sum(rhythm.weights) / 24 / days * DAY)


def allowance(booking: Booking, delivery: Delivery, now: float, early: float = 0) -> Allowance:
    """What the campaign may reach before `next_step`, given its delivery as the step begins.

    `early` is the part of the line that the plan wants delivered, where later traffic is scarce.
    """
    due = max(progress(booking, next_step(booking, now)), early) if booking.paced else inf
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
        charges = delivery.clicks if booking.click_price else delivery.views
        charges_wanted = ceil(max(spend - delivery.spend, 0) / price)
        wanted = ceil(charges_wanted * (delivery.impressions + 1) / (charges + 1))
        impressions = min(impressions, delivery.impressions + wanted)
    return Allowance(impressions, spend)


def _between(had: int, goal: float, part: float) -> float:
    return inf if goal == inf else had + (goal - had) * part

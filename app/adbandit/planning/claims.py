"""What each campaign has still to get of the traffic to come, in impressions."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

import numpy as np

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.eligibility import Progress, State
from adbandit.catalog.pacing import Allowance
from adbandit.catalog.week import DAY
from adbandit.planning.audience import Traffic
from adbandit.planning.counts import FIRST_VIEW_RATE

# A guess at the click rate of a site that has had none, and the clicks that a guess counts for.
FIRST_CLICK_RATE, FIRST_CLICKS = 0.005, 3
WAITING = None, State.NOT_STARTED, State.CAPPED_TODAY, State.OFF_SCHEDULE


@dataclass
class Claim:
    """What a campaign still wants, and when."""

    booking: Booking
    starts: float
    ends: float
    left: float
    """The impressions that reach its goal or cap."""
    rate: float = 0
    """The requests that it is eligible for, in an average second."""
    most: float = 0
    """Those of them that `max_per_page` lets it have."""
    takes: float = 0
    """For one that is not placed by the plan: its part of each of those requests."""

    @property
    def priority(self) -> float:
        """A share comes before any priority."""
        campaign = self.booking.campaign
        return campaign.priority if campaign.share is None else inf

    @property
    def is_promised(self) -> bool:
        return self.booking.paced or self.booking.campaign.share is not None


def claims_on(
    traffic: Traffic, deliveries: Mapping[str, Delivery], now: float, draft: Booking | None
) -> list[Claim]:
    """Of the draft, of sponsors and paced campaigns, and of any that outrank one of those."""
    had = deliveries.values()
    click_rate = (sum(each.clicks for each in had) + FIRST_CLICKS) / (
        sum(each.impressions for each in had) + FIRST_CLICKS / FIRST_CLICK_RATE
    )
    claims = []
    for booking in {each.id: each for ads, _ in traffic.slots for each in ads.bookings}.values():
        delivery = deliveries.get(booking.id) or Delivery()
        if booking is draft or Progress(booking, delivery, Allowance(), now).obstacle in WAITING:
            left = _impressions_left(booking, delivery, click_rate)
            claims.append(Claim(booking, max(booking.starts, now), booking.ends, left))
    served = [each for each in claims if each.booking.placed or each.booking is draft]
    lowest = min((each.priority for each in served), default=inf)
    return [c for c in claims if c.is_promised or c.booking is draft or c.priority > lowest]


def _impressions_left(booking: Booking, had: Delivery, site_click_rate: float) -> float:
    clicks = (had.clicks + FIRST_CLICKS) / (had.impressions + FIRST_CLICKS / site_click_rate)
    views = (had.views + 1) / (had.impressions + 1 / FIRST_VIEW_RATE)
    price = booking.impression_price + clicks * booking.click_price + views * booking.view_price
    if booking.conversion_price:
        price = (had.spend + booking.conversion_price) / (had.impressions + 1 / site_click_rate)
    bought = (booking.budget - had.spend) / price if price else inf
    clicked = (booking.max_clicks - had.clicks) / clicks
    return min(booking.max_impressions - had.impressions, bought, clicked)


def daily_most(claim: Claim) -> float:
    weekdays = claim.booking.targeting.weekdays
    days = max(claim.ends - claim.starts, 0) / DAY * (len(weekdays) / 7 if weekdays else 1)
    return claim.booking.max_daily_impressions * float(np.ceil(max(days, 1)))

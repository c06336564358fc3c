"""Click floors: a deal that is sold by the impression gets at least rotation's click rate.

Let u be the parts of a deal's impressions that even rotation would put in each place, and w those
that it has had there. Its click rate is above rotation's by the sum of (w - u) x rate, and as the
rates are only estimates,

    error = sqrt(the sum of (w - u)^2 x the variance of the rate)

The floor keeps a margin of some such errors. So a deal that is placed much like rotation needs next
to none, and one that is crowded into a few little-known places needs more.
"""

import numpy as np

from adbandit.inference.tally import Floats, sum_by
from adbandit.planning.allocation import Allocation
from adbandit.planning.demand import HORIZON
from adbandit.planning.values import Offers

# Tuned with `python -m benchmarks.sites`, on other seeds than it reports.
MARGIN, TOLERATED = 2.1, 0.03
"""A floor is this many errors above rotation's click rate, less this part of that rate."""
MOST_OWED = 0.2
"""Making up for past clicks moves a floor by at most this part."""


def lifts(allocation: Allocation, offers: Offers, rotated: Floats) -> Floats:
    """Say by what part each offer's click rate is above its deal's floor.

        margin = MARGIN x error - TOLERATED x rotation's rate, or 0 if that is less
        target = rotation's rate + margin
        floor  = target + (the clicks that it lacks so far) / (its impressions to come)

    An offer's rate is lowered by what serving it would add to the margin. `rotated` has the
    impressions that even rotation would give each offer now.
    """
    deal, variance = offers.campaign, offers.own.click_variance

    def by_deal(values: Floats) -> Floats:
        return sum_by(deal, values, len(allocation.demands)) + 1e-300

    had = [allocation.site.delivery(each.booking) for each in allocation.demands]
    impressions, clicks = np.array([(each.impressions, each.clicks) for each in had]).T
    to_come = allocation.to_come + 1

    even = rotated / by_deal(rotated)[deal]
    # The first few impressions say little of where the rest will go.
    served = offers.served + even * HORIZON * (impressions + to_come)[deal]
    served /= by_deal(served)[deal]
    rotation = by_deal(even * offers.even_clicks)
    error = np.sqrt(by_deal((served - even) ** 2 * variance)) + 1e-3 * rotation
    margin = np.maximum(MARGIN * error - TOLERATED * rotation, 0)
    slope = (served - even) * variance * (margin / error**2)[deal]
    rates = offers.own.clicks - (slope - by_deal(served * slope)[deal])

    target, most = rotation + margin, MOST_OWED * rotation
    floors = target + ((target * impressions - clicks) / to_come).clip(-most, most)
    above: Floats = offers.has_floor * (rates / floors[deal] - 1)
    return above

"""What the planner knows of each slot's counts."""

from math import inf

import numpy as np

from adbandit.catalog.days import HOUR
from adbandit.catalog.lineup import SlotAds
from adbandit.inference.delay import DELAY_BUCKETS
from adbandit.inference.funnel import FIRST_LAGS
from adbandit.inference.learner import Record
from adbandit.inference.orders import Orders
from adbandit.inference.review import MEMORY_HOURS, Entries, Review, review_segments
from adbandit.inference.tally import Floats, Tally

# A review is renewed once a minute, and sooner while the counts are young.
OLDEST_REVIEW, YOUNGEST_REVIEW, REVIEW_GROWTH = 60.0, 1.0, 1.25
# Any hour of four weeks may still get a conversion, so that review reads them all, and less often.
OLDEST_REVIEW_OF_CONVERSIONS = 600.0
# A guess at a new slot's view rate, and the impressions that it counts for.
FIRST_VIEW_RATE, FIRST_IMPRESSIONS = 0.7, 10


class EventCounts:
    """Impressions and one kind of event, which the tallies hold as clicks.

    Arrays are (segments, ads). The first segment is for requests without one.
    """

    oldest_review = OLDEST_REVIEW

    def __init__(self, ads: SlotAds) -> None:
        self.ads = ads
        self.shape = len(ads.segments), len(ads.names)
        self.total = Tally.zeros(self.shape)
        self.delays: Floats = np.zeros(DELAY_BUCKETS)
        self.rates: Floats = np.ones(self.shape)
        self.forget_hours()

    def forget_hours(self) -> None:
        self.review: Review | None = None
        self.hourly = Entries.none()

    def add_hours(self, entries: Entries, replacing_from: float = inf) -> None:
        """`entries` have hours since 1970."""
        self.hourly = Entries.joined([self.hourly.only(self.hourly.hour < replacing_from), entries])

    def review_is_due(self, now: float) -> bool:
        impressions = self.total.impressions.sum()
        if self.review is None:
            return bool(impressions)
        age, grown = (
            abs(now - self.review.at),
            impressions / (self.review.total.impressions.sum() + 1),
        )
        return age >= self.oldest_review or (age >= YOUNGEST_REVIEW and grown > REVIEW_GROWTH)

    def renew_review(self, now: float) -> None:
        present = int(now // HOUR)
        hour = self.hourly.hour
        self.hourly = self.hourly.only((present - MEMORY_HOURS < hour) & (hour <= present))
        first = int(self.hourly.hour.min(initial=present))
        entries = self.hourly._replace(hour=self.hourly.hour - first)
        hours = present - first + 1
        self.review = review_segments(self.total, entries, hours, self.rates, now, self.delays)


class ConversionCounts(EventCounts):
    oldest_review = OLDEST_REVIEW_OF_CONVERSIONS

    def __init__(self, ads: SlotAds) -> None:
        super().__init__(ads)
        self.orders = Orders.zeros(len(ads.names))

    @property
    def record(self) -> Record:
        return Record(self.total, Tally.zeros(self.shape), self.delays + FIRST_LAGS)

    def review_is_due(self, now: float) -> bool:
        """The first conversions tell how long the rest will take."""
        return super().review_is_due(now) or (
            self.review is not None
            and abs(now - self.review.at) >= YOUNGEST_REVIEW
            and bool(self.total.clicks.sum() > REVIEW_GROWTH * self.review.total.clicks.sum())
        )

    def awaited(self, now: float) -> Floats:
        """The impressions whose conversions are still to come."""
        if self.review is None:
            return np.zeros(self.shape)
        review = self.review
        fresh = (self.total.impressions - review.total.impressions) * review.rhythm
        return np.maximum(review.awaited + fresh - review.growth(self.total, now).impressions, 0)


class SlotCounts(EventCounts):
    """A slot's clicks, and all else that is counted of it."""

    def __init__(self, ads: SlotAds) -> None:
        super().__init__(ads)
        self.views = self.viewable = 0.0
        """The slot's views and impressions, over all the ads that it ever had."""
        self.preferences: Floats = np.zeros(self.shape)
        self.learned_from: Tally | None = None
        """The totals behind the preferences."""
        self.unread = True
        self.conversions = ConversionCounts(ads) if ads.learns_conversions else None

    @property
    def view_rate(self) -> float:
        return (self.views + FIRST_VIEW_RATE * FIRST_IMPRESSIONS) / (
            self.viewable + FIRST_IMPRESSIONS
        )

    @property
    def record(self) -> Record:
        return Record(self.total, imported(self.ads), self.delays)


def imported(ads: SlotAds) -> Tally:
    """The slot's imported history, which has no segment."""
    counts = Tally.zeros((len(ads.segments), len(ads.names)))
    if ads.history:
        columns = {name: column for column, name in enumerate(ads.names)}
        for row in ads.history:
            if (column := columns.get(f"{row.campaign_id}:{row.ad_id}")) is not None:
                counts.impressions[0, column], counts.clicks[0, column] = (
                    row.impressions,
                    row.clicks,
                )
    return counts


def with_whole_slot_first(counts: Tally) -> Tally:
    """For a request without a segment, the classic policies go by the counts of the whole slot."""
    whole = counts.summed()
    return Tally(
        np.vstack([whole.impressions, counts.impressions[1:]]),
        np.vstack([whole.clicks, counts.clicks[1:]]),
    )

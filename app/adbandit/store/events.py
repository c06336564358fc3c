"""What is counted. The commit, the metrics, the reports and the backup all go by this table."""

from typing import NamedTuple

from adbandit.store.keys import Metric


class EventKind(NamedTuple):
    name: str
    metric: Metric
    bit: int | None = None
    """Which of an impression's marks says that it has had this event."""
    price: str | None = None
    """The field of `Revision` that it is charged at."""
    hourly: bool = False
    """Whether it is also counted by the hour, for learning and for reports."""
    timed: bool = False
    """Whether its delay after the impression is counted."""

    @property
    def plural(self) -> str:
        return f"{self.name}s"


IMPRESSION = EventKind("impression", Metric.IMPRESSIONS, hourly=True)
VIEW = EventKind("view", Metric.VIEWS, bit=0, price="view_price", hourly=True)
CLICK = EventKind("click", Metric.CLICKS, bit=1, price="click_price", hourly=True, timed=True)

EVENT_KINDS = {kind.name: kind for kind in (IMPRESSION, VIEW, CLICK)}
# What may follow an impression. A stream records its own number of marks, so this can grow.
FEEDBACK_KINDS = {name: kind for name, kind in EVENT_KINDS.items() if kind.bit is not None}

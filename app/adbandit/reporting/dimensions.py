"""What a report can be grouped by. The API, the CSV and the command all go by this table."""

from collections.abc import Callable
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # The command line reads the table at every start.
    from adbandit.catalog.catalog import Catalog
    from adbandit.store.batch import Place


class Dimension(NamedTuple):
    column: str
    value: Callable[[str, "Place"], str]
    """Of the counts of a day and a place. An empty one is shown as null."""
    within: str | None = None
    """The dimension without which its values mean nothing."""
    label: str | None = None
    """A further column, with the value's name."""
    names: Callable[["Catalog", str], dict[str, str]] = lambda *_: {}
    """The name of each value, given that of `within`."""
    last_day: Callable[[str], date] | None = None
    """When a value ends, if it is a period."""


def _campaign_names(catalog: "Catalog", _: str) -> dict[str, str]:
    bookings = catalog.bookings.values()
    return {each.id: each.campaign.name for each in bookings if each.campaign.name is not None}


# In the order of a report's columns.
DIMENSIONS = {
    "day": Dimension("day", lambda day, _: day, last_day=date.fromisoformat),
    "campaign": Dimension(
        "campaign_id", lambda _, at: at.campaign_id, label="campaign_name", names=_campaign_names
    ),
    "ad": Dimension(
        "ad_id",
        lambda _, at: at.ad_id,
        within="campaign",
        label="ad_title",
        names=lambda catalog, campaign_id: catalog.ad_titles(campaign_id),
    ),
    "slot": Dimension("slot", lambda _, at: at.slot_id),
    "segment": Dimension("segment", lambda _, at: at.segment),
}

"""The name of every key. Ids hold no colon or brace, so a name can be read only one way."""

from enum import StrEnum

# What an older or newer build must understand to read these keys; docs/storage.md describes it.
FORMAT = 1


class Metric(StrEnum):
    """The last part of a counter's field name."""

    IMPRESSIONS = "i"
    VIEWS = "v"
    CLICKS = "c"
    SPEND = "s"
    EVEN = "e"  # Thousandths of the impressions that even rotation would have given the ad.


class Keys:
    """One site's keys. They share a hash tag, so one script can change them on Redis Cluster."""

    def __init__(self, namespace: str) -> None:
        self.prefix = f"adbandit:{{{namespace}}}:"
        self.site = self.prefix + "site"
        self.catalog = self.prefix + "catalog"
        self.changes = self.prefix + "changes"
        self.days = self.prefix + "days"
        self.uncounted = self.prefix + "uncounted"

    def stream(self, stream_id: str) -> str:
        return f"{self.prefix}stream:{stream_id}"

    def delivery(self, campaign_id: str) -> str:
        return f"{self.prefix}delivery:{campaign_id}"

    def day(self, day: str) -> str:
        return f"{self.prefix}day:{day}"

    def totals(self, slot_id: str, segment: str = "") -> str:
        return f"{self.prefix}totals:{slot_id}:{segment}"

    def hour(self, slot_id: str, segment: str, hour: int) -> str:
        return f"{self.prefix}hour:{slot_id}:{segment}:{hour}"

    def preferences(self, slot_id: str, segment: str) -> str:
        return f"{self.prefix}preferences:{slot_id}:{segment}"


def ad_name(campaign_id: str, ad_id: str) -> str:
    """How fields name an ad."""
    return f"{campaign_id}:{ad_id}"


def delay_field(bucket: int) -> str:
    return f"delay:{bucket}"

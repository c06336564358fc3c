"""What a backup holds, added up record by record."""

from dataclasses import dataclass, field

from adbandit.catalog.keyring import Keyring
from adbandit.store.backup.records import Hash, Record
from adbandit.store.documents import KEYRING
from adbandit.store.keys import Metric


@dataclass
class Contents:
    campaign_ids: set[str] = field(default_factory=set)
    impressions: int = 0
    clicks: int = 0
    keyring: Keyring = field(default_factory=Keyring)

    def add(self, record: Record) -> None:
        if not isinstance(record, Hash):
            return
        if record.key == "catalog":
            self.campaign_ids.update(name for name in record.fields if name.startswith("campaign:"))
            if KEYRING in record.fields:
                self.keyring = Keyring.model_validate_json(record.fields[KEYRING])
        elif record.key.startswith("day:"):
            self.impressions += _total(record, Metric.IMPRESSIONS)
            self.clicks += _total(record, Metric.CLICKS)

    def __str__(self) -> str:
        counts = {
            "campaign": len(self.campaign_ids),
            "impression": self.impressions,
            "click": self.clicks,
        }
        return ", ".join(f"{n:,} {noun}{'' if n == 1 else 's'}" for noun, n in counts.items())


def _total(day: Hash, metric: Metric) -> int:
    return sum(int(count) for name, count in day.fields.items() if name[-1] == metric)

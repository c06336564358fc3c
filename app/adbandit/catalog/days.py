"""The site's local days. Times are seconds since the epoch."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

HOUR = 3600


def local_day(now: float, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(now, zone).date()


def start_of(moment: date | datetime, zone: ZoneInfo) -> float:
    """When a day begins. An instant is its own start."""
    if isinstance(moment, datetime):
        return moment.timestamp()
    return datetime.combine(moment, time.min, zone).timestamp()


def end_of(moment: date | datetime, zone: ZoneInfo) -> float:
    """When the next day begins, be that 23, 24 or 25 hours on. An instant is its own end."""
    if isinstance(moment, datetime):
        return moment.timestamp()
    return start_of(moment + timedelta(days=1), zone)


class Calendar:
    """Names the local day of a time, quickly when it is the day last asked about."""

    def __init__(self, zone: ZoneInfo) -> None:
        self.zone = zone
        self._start = self._end = 0.0
        self._name = ""

    def day(self, now: float) -> str:
        if not self._start <= now < self._end:
            day = local_day(now, self.zone)
            self._start, self._end = start_of(day, self.zone), end_of(day, self.zone)
            self._name = day.isoformat()
        return self._name


def utc_offset(now: float, zone: ZoneInfo) -> int:
    """Say by how many whole hours the local day begins before that of UTC."""
    return round(
        (datetime.fromtimestamp(now, zone).utcoffset() or timedelta()) / timedelta(hours=1)
    )

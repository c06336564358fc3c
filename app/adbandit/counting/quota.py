"""How much one outside address may do. This is held in a worker's memory, and nowhere else."""

import logging
from collections import OrderedDict
from math import ceil, inf

logger = logging.getLogger(__name__)

MAX_ADDRESSES = 50_000
WARNING_INTERVAL = 600


class OverQuota(Exception):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Quota:
    """An address's window opens with its first request. When full, the oldest window is dropped."""

    def __init__(self, setting: str, limit: int, seconds: int) -> None:
        self._limit = limit
        self._seconds = seconds
        self._problem = (
            f"one address went past {setting} ({limit}); if it is your proxy, CDN or server, "
            "add it to ADBANDIT_TRUSTED_NETWORKS"
        )
        self._windows: OrderedDict[int, tuple[float, int]] = OrderedDict()
        self._warned_at = -inf

    def take(self, address: int, count: int, now: float) -> None:
        windows = self._windows
        while windows and next(iter(windows.values()))[0] <= now:
            windows.popitem(last=False)
        closes, used = windows.get(address) or (now + self._seconds, 0)
        if used + count > self._limit:
            if now - self._warned_at >= WARNING_INTERVAL:
                self._warned_at = now
                logger.warning("Refusing requests: %s", self._problem)
            raise OverQuota(self._problem, ceil(closes - now))
        windows[address] = closes, used + count
        if len(windows) > MAX_ADDRESSES:
            windows.popitem(last=False)

    def give_back(self, address: int) -> None:
        if window := self._windows.get(address):
            self._windows[address] = window[0], window[1] - 1

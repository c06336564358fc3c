"""The bounds on a worker's connections: how many there are, and how long each waits for its client.

Waits are counted in ticks of the event loop's timer, and no clock is read. So two clocks cannot
disagree, and the time for which a worker was stalled is not held against its clients.
"""

import asyncio
import resource
from collections import OrderedDict
from contextlib import suppress
from typing import Protocol

MAX_CONNECTIONS = 10_000
SHARE_OF_FILES = 0.75
"""The rest of the process's files are for Redis, and for connections that are not yet admitted."""
STALL_SECONDS = 30
"""A client in the middle of a request or an answer must make progress this often."""


class Connection(Protocol):
    def check_progress(self) -> None:
        """Report any progress that has no event of its own to `Connections.restart_wait`."""

    def waits_for_client(self) -> bool:
        """Return whether the next step is the client's, and not the application's."""

    def is_idle(self) -> bool:
        """Return whether the connection is between requests, with nothing left to send."""

    def abort(self) -> None:
        """Close the connection at once, whatever is unsent."""


class Connections:
    """A worker's open connections, in the order of their last progress."""

    def __init__(self, idle_seconds: int) -> None:
        self._idle_seconds = idle_seconds
        self._seconds_waited: OrderedDict[Connection, int] = OrderedDict()
        self._limit = min(MAX_CONNECTIONS, int(_allow_open_files() * SHARE_OF_FILES))

    def __len__(self) -> int:
        return len(self._seconds_waited)

    def admit(self, connection: Connection) -> bool:
        """At the limit, the connection that has waited longest for its client makes room."""
        if len(self) >= self._limit:
            oldest = next((each for each in self._seconds_waited if each.waits_for_client()), None)
            if oldest is None:
                return False
            self._drop(oldest)
        self._seconds_waited[connection] = 0
        return True

    def remove(self, connection: Connection) -> None:
        self._seconds_waited.pop(connection, None)

    def restart_wait(self, connection: Connection) -> None:
        if connection in self._seconds_waited:
            self._seconds_waited[connection] = 0
            self._seconds_waited.move_to_end(connection)

    def tick_every_second(self) -> None:
        asyncio.get_running_loop().call_later(1, self.tick_every_second)
        self.tick()

    def tick(self) -> None:
        """Count one second, and drop the connections whose clients have had their time."""
        waited = self._seconds_waited
        for each in list(waited):
            each.check_progress()
            waited[each] = seconds = waited[each] + 1 if each.waits_for_client() else 0
            if seconds > (self._idle_seconds if each.is_idle() else STALL_SECONDS):
                self._drop(each)

    def _drop(self, connection: Connection) -> None:
        self.remove(connection)
        connection.abort()


def _allow_open_files() -> int:
    """Raise the process's limit on open files towards what it needs, and return how many it has."""
    wanted = round(MAX_CONNECTIONS / SHARE_OF_FILES) + 1
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard), hard))
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return wanted if soft < 0 else soft

"""One worker: uvicorn on the supervisor's socket, for as long as its lifeline is open."""

import gc
import os
import resource
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

import anyio.lowlevel
import uvicorn

from adbandit.runtime.connections import IDLE_SECONDS, MAX_CONNECTIONS, BoundedConnection
from adbandit.runtime.logs import configure_logging
from adbandit.runtime.supervisor import DRAIN_SECONDS, EXIT_SECONDS

GC_THRESHOLD = 20_000


class Worker(uvicorn.Server):
    def __init__(self, lifeline: socket.socket) -> None:
        super().__init__(
            uvicorn.Config(
                "adbandit.api.application:create_app",
                factory=True,
                lifespan="on",
                loop="uvloop",
                http=BoundedConnection,
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=IDLE_SECONDS,
                timeout_graceful_shutdown=DRAIN_SECONDS,
            )
        )
        self._lifeline = lifeline
        threading.Thread(target=self._stop_with_supervisor, daemon=True).start()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Loads the part of anyio that the first report or file would stop every request to import.
        await anyio.lowlevel.checkpoint()
        await super().startup(sockets)
        # Full collections over everything imported would pause requests for tens of milliseconds.
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        with suppress(OSError):
            self._lifeline.send(b".")

    def _stop_with_supervisor(self) -> None:
        with suppress(OSError):
            self._lifeline.recv(1)
        self.should_exit = True
        time.sleep(EXIT_SECONDS)
        os._exit(1)


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard), hard))


def main() -> None:
    # A terminal signals the whole group, and the supervisor passes that on through the lifeline.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    configure_logging()
    _allow_open_files(MAX_CONNECTIONS + 1000)
    listener, lifeline = (socket.socket(fileno=int(number)) for number in sys.argv[1:])
    Worker(lifeline).run([listener])


if __name__ == "__main__":
    main()

"""One worker: HTTP on the supervisor's socket, for as long as its lifeline is open."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

import anyio
import anyio.lowlevel

from adbandit.processes import GC_THRESHOLDS
from adbandit.runtime.supervisor import DRAIN_SECONDS, EXIT_SECONDS, configure_logging

SWITCH_SECONDS = 0.0005
"""While a thread computes, the event loop waits this long after each system call; not 5 ms."""


def serve(listener: socket.socket, lifeline: socket.socket, limits_table: int) -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    from adbandit.api.application import create_app
    from adbandit.runtime.http_server import HttpServer
    from adbandit.settings import load_settings

    def report_started() -> None:
        # Full collections over everything imported would pause requests for tens of milliseconds.
        gc.freeze()
        with suppress(OSError):
            lifeline.send(b".")

    def stop_with_supervisor() -> None:
        with suppress(OSError):
            lifeline.recv(1)
        server.stop()
        time.sleep(EXIT_SECONDS)
        os._exit(1)

    # Loads the part of anyio that the first report or file would stop every request to import.
    anyio.run(anyio.lowlevel.checkpoint)
    settings = load_settings()
    app = create_app(settings)
    app.server.limits.share_table(limits_table)
    server = HttpServer(app, settings.idle_timeout, DRAIN_SECONDS, report_started)
    threading.Thread(target=stop_with_supervisor, daemon=True).start()
    server.run([listener])


def main() -> None:
    # A terminal signals the whole group, and the supervisor passes that on through the lifeline.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    configure_logging()
    sys.setswitchinterval(SWITCH_SECONDS)
    listener, lifeline, limits_table = map(int, sys.argv[1:])
    serve(socket.socket(fileno=listener), socket.socket(fileno=lifeline), limits_table)


if __name__ == "__main__":
    main()

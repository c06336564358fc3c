"""What it takes to start a throwaway service that shares nothing with the user's own."""

import os
import socket
import sys
from collections.abc import Mapping

# -P keeps an `app` package in the working directory from standing in for ours.
SERVE = (sys.executable, "-P", "-m", "adbandit.cli", "serve")


def durable_redis(program: str, directory: str) -> list[str]:
    """Like the private Redis, it writes each commit before it answers."""
    persistence = ["--appendonly", "yes", "--appendfsync", "no", "--save", ""]
    return [program, "--bind", "127.0.0.1", "--dir", directory, *persistence]


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """This process's environment, with these in place of its adbandit settings."""
    # Settings are read in any case, so `adbandit_redis_url` must not get through either.
    inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith("ADBANDIT_")}
    return {**inherited, **settings}


def free_port(port: int = 0) -> int:
    """Any free loopback port, or the one given; raises OSError if that is busy."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        return int(listener.getsockname()[1])

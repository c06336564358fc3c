"""Latency below full load, which wrk cannot measure: it sends as fast as answers come."""

import socket
from collections.abc import Sequence
from contextlib import ExitStack
from select import select
from time import perf_counter

from benchmarks.speed.rig import Process


def latencies(
    target: Process,
    requests: Sequence[bytes],
    count: int,
    rate: float | None = None,
    connections: int = 1,
) -> list[float]:
    """Seconds from when each request was due, so a stall counts for all that it holds up.

    With no `rate`, a request is due as soon as a connection is free.
    """
    with ExitStack() as stack:
        address = "127.0.0.1", target.port
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(connections)]
        due_at: dict[socket.socket, float] = {}
        taken: list[float] = []
        start, sent = perf_counter() + 0.05, 0
        while len(taken) < count:
            wait = None
            while idle and sent < count:
                now = perf_counter()
                due = start + (sent + 1) / rate if rate else now
                if due > now:
                    wait = due - now
                    break
                connection = idle.pop()
                connection.sendall(requests[sent % len(requests)])
                due_at[connection], sent = due, sent + 1
            for connection in select(list(due_at), [], [], wait)[0]:
                if _is_last_part(connection.recv(65536)):
                    taken.append(perf_counter() - due_at.pop(connection))
                    idle.append(connection)
        return taken


def _is_last_part(data: bytes) -> bool:
    """Each answer is one JSON object, which may be sent after its headers."""
    refused = data.startswith(b"HTTP/") and not data.startswith(b"HTTP/1.1 200")
    if not data or refused or b'"counted":false' in data:
        raise SystemExit(f"a request failed: {data!r}")
    return data.endswith(b"}")

"""Real Redis processes on loopback, for the benchmarks and the tests."""

import os
import random
import signal
import socket
import ssl
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from adbandit.runtime.binary import find_server

PORTS = range(20_000, 32_768)
"""Below those that the kernel picks, for outgoing connections or for port 0."""
CLAIMS_KEPT = 100

T = TypeVar("T")

_claims: deque[socket.socket] = deque()


def free_port() -> int:
    """A port that no other process gets from here, even while its server is stopped.

    The claim is a UDP socket on the same number, which the kernel gives to one process only.
    """
    while True:
        port, claim = random.SystemRandom().choice(PORTS), socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        if len(_claims) > CLAIMS_KEPT:
            _claims.popleft().close()
        return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], T], timeout: float = 30) -> T:
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(0.02)
    return value


class RedisServer:
    """An append-only server. `config` holds more lines for its configuration file."""

    def __init__(
        self,
        directory: Path,
        *config: str,
        password: str | None = None,
        certificate: Path | None = None,
    ) -> None:
        self.directory = Path(directory)
        self.port = free_port()
        self.password = password
        self.certificate = certificate
        self.directory.mkdir(parents=True, exist_ok=True)
        lines = ["bind 127.0.0.1", "logfile redis.log", *self._access(), *self._role(), *config]
        (self.directory / "redis.conf").write_text("\n".join(lines) + "\n")

    def _access(self) -> Iterator[str]:
        if self.password:
            yield f"requirepass {self.password}"
        if not self.certificate:
            yield f"port {self.port}"
            return
        yield from ("port 0", f"tls-port {self.port}", "tls-auth-clients no")
        yield from ("tls-replication yes", "tls-cluster yes")
        yield from (f"tls-{role}-file {self.certificate}" for role in ("cert", "key", "ca-cert"))

    def _role(self) -> Iterator[str]:
        yield from ("appendonly yes", "appendfsync no", 'save ""', "repl-diskless-sync-delay 0")
        if self.password:
            yield f"masterauth {self.password}"

    def _command(self) -> list[str]:
        return [str(find_server()), "./redis.conf"]

    @property
    def url(self) -> str:
        return url_of([self])

    def client(self) -> redis.Redis:
        """A blocking client, for looking at the server and changing it."""
        return redis.Redis(
            "127.0.0.1",
            self.port,
            password=self.password,
            decode_responses=True,
            protocol=2,
            socket_timeout=5,
            retry=Retry(NoBackoff(), 0),
            ssl=bool(self.certificate),
            ssl_ca_certs=str(self.certificate) if self.certificate else None,
            ssl_exclude_verify_flags=[ssl.VERIFY_X509_STRICT],
        )

    def call(self, *command: object) -> Any:
        with self.client() as client:
            return client.execute_command(*command)

    def _answers(self) -> bool:
        assert self.process.poll() is None, (self.directory / "redis.log").read_text()
        try:
            return bool(self.call("PING"))
        except redis.ConnectionError:
            return False

    def start(self) -> Self:
        self.process = subprocess.Popen(
            self._command(),
            cwd=self.directory,
            env=os.environ | {"LC_ALL": "C"},
            # It goes on ignoring SIGXFSZ, so a limit on file size acts as a full disk.
            restore_signals=False,
        )
        wait_until(self._answers, timeout=120)
        return self

    def stop(self) -> None:
        self.thaw()
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()


class SentinelServer(RedisServer):
    def _role(self) -> Iterator[str]:
        return iter(())

    def _command(self) -> list[str]:
        return [*super()._command(), "--sentinel"]


def url_of(
    servers: Sequence[RedisServer], layout: str = "", path: str = "", **options: object
) -> str:
    first = servers[0]
    if first.certificate:
        options["ssl_ca_certs"] = first.certificate
    scheme = ("rediss" if first.certificate else "redis") + layout
    login = f":{first.password}@" if first.password else ""
    hosts = ",".join(f"127.0.0.1:{server.port}" for server in servers)
    query = "&".join(f"{key}={value}" for key, value in options.items() if value)
    return f"{scheme}://{login}{hosts}{path}?{query}".removesuffix("?")

"""Real Redis processes for tests, on loopback."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from adbandit.runtime.binary import find_server

_ports_given = set()


def free_port():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def wait_until(condition, timeout=30):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(0.02)
    return value


class RedisServer:
    """An append-only server. `config` holds more lines for its configuration file."""

    def __init__(self, directory, *config, password=None, certificate=None):
        self.directory = Path(directory)
        self.port = free_port()
        self.password = password
        self.certificate = certificate
        self.process = None
        self.directory.mkdir(parents=True, exist_ok=True)
        lines = ["bind 127.0.0.1", "logfile redis.log", *self._access(), *self._role(), *config]
        (self.directory / "redis.conf").write_text("\n".join(lines) + "\n")

    def _access(self):
        if self.password:
            yield f"requirepass {self.password}"
        if not self.certificate:
            yield f"port {self.port}"
            return
        yield from ("port 0", f"tls-port {self.port}", "tls-auth-clients no")
        yield from ("tls-replication yes", "tls-cluster yes")
        yield from (f"tls-{role}-file {self.certificate}" for role in ("cert", "key", "ca-cert"))

    def _role(self):
        yield from ("appendonly yes", "appendfsync no", 'save ""', "repl-diskless-sync-delay 0")
        if self.password:
            yield f"masterauth {self.password}"

    def _command(self):
        return [find_server(), "./redis.conf"]

    @property
    def url(self):
        return url_of([self])

    def client(self):
        """A blocking client, for looking at the server and changing it."""
        tls = {"ssl": True, "ssl_ca_certs": str(self.certificate)} if self.certificate else {}
        return redis.Redis(
            "127.0.0.1",
            self.port,
            password=self.password,
            decode_responses=True,
            protocol=2,
            socket_timeout=5,
            retry=Retry(NoBackoff(), 0),
            **tls,
        )

    def call(self, *command):
        with self.client() as client:
            return client.execute_command(*command)

    def _answers(self):
        assert self.process.poll() is None, (self.directory / "redis.log").read_text()
        try:
            return self.call("PING")
        except redis.ConnectionError:
            return False

    def start(self):
        self.process = subprocess.Popen(self._command(), cwd=self.directory)
        wait_until(self._answers)
        return self

    def stop(self):
        self.thaw()
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def url_of(servers, layout="", path="", **options):
    first = servers[0]
    if first.certificate:
        options["ssl_ca_certs"] = first.certificate
    scheme = ("rediss" if first.certificate else "redis") + layout
    login = f":{first.password}@" if first.password else ""
    hosts = ",".join(f"127.0.0.1:{server.port}" for server in servers)
    query = "&".join(f"{key}={value}" for key, value in options.items() if value)
    return f"{scheme}://{login}{hosts}{path}?{query}".removesuffix("?")

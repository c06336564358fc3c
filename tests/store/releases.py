"""Data that a released build has made: saving it as a fixture, and loading it again."""

import gzip
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import redis

from tests.servers import RedisServer, free_port, wait_until
from tests.sites import KEY, Site

ANY_BYTES = "surrogateescape"


@contextmanager
def released_site(checkout, backup):
    """Yield its service, and a dict that gets all its Redis keys once the service has stopped."""
    command, port, made = checkout / ".venv/bin/adbandit", free_port(), {}
    with tempfile.TemporaryDirectory() as directory, RedisServer(Path(directory)) as server:
        env = {"ADBANDIT_REDIS_URL": server.url, "ADBANDIT_ADMIN_KEY": KEY}
        site = Site(f"http://127.0.0.1:{port}")
        with subprocess.Popen([command, "serve", "--port", str(port)], env=env) as service:
            try:
                wait_until(site.health)
                yield site, made
            finally:
                service.terminate()
        subprocess.run([command, "backup", backup], env=env, check=True)
        made["redis"] = dump(server.url)


def dump(url):
    keys = {}
    with redis.from_url(url) as client:
        for key in sorted(client.keys()):
            match kind := client.type(key).decode():
                case "hash":
                    fields = sorted(client.hgetall(key).items())
                    value = {k.decode(): v.decode(errors=ANY_BYTES) for k, v in fields}
                case "string":
                    value = client.get(key).hex()
                case "zset":
                    value = {k.decode(): v for k, v in client.zrange(key, 0, -1, withscores=True)}
                case _:
                    members = client.smembers(key) if kind == "set" else client.lrange(key, 0, -1)
                    value = [member.decode() for member in members]
            keys[key.decode()] = {"type": kind, "ttl": client.ttl(key), "value": value}
    return keys


def load(server, dumped, namespace):
    with server.client() as client:
        for name, held in dumped.items():
            key, value = name.replace("{default}", f"{{{namespace}}}"), held["value"]
            match held["type"]:
                case "hash":
                    client.hset(
                        key, mapping={k: v.encode(errors=ANY_BYTES) for k, v in value.items()}
                    )
                case "string":
                    client.set(key, bytes.fromhex(value))
                case "zset":
                    client.zadd(key, value)
                case kind:
                    (client.sadd if kind == "set" else client.rpush)(key, *value)
            if held["ttl"] > 0:
                client.expire(key, held["ttl"])
    return namespace


def unexpired(backup, folder):
    """Redis goes by the real time, so a copy of the file has its expiries in the year 3000."""
    lines, path = gzip.decompress(backup.read_bytes()), folder / backup.name
    path.write_bytes(gzip.compress(re.sub(rb'"expires":\d+', b'"expires":32503680000000', lines)))
    return path

"""Real Sentinel and Cluster set-ups for tests, on loopback and quick to fail over."""

import subprocess
from contextlib import ExitStack, suppress

import redis

from benchmarks.servers import RedisServer, SentinelServer, free_port, url_of, wait_until


def make_certificate(directory):
    """One file with a self-signed certificate for 127.0.0.1 and its key."""
    key, certificate = directory / "key.pem", directory / "certificate.pem"
    command = (
        "openssl req -x509 -nodes -days 2 -subj /CN=test -newkey rsa:2048 "
        "-addext subjectAltName=IP:127.0.0.1 -addext keyUsage=digitalSignature,keyCertSign"
    )
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    certificate.write_text(certificate.read_text() + key.read_text())
    return certificate


class Topology(ExitStack):
    """`primary` holds the data of every site, and `replica` follows it."""

    def __init__(self, directory, password=None, certificate=None):
        super().__init__()
        self.directory = directory
        self.access = {"password": password, "certificate": certificate}

    def __enter__(self):
        try:
            self._start()
            self.wait_for_replica()
        except BaseException:
            self.close()
            raise
        return self

    def _server(self, name, *config, kind=RedisServer):
        server = kind(self.directory / name, "hz 100", *config, **self.access)
        return self.enter_context(server)

    def wait_for_replica(self):
        """Until the replica has all that the primary has now."""
        written = self.primary.call("INFO")["master_repl_offset"]

        def caught_up():
            replica = self.replica.call("INFO")
            linked = replica.get("master_link_status") == "up"
            return linked and replica["slave_repl_offset"] >= written

        wait_until(caught_up)

    def wait_for_promotion(self):
        def promoted():
            # Sentinel cuts the replica's connections as it promotes it.
            with suppress(redis.ConnectionError):
                return self.replica.call("INFO")["role"] == "master"

        wait_until(promoted)


class SentinelSetup(Topology):
    """Two sentinels, of which the first watches the primary alone: elections take seconds."""

    def _start(self):
        self.primary = self._server("primary")
        self.replica = self._server("replica", f"replicaof 127.0.0.1 {self.primary.port}")
        self.wait_for_replica()
        password = self.access["password"]
        self.sentinel = self._server(
            "sentinel",
            f"sentinel monitor ads 127.0.0.1 {self.primary.port} 1",
            "sentinel down-after-milliseconds ads 1000",
            "sentinel failover-timeout ads 2000",
            *([f"sentinel auth-pass ads {password}"] if password else []),
            kind=SentinelServer,
        )
        self.idle_sentinel = self._server("idle-sentinel", kind=SentinelServer)
        wait_until(self._replica_is_known)
        self.url = url_of(
            [self.idle_sentinel, self.sentinel], "+sentinel", "/ads", sentinel_password=password
        )

    def _replica_is_known(self):
        replicas = self.sentinel.call("SENTINEL", "REPLICAS", "ads")
        return any("ok" in fields and "slave" in fields for fields in replicas)


class ClusterSetup(Topology):
    """Two shards and one replica. `other` has only slot 0 until `move_slot` gives it more."""

    def _start(self):
        names = ("primary", "replica", "other")
        buses = {name: free_port() for name in names}
        config = ("cluster-enabled yes", "cluster-require-full-coverage no")
        nodes = [self._server(name, *config, f"cluster-port {buses[name]}") for name in names]
        self.primary, self.replica, self.other = nodes
        self.primary.call("CLUSTER", "ADDSLOTSRANGE", 1, 16383)
        self.other.call("CLUSTER", "ADDSLOTS", 0)
        for epoch, (node, name) in enumerate(zip(nodes, names, strict=True), 1):
            node.call("CLUSTER", "SET-CONFIG-EPOCH", epoch)
            for earlier in nodes[: epoch - 1]:
                earlier.call("CLUSTER", "MEET", "127.0.0.1", node.port, buses[name])
        wait_until(lambda: all(len(node.call("CLUSTER", "SLOTS")) == 2 for node in nodes))
        self.replica.call("CLUSTER", "REPLICATE", self.primary.call("CLUSTER", "MYID"))
        wait_until(lambda: all("state:ok" in node.call("CLUSTER", "INFO") for node in nodes))
        self.url = url_of(nodes, "+cluster")

    def promote_replica(self):
        """As the vote of a cluster with three shards would."""
        self.replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
        self.wait_for_promotion()

    def move_slot(self, key):
        """Reshard the slot of `key` from `primary` to `other`."""
        slot = self.primary.call("CLUSTER", "KEYSLOT", key)
        source, target = (node.call("CLUSTER", "MYID") for node in (self.primary, self.other))
        self.other.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source)
        self.primary.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target)
        login = ["AUTH", self.other.password] if self.other.password else []
        while keys := self.primary.call("CLUSTER", "GETKEYSINSLOT", slot, 5):
            self.primary.call(
                "MIGRATE", "127.0.0.1", self.other.port, "", 0, 5000, *login, "KEYS", *keys
            )
        for node in (self.other, self.primary):
            node.call("CLUSTER", "SETSLOT", slot, "NODE", target)

"""Real Redis processes for tests. The benchmarks start theirs in the same way."""

from benchmarks.servers import RedisServer, free_port, is_listening, url_of, wait_until

__all__ = ["RedisServer", "free_port", "is_listening", "url_of", "wait_until"]

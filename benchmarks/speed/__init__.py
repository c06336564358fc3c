"""The speed benchmark: `python -m benchmarks.speed`. It needs Linux, wrk and redis-server."""

"""The speed benchmark: `python -m loadtest.speed`. It needs Linux, wrk and redis-server."""

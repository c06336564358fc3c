"""Everything kept in Redis, and the private Redis server."""

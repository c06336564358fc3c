"""The calls that need the admin key."""

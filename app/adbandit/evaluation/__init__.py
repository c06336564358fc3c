"""Policies compared offline, by the very code that serves, on worlds with known click rates."""

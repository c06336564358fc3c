"""Choosing an ad for a request."""

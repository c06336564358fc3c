"""Counting each impression, view and click exactly once."""

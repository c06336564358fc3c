"""The admin calls that only the dashboard makes. They are no part of the public API."""

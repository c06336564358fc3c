"""One site in one file: taken while it serves, and restored into any Redis."""

"""What the admin calls and commands cost on a large site."""

"""The fault run: traffic through crashes and lost replies, held against the client's ledger."""

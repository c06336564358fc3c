"""What the counts say about click rates."""

"""adbandit: an ad server that learns which ad earns the most clicks."""

"""Simulated visitors and benchmarks, which know the service only over HTTP."""

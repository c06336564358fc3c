"""How well the policies learn. Run each module as `python -m benchmarks.NAME`."""

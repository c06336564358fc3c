"""A slot's holdout: a part of its traffic that rotates evenly, to measure the policy against.

An *arm* names one side of that comparison. Its first letter says which, and the rest is the holdout
in force, so `h0.1` faces `p0.1`.
"""

HELD_OUT, BY_POLICY = "h", "p"


def arms(holdout: float) -> tuple[str, str]:
    """Name the policy's arm and the holdout's. Both are empty without a holdout."""
    return (f"{BY_POLICY}{holdout:.3g}", f"{HELD_OUT}{holdout:.3g}") if holdout else ("", "")


def is_held_out(arm: str) -> bool:
    return arm[:1] == HELD_OUT

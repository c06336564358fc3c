"""What is drawn once for a whole page view."""

from collections.abc import Callable
from hashlib import blake2b


def page_draws(view: str | None, secret: bytes, random: Callable[[], float]) -> tuple[str, float]:
    """Give the page's id in the decision log, and its draw for the holdout.

    The calls of one page view get the same, which only the secret can foretell.
    """
    if not view:
        return int(random() * 2**48).to_bytes(6).hex(), random()
    text = view.encode(errors="replace")
    seed = blake2b(text, key=secret, person=b"page", digest_size=12).digest()
    return seed[:6].hex(), int.from_bytes(seed[6:]) / 2**48

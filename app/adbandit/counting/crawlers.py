"""Telling declared crawlers and link previewers from visitors and the sites that call for them."""

import re
from functools import lru_cache

from is_crawler import crawler_info, is_crawler

LONGEST_AGENT = 400
# The library flags anything that is not a browser, but sites call us with exactly such clients.
CLIENT_TAGS = {"http-library", "browser-automation"}
CLIENT_PREFIXES = ("WordPress/",)
# Cubot makes phones.
SAYS_SO = re.compile(r"(?<!cu)bot|crawl|spider|scrap|preview", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _classify(user_agent: str) -> bool:
    if not is_crawler(user_agent) or user_agent.startswith(CLIENT_PREFIXES):
        return False
    if SAYS_SO.search(user_agent):
        return True
    known = crawler_info(user_agent)
    return known is not None and not CLIENT_TAGS.issuperset(known.tags)


def is_declared_crawler(user_agent: str) -> bool:
    return _classify(user_agent[:LONGEST_AGENT])


def load_crawler_list() -> None:
    """The library compiles its patterns on first use, which must not fall on a request."""
    crawler_info("")

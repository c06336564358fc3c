"""One log format, on standard error, for the supervisor and its workers."""

import logging


def configure_logging() -> None:
    """Libraries are heard only from warnings up: below that they log addresses and URLs."""
    logging.basicConfig(
        level=logging.WARNING,
        format="%(asctime)s %(levelname)-7s [%(process)d] %(message)s",
        datefmt="%Y-%m-%d %H:%M:%S",
    )
    logging.getLogger("adbandit").setLevel(logging.INFO)
    # Their warnings come once per bad request or failed command, so anyone could fill the log.
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    logging.getLogger("redis").setLevel(logging.CRITICAL)

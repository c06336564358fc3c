"""What the service is compared with: a route that does nothing, and the obvious ad server."""

import gc
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np
from fastapi import FastAPI
from redis.asyncio import Redis

ADS = [f"ad{number}" for number in range(20)]
FIELDS = [f"{ad}:{count}" for count in ("impressions", "clicks") for ad in ADS]


@asynccontextmanager
async def _tuned_like_the_service(_: FastAPI) -> AsyncIterator[None]:
    gc.freeze()
    gc.set_threshold(20_000)
    yield


def create_app() -> FastAPI:
    app = FastAPI(lifespan=_tuned_like_the_service)
    redis = Redis.from_url(os.environ["REDIS_URL"])
    rng = np.random.default_rng(0)

    @app.get("/constant")
    async def constant() -> dict[str, str]:
        return {"ad_id": "ad0"}

    @app.get("/plain")
    async def plain() -> dict[str, str]:
        """Read the counts, sample, increment."""
        counts = [int(count or 0) for count in await redis.hmget("plain", FIELDS)]
        impressions, clicks = np.reshape(counts, (2, -1))
        ad = ADS[rng.beta(1 + clicks, 1 + impressions - clicks).argmax()]
        await redis.hincrby("plain", f"{ad}:impressions")
        return {"ad_id": ad}

    return app

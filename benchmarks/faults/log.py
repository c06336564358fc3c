"""The exported decision log, held against the report."""

import json
from collections import Counter, defaultdict

import httpx

from adbandit.runtime.throwaway import ServiceProcess
from adbandit_loadtest.ledger import Counts, by_ad
from benchmarks.faults.rig import PATIENCE


async def sum_log(instance: ServiceProcess) -> defaultdict[str, Counts]:
    """Each slot's decisions, added up as its report is."""
    url = f"{instance.url}/admin/decisions?format=jsonl"
    headers = {"Authorization": f"Bearer {instance.key}"}
    sums: defaultdict[str, Counts] = defaultdict(Counter)
    async with (
        httpx.AsyncClient(timeout=PATIENCE, trust_env=False) as client,
        client.stream("GET", url, headers=headers) as answer,
    ):
        async for line in answer.raise_for_status().aiter_lines():
            row = json.loads(line)
            row |= {"impressions": 1, "views": row["viewed"], "clicks": row["clicked"]}
            sums[row["slot"]].update(by_ad([row]))
    return sums

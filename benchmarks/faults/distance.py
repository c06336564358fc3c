"""How much counts when Redis is far away: `python -m benchmarks.faults.distance`."""

from argparse import ArgumentParser

import uvloop

from adbandit.policies import POLICIES
from adbandit_loadtest.audience import Ad, Audience
from adbandit_loadtest.ledger import reconcile
from adbandit_loadtest.service import connect
from adbandit_loadtest.visitors import Traffic, Visitors
from benchmarks.faults.rig import running_rig
from benchmarks.suite import print_heading, print_row

SLOTS, CLICK_RATES = 20, {"a": 0.05, "b": 0.1}
TRAFFIC = Traffic(requests=600, rate=100, concurrency=100)


async def measure(policies: list[str], milliseconds: int) -> None:
    """Each policy gets slots that have never been asked for."""
    ads = [{"id": ad, "title": ad, "url": "https://loadtest.example/"} for ad in CLICK_RATES]
    print_heading("Policy", "Requests", "Counted", "Median ms", "99th percentile", "Differences")
    async with running_rig(sentinel=False) as rig:
        network, urls = rig.redis_proxies[0], [rig.instances[0].url]
        for policy in policies:
            slots = [f"{policy}-{number}" for number in range(SLOTS)]
            rates = [(0, Ad(policy, ad), rate) for ad, rate in CLICK_RATES.items()]
            campaign = {"slots": slots, "ads": ads, "cpc": 1, "budget": 1000}
            async with connect(urls, rig.key) as service:
                await service.apply("slots", {slot: {"policy": policy} for slot in slots})
                await service.apply("campaigns", {policy: campaign})
                network.round_trip = milliseconds / 1000
                audiences = [Audience(slot, rates) for slot in slots]
                ledger = await Visitors(service, audiences, TRAFFIC).run()
                network.round_trip = 0
                differences = await reconcile(service, ledger)
            waits = (f"{ledger.latencies.milliseconds(each):.0f}" for each in (50, 99))
            counts = ledger.selects, ledger.total("impressions")
            print_row(policy, *map(str, counts), *waits, "; ".join(differences) or "none")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--policy", nargs="+", choices=POLICIES, default=list(POLICIES))
    parser.add_argument("--ms", type=int, default=100, help="the round trip to Redis")
    given = parser.parse_args()
    uvloop.run(measure(given.policy, given.ms))


if __name__ == "__main__":
    main()

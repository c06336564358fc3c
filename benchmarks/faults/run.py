"""All the phases on one rig."""

from collections.abc import Callable, Sequence
from math import ceil

from adbandit_loadtest.service import connect
from benchmarks.faults.faults import Fault
from benchmarks.faults.phase import Phase, Result
from benchmarks.faults.rig import running_rig


async def run_faults(
    redis_server: str,
    faults: Sequence[Fault],
    visits: int,
    strikes: int,
    seed: int = 0,
    announce: Callable[[str], object] = lambda _: None,
) -> list[Result]:
    """Counts are checked at the very end, so each must also survive the later faults."""
    each = ceil(visits / len(faults))
    phases = [Phase(fault, f"slot{number}", each) for number, fault in enumerate(faults, 1)]
    async with running_rig(redis_server) as rig:
        urls = [f"http://127.0.0.1:{instance.port}" for instance in rig.instances]
        async with connect(urls, rig.key) as service:
            for phase in phases:
                await phase.book(service)
            for fault, phase in zip(faults, phases, strict=True):
                announce(fault.name)
                await phase.run(rig, strikes, seed)
            return [await phase.reconcile(service) for phase in phases]

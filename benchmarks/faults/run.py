"""Every fault, several times each, with the counts checked at the very end."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count, groupby
from math import ceil
from operator import add

from adbandit_loadtest.ledger import by_ad, report_rows
from adbandit_loadtest.service import connect
from benchmarks.faults.faults import Fault
from benchmarks.faults.log import sum_log
from benchmarks.faults.phase import Phase, Result
from benchmarks.faults.rig import running_rig


async def run_faults(
    faults: Sequence[Fault],
    visits: int,
    strikes: int,
    seed: int = 0,
    announce: Callable[[str], object] = lambda _: None,
) -> dict[str, Result]:
    """Faults that can share a rig do, so each count must also survive the later ones."""
    each, slots = ceil(visits / len(faults) / strikes), (f"slot{n}" for n in count(1))
    results = {}
    for sentinel, group in groupby(faults, key=lambda fault: fault.sentinel):
        phases = {
            fault.name: [Phase(fault, next(slots), each, number) for number in range(strikes)]
            for fault in group
        }
        async with (
            running_rig(sentinel=sentinel) as rig,
            connect([instance.url for instance in rig.instances], rig.key) as service,
        ):
            for name, repeats in phases.items():
                announce(name)
                for phase in repeats:
                    await phase.book(service)
                    await phase.run(rig, seed)
            for name, repeats in phases.items():
                results[name] = reduce(add, [await phase.reconcile(service) for phase in repeats])
            logged = await sum_log(rig.instances[0])
            for name, repeats in phases.items():
                for slot in (phase.slot for phase in repeats):
                    if logged[slot] != by_ad(await report_rows(service, slot)):
                        results[name].problems.append(f"the log and the report of {slot} differ")
    return results

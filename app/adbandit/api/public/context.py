"""A request's country and device, where its caller has left them to the headers."""

from adbandit.api.public.models import PageRequest, SelectRequest
from adbandit.api.public.router import Caller
from adbandit.catalog.request import AdRequest
from adbandit.catalog.targeting import COUNTRIES
from adbandit.counting.devices import device_of
from adbandit.counting.jobs import Served
from adbandit.decision.decide import NoAd


async def select_in_context(
    asked: SelectRequest | PageRequest, caller: Caller
) -> list[Served | NoAd]:
    """The headers are read only if a campaign targets them, or for the forecast's sample."""
    server, uncounted = caller.server, caller.uncounted(asked.user_agent)
    catalog, requests = server.replica.catalog, asked.requests
    weight = 0 if uncounted else server.sampler.next_weight()
    if weight or catalog.targets_devices or catalog.targets_countries:
        requests = _completed(asked, caller, weight > 0 or catalog.targets_devices)
    answers = await server.select(requests, uncounted, caller.address, caller.hung_up)
    if weight and all(answer.counted for answer in answers if isinstance(answer, Served)):
        server.sampler.note(requests, weight, catalog, server.clock())
    return answers


def _completed(
    asked: SelectRequest | PageRequest, caller: Caller, with_device: bool
) -> list[AdRequest]:
    country, device = asked.country or caller.country, asked.device
    country = country if country in COUNTRIES else None
    if with_device and not device:
        device = device_of(caller.user_agent if asked.user_agent is None else asked.user_agent)
    return [request._replace(country=country, device=device) for request in asked.requests]

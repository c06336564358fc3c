"""Days of visitors in a few seconds: workers without HTTP, on a real Redis and a moved clock."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from math import pi, sin
from random import Random

from adbandit.catalog.request import Page
from adbandit.counting.jobs import Served
from adbandit.server import AdServer


def day_and_night(hour):
    """Traffic as a multiple of its mean: seven times as much by day as by night."""
    return 1 + 0.75 * sin(2 * pi * (hour - 9) / 24)


class Visitors:
    """Requests go to the workers in turn. A visitor who clicks does so in the next visit."""

    def __init__(self, workers, rates):
        self.rates = rates
        self.served = Counter()
        self.shown = []
        """Each `campaign/ad` of the last visit, with its token."""
        self.workers = workers
        self._rng = Random(7)
        self._clicks = []

    async def visit(self, requests, slot="default", segment=None, width=None):
        """Return how many of the requests each `campaign/ad` got."""
        await self._begin()
        answers = await asyncio.gather(
            *(
                self._worker(n).select(Page([(slot, width)], segment), None, None)
                for n in range(requests)
            )
        )
        return self._look_at(answers)

    async def read_pages(self, pages, slots, one_by_one=False, linked=True):
        """Calls `one_by_one` send `shown`, and also `page` if they are `linked`."""

        async def read(number):
            view, answers = str(self._rng.random()) if linked else None, []
            for some in [[slot] for slot in slots] if one_by_one else [slots]:
                shown = tuple(each.decision.candidate.booking.id for each in answers)
                page = Page([(slot, None) for slot in some], shown=shown, view=view)
                answers += await self._worker(number + len(answers)).select(page, None, None)
            return answers

        await self._begin()
        return self._look_at(await asyncio.gather(*map(read, range(pages))))

    async def _begin(self):
        clicks, self._clicks = self._clicks, []
        await asyncio.gather(*(self.click(token, n) for n, token in enumerate(clicks)))
        await self.replan()

    def _look_at(self, pages):
        served, self.shown = Counter(), []
        for draw in (each for answers in pages for each in answers if isinstance(each, Served)):
            assert draw.counted
            name = draw.decision.candidate.name.replace(":", "/")
            served[name] += 1
            self.shown.append((name, draw.token))
            if self._rng.random() < self.rates.get(name, 0):
                self._clicks.append(draw.token)
        self.served += served
        return served

    async def replan(self):
        """Do at once what the workers would have done in the time that the clock has skipped."""
        await asyncio.gather(*(worker.queue.flush() for worker in self.workers))
        await self.workers[0].planning.replan()
        await asyncio.gather(*(worker.feed.refresh() for worker in self.workers))

    async def click(self, text, number=0):
        worker = self._worker(number)
        token, revision = await worker.identify(text, "click")
        assert await worker.record("click", token, revision, None, None) is None

    def _worker(self, number):
        return self.workers[number % len(self.workers)]


@asynccontextmanager
async def visitors_of(site, clock, rates=None, workers=2):
    """Plans are made between visits and at no other time, so that a run can be repeated."""
    site.app.server.planning.enabled = False
    async with AsyncExitStack() as stack:
        servers = [AdServer(site.settings, clock, Random(n).random) for n in range(workers)]
        for server in servers:
            server.planning.enabled = False
            await stack.enter_async_context(server.running())
        visitors = Visitors(servers, rates or {})
        yield visitors
        await visitors.replan()

"""Getting between a worker and its commits, and letting a deadline pass without waiting for it."""

from adbandit.counting import queue
from adbandit.store.writer import COMMIT


def around_commits(site, wrap):
    """Send each commit that has impressions through `wrap(send)`. `send` takes an edit of it."""
    database = site.app.server.database
    run = database.run

    async def wrapped(script, keys, *arguments, **options):
        def send(edit=lambda argument: argument):
            return run(script, keys, edit(arguments[0]), **options)

        if script is COMMIT and b'"impressions":[[' in arguments[0]:
            return await wrap(send)
        return await run(script, keys, *arguments, **options)

    database.run = wrapped


def skippable_deadlines(monkeypatch):
    """Return a function that uses up the time of all requests that wait in workers opened later."""
    running_time, skipped = queue.RunningTime, []

    class SkippingTime:
        def __init__(self, longest_gap):
            self._real = running_time(longest_gap)
            self.tick = self._real.tick

        def __call__(self):
            return self._real() + sum(skipped)

    monkeypatch.setattr(queue, "RunningTime", SkippingTime)
    return lambda: skipped.append(3600)

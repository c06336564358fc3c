"""How long an answer takes: at half load, on one connection, and on a quiet site."""

from collections.abc import Iterator
from statistics import median, quantiles

from benchmarks.speed.arrivals import latencies
from benchmarks.speed.catalog import book
from benchmarks.speed.figures import Figure, Options, ratios
from benchmarks.speed.requests import get
from benchmarks.speed.rig import Process, Rig
from benchmarks.speed.wrk import CONNECTIONS, flood

SELECT, CONSTANT, PLAIN = [get("/select?slot=small")], [get("/constant")], [get("/plain")]
LONE_REQUESTS = 1000
QUIET_REQUESTS = 3
MOST_ROUNDS = 3


def measure_latency(rig: Rig, options: Options) -> Iterator[Figure]:
    rounds, seconds = min(options.rounds, MOST_ROUNDS), options.seconds
    book(rig, ["small"], 10, 2)

    def p99(target: Process, request: list[bytes], rate: float) -> float:
        taken = latencies(target, request, int(rate * seconds), rate, CONNECTIONS)
        return quantiles(taken, n=100)[-1]

    def one_round() -> list[tuple[float, float]]:
        half = flood(rig, rig.worker, SELECT, seconds).rate / 2
        plain, ours = (rig.baselines, PLAIN), (rig.worker, SELECT)
        return [
            (p99(*ours, half), p99(rig.baselines, CONSTANT, half)),
            (median(latencies(*ours, LONE_REQUESTS)), median(latencies(*plain, LONE_REQUESTS))),
            (
                median(latencies(*ours, QUIET_REQUESTS, 1)),
                median(latencies(*plain, QUIET_REQUESTS, 1)),
            ),
        ]

    measures = [
        ("p99 at half the top rate", "constant route"),
        ("median on one connection", "plain design"),
        ("median at one request a second", "plain design"),
    ]
    results = zip(*(one_round() for _ in range(rounds)), strict=True)
    for (name, baseline), pairs in zip(measures, results, strict=True):
        ours, theirs = zip(*pairs, strict=True)
        yield Figure(f"/select {name} / {baseline}", ratios(ours, theirs))
        yield Figure(f"/select {name}", [1000 * taken for taken in ours], " ms")

"""The calls and commands that are measured. All but `features` also run on older builds."""

import io
import json
import socket
import time
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import count, cycle
from random import Random

from PIL import Image

from benchmarks.scale.build import KEY, PREFIX, Build, Figures, Work
from benchmarks.scale.pages import open_pages
from benchmarks.scale.sites import (
    ADS,
    campaign,
    fill_busy_day,
    fill_sold_site,
    fill_wide_site,
    fill_year,
    today,
)

Rows = Iterator[tuple[str, Figures]]

AGAIN = ", again"
"""If the other build lacks such a row, its first time stands in."""


def year(build: Build, size: float) -> Rows:
    """The reports over a year of counts. Only a repeat finds days that were packed before."""
    fill_year(build, size)
    get, month_ago = partial(build.call, "GET"), today() - timedelta(29)

    def first_time(path: str) -> None:
        build.redis.call("UNLINK", f"{PREFIX}packed")
        get(path)

    get(f"report?from={today()}")
    for name, path in {
        "One campaign's report, all days": "report?campaign=c0&by=day",
        "A 30-day report": f"report?from={month_ago}",
        "The whole report": "report",
        "A CSV by day and slot, 90 days": f"report?from={today() - timedelta(89)}"
        "&by=day,slot&format=csv",
        "Clicks gained": "gain",
    }.items():
        yield name, build.measure(partial(first_time, path))
        if build.is_recent and "campaign" not in path:
            yield name + AGAIN, build.measure(partial(get, path))
    build.redis.call("UNLINK", f"{PREFIX}packed")
    _abandon(build, "/admin/report")
    yield "The whole report, once abandoned", build.figures(build.aftermath())
    yield "Backup", build.measure(partial(build.run, "backup", "site.gz"))
    restore = partial(build.run, "restore", "site.gz", namespace="copy")
    yield "Restore", build.figures(build.cost(restore))
    yield "`adbandit --help`", build.figures(build.cost(partial(build.run, "--help")))


def wide(build: Build, size: float) -> Rows:
    """1,900 campaigns that each run in every slot."""
    slots, prices = [f"s{n}" for n in range(min(max(round(50 * size), 1), 500))], count(1)
    fill_wide_site(build, slots, 1900)

    def put() -> None:
        build.call("PUT", "campaigns/c0", json=campaign(slots, ADS[:1], cpc=next(prices) / 1000))

    def put_and_settle() -> None:
        put()
        build.await_plan()

    listing = partial(build.call, "GET", "campaigns")
    yield "List the campaigns", build.measure(listing)
    yield f"List the campaigns{AGAIN}", build.figures(build.cost(listing))
    seconds, aftermath = build.cost(put), build.aftermath()
    yield "`PUT` one", build.figures(seconds, build.longest_wait(put_and_settle))
    yield "Background work after the `PUT`", build.figures(aftermath)
    if build.is_recent:
        draft = {"slots": slots[:2], "ends": str(today() + timedelta(30))}
        yield "A forecast there", build.measure(partial(build.call, "POST", "forecast", json=draft))


def bulk(build: Build, _: float) -> Rows:
    """Bodies near the largest that are taken."""
    build.call("PUT", "campaigns/house", json=campaign(["s0"], ADS))

    def apply_each(ads: tuple[str, ...]) -> Figures:
        deals = (
            {f"c{n}": campaign([f"s{n % 40}"], ads, cpc=price) for n in range(2000)}
            for price in (0.3, 0.4)
        )
        bodies = iter([json.dumps({"campaigns": each}) for each in deals])
        return build.measure(lambda: build.call("POST", "apply", content=next(bodies)))

    yield "Apply 4,000 ads", apply_each(ADS)
    yield "Apply 52,000 ads", apply_each(tuple(f"ad{n}" for n in range(26)))
    if build.is_recent:
        yield "Read them back", build.measure(partial(build.call, "GET", "catalog"))

    many = [f"t{n}" for n in range(300)]
    sponsors = {f"sponsor{n}": campaign(many, ADS[:1], share=0.6) for n in range(2000)}
    clashing = json.dumps({"campaigns": sponsors})

    def refuse() -> None:
        assert build.admin.post("/admin/apply", content=clashing).status_code == 422

    yield "Refuse 2,000 sponsors whose shares clash", build.measure(refuse)

    def put_and_settle() -> None:
        ads = tuple(f"ad{n}" for n in range(2000))
        build.call("PUT", "campaigns/large", json=campaign(many, ads, cpc=next(prices) / 10))
        build.await_plan()

    prices = count(1)
    yield "`PUT` and plan for 2,000 ads in 300 slots", build.measure(put_and_settle)


def busy(build: Build, size: float) -> Rows:
    """One day on which every ad was shown in every place."""
    day, get = fill_busy_day(build, size), partial(build.call, "GET")
    get(f"report?from={today()}")
    yield "A busy day's report", build.measure(partial(get, "report"))
    yield "Its CSV by ad and slot", build.measure(partial(get, "report?by=ad,slot&format=csv"))
    yield "Its clicks gained", build.measure(partial(get, "gain"))
    yield "Its backup", build.measure(partial(build.run, "backup", "site.gz"))
    if build.is_recent:
        yield "Its report by hour", build.measure(partial(get, f"report?from={day}&by=hour"))


def features(build: Build, size: float) -> Rows:
    """On a site that has sold part of its traffic, and has just served some."""
    fill_sold_site(build, size)
    get, post, run = partial(build.call, "GET"), partial(build.call, "POST"), build.run
    draft = {"slots": ["s0", "s1"], "ends": str(today() + timedelta(30))}
    patch = partial(build.call, "PATCH")
    ids, names = (f"renewed{n}" for n in count()), cycle(["Buyer1", "BUYER1"])
    flight = {"starts": str(today() + timedelta(40)), "ends": str(today() + timedelta(70))}
    month = today().replace(day=1) - timedelta(1)
    credit = {"campaign_id": "c0", "amount": 1, "reason": "Late start"}
    send = {"slot": "letter", "name": "Issue 1", "recipients": round(40_000 * size), "fixed": True}
    build.call("PUT", "slots/letter", json={"medium": "email"})
    build.call("PUT", "campaigns/letter", json=campaign(["letter"], ADS, cpc=None))
    calls: dict[str, Work] = {
        "A forecast": partial(post, "forecast", json=draft | {"targeting": {"keywords": ["k1"]}}),
        "Six months' inventory": partial(get, "inventory"),
        "Why not here": partial(get, "slots/s0/why"),
        "A campaign's figures": partial(get, "campaigns/deal0/stats"),
        "A slot's figures": partial(get, "slots/s0/stats"),
        "A statement": partial(get, f"statement?advertiser=buyer0&month={month:%Y-%m}"),
        "Every advertiser's statement, this month": partial(get, "statement?format=csv"),
        "A renewal": lambda: post("campaigns/deal0/renew", json=flight | {"id": next(ids)}),
        "A new name for an advertiser": lambda: patch(
            "advertisers/buyer1", json={"name": next(names)}
        ),
        "A credit": lambda: post("credits", json=credit | {"id": next(ids)}),
        "A send": partial(post, "sends", json=send),
        "The list of sends": partial(get, "sends"),
        "A preview link": partial(post, "campaigns/deal1/preview"),
        "The open alerts": partial(get, "alerts"),
        "An order and its refund": partial(_order_and_refund, build, ids),
        "A report by hour, today": partial(get, f"report?from={today()}&by=hour"),
        "The history of one campaign": partial(get, "changes?campaign=c0"),
        "An upload of 1.5 MB": partial(post, "images", content=_noise()),
        "An upload of 16 million pixels": partial(post, "images", content=_gradient()),
        "`adbandit export`": partial(run, "export", "log.csv"),
    }
    for name, work in calls.items():
        yield name, build.measure(work)
    yield "`adbandit replay`", build.figures(build.cost(partial(run, "replay", "log.csv")))
    yield "`adbandit report`", build.figures(build.cost(partial(run, "report")))
    yield from open_pages(build)


def _order_and_refund(build: Build, ids: Iterator[str]) -> None:
    order = {"token": build.admin.get("/select?slot=s0").json()["token"], "id": next(ids)}
    for event in {"event": "conversion", "value": 20}, {"event": "refund"}:
        assert build.admin.post("/feedback", json=order | event).json() == {"status": "counted"}


def _abandon(build: Build, path: str) -> None:
    """Hang up once the service is at work on it."""
    build.await_idle()
    before = build.cpu_seconds()
    with socket.create_connection(("127.0.0.1", build.admin.base_url.port)) as connection:
        request = f"GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {KEY}\r\n\r\n"
        connection.sendall(request.encode())
        while build.cpu_seconds() - before < 0.02:
            time.sleep(0.002)


def _noise() -> bytes:
    return _png(Image.frombytes("RGB", (1000, 500), Random(0).randbytes(1_500_000)))


def _gradient() -> bytes:
    return _png(Image.linear_gradient("L").resize((4000, 4000)).convert("RGB"))


def _png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()

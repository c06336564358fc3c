"""Prints a Markdown table, with a column for this build and one for another checkout."""

import io
import socket
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated

import typer
from PIL import Image

from benchmarks.scale.build import KEY, Build, Work, start_build
from benchmarks.scale.sites import ADS, campaign, fill_old_site, fill_wide_site, today

Rows = Iterator[tuple[str, float]]


def old_site(build: Build, size: float) -> Rows:
    is_recent = build.admin.get("/admin/keys").is_success
    fill_old_site(build, size, advertisers=is_recent)
    get, month_ago = partial(build.call, "GET"), today() - timedelta(29)
    calls: dict[str, Work] = {
        "One campaign's report, all days": partial(get, "report?campaign=c0&by=day"),
        "A 30-day report": partial(get, f"report?from={month_ago}"),
        "The whole report": partial(get, "report"),
        "An export by day and slot, 90 days": partial(
            get, f"report?from={today() - timedelta(89)}&by=day,slot&format=csv"
        ),
        "Clicks gained": partial(get, "gain"),
    }
    if is_recent:
        draft = {"slots": ["s0", "s1"], "ends": str(today() + timedelta(30))}
        calls |= {
            "A statement": partial(get, f"statement?advertiser=buyer0&month={month_ago:%Y-%m}"),
            "A forecast": partial(build.call, "POST", "forecast", json=draft),
            "An upload of 1.5 MB": partial(build.call, "POST", "images", content=_picture()),
        }
    get(f"report?from={today()}")
    for name, call in calls.items():
        build.forget_peak()
        held = build.megabytes("VmRSS")
        yield f"{name}, s", build.cost(call)
        if name == "Clicks gained":
            yield f"{name}, further MB", build.megabytes("VmHWM") - held
    _abandon(build, "/admin/report")
    yield "The whole report once abandoned, s", build.aftermath()
    yield "Backup, s", build.cost(partial(build.run, "backup", "site.gz"))
    yield "Restore, s", build.cost(partial(build.run, "restore", "site.gz", namespace="copy"))
    yield "`adbandit --help`, s", build.cost(partial(build.run, "--help"))
    for name, call in calls.items():
        yield f"{name}: `/select` waits, ms", 1000 * build.longest_wait(call, "s0")


def wide_site(build: Build, size: float) -> Rows:
    slots = [f"s{n}" for n in range(min(max(round(50 * size), 1), 500))]
    fill_wide_site(build, slots, 1900)
    rng, site = Random(0), f"1,900 campaigns in {len(slots)} slots"

    def put() -> None:
        edited = campaign(slots, ADS[:1], cpc=rng.randrange(1, 100) / 1000)
        build.call("PUT", "campaigns/c0", json=edited)

    def put_and_settle() -> None:
        put()
        time.sleep(3)

    listing = partial(build.call, "GET", "campaigns")
    yield f"List {site}, s", build.cost(listing)
    yield "List them again, s", build.cost(listing)
    yield "`PUT` one, s", build.cost(put)
    yield "Background work after the `PUT`, s", build.aftermath()
    yield "The worker's peak, MB", build.megabytes("VmHWM")
    yield "List them: `/select` waits, ms", 1000 * build.longest_wait(listing, "s0")
    yield "`PUT` one: `/select` waits, ms", 1000 * build.longest_wait(put_and_settle, "s0")


def _abandon(build: Build, path: str) -> None:
    """Hang up once the service is at work on it."""
    before = build.cpu_seconds()
    with socket.create_connection(("127.0.0.1", build.admin.base_url.port)) as connection:
        request = f"GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {KEY}\r\n\r\n"
        connection.sendall(request.encode())
        while build.cpu_seconds() - before < 0.02:
            time.sleep(0.002)


def _picture() -> bytes:
    file = io.BytesIO()
    Image.frombytes("RGB", (1000, 500), Random(0).randbytes(1_500_000)).save(file, "PNG")
    return file.getvalue()


PARTS: dict[str, Callable[[Build, float], Rows]] = {"old": old_site, "wide": wide_site}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    size: Annotated[float, typer.Option(min=0.1, max=10, help="1 has 50 slots.")] = 1,
    beside: Annotated[Path | None, typer.Option(help="A checkout with its own .venv.")] = None,
) -> None:
    """The CPU that the admin calls and commands take on a large site, with Redis's."""
    if unknown := set(parts or ()) - PARTS.keys():
        raise SystemExit(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    print("| Measure | This build | The other | Ratio |\n|---|--:|--:|--:|")
    for part in parts or PARTS:
        others: dict[str, float] = {}
        if beside:
            with start_build(beside) as build:
                others = dict(PARTS[part](build, size))
        with start_build(None) as build:
            for name, figure in PARTS[part](build, size):
                other = others.get(name)
                beside_it = f"{_short(other)} | {figure / other:.2f}" if other else " | "
                print(f"| {name} | {_short(figure)} | {beside_it} |", flush=True)


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


if __name__ == "__main__":
    typer.run(main)

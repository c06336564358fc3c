"""The TOML file of slots and campaigns, as the JSON that the service takes."""

import math
import tomllib
from datetime import date, time
from pathlib import Path
from typing import Any

from adbandit.errors import UserError
from adbandit.importers.text import read_text

SECTIONS = ("slots", "campaigns")
CURLY_QUOTES = set("\u2018\u2019\u201c\u201d\u201e")


def read_catalog(path: Path) -> dict[str, dict[str, Any]]:
    """`{"slots": {id: settings}, "campaigns": {id: campaign}}`. The service checks the fields."""
    document = _parse(path)
    try:
        for name in document.keys() - SECTIONS:
            raise ValueError(f"unknown section {name!r}; use [slots.ID] and [campaigns.ID]")
        catalog = {name: _by_id(name, document.get(name, {})) for name in SECTIONS}
        if not any(catalog.values()):
            raise ValueError("no [slots.ID] or [campaigns.ID] table")
        return {name: _as_json(name, section) for name, section in catalog.items()}
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


def _parse(path: Path) -> dict[str, Any]:
    lines = read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    try:
        return tomllib.loads("\n".join(lines))
    except RecursionError:
        raise UserError(f"{path}: nested too deeply") from None
    except ValueError as error:
        faulty = next((text for n, text in enumerate(lines, 1) if f"line {n}," in str(error)), "")
        raise UserError(f"{path}: {error}{_hint(faulty)}") from None


def _hint(line: str) -> str:
    """Word processors and web pages swap in characters that look right and are not TOML."""
    if CURLY_QUOTES.intersection(line):
        return '; replace the curly quotes with straight ones (")'
    if "\xa0" in line:
        return "; replace the no-break spaces with plain ones"
    return f": {line.strip()[:80]!r}" if line.strip() else ""


def _by_id(name: str, section: object) -> dict[str, Any]:
    """Accept `[campaigns.ID]` tables, and `[[campaigns]]` tables that each hold an `id`."""
    if isinstance(section, dict):
        for id_, table in section.items():
            if not isinstance(table, dict):
                raise ValueError(f"{name}.{id_} must be a table, under a heading [{name}.ID]")
        return section
    if not isinstance(section, list):
        raise ValueError(f"{name} must be tables, under headings [{name}.ID]")
    tables = {}
    for number, table in enumerate(section, 1):
        if not isinstance(table, dict) or not isinstance(id_ := table.pop("id", None), str):
            raise ValueError(f'[[{name}]] number {number} needs an id = "..."')
        if id_ in tables:
            raise ValueError(f"two [[{name}]] have the id {id_!r}")
        tables[id_] = table
    return tables


def _as_json(where: str, value: Any) -> Any:
    match value:
        case dict():
            return {key: _as_json(f"{where}.{key}", item) for key, item in value.items()}
        case list():
            return [_as_json(f"{where}.{at}", item) for at, item in enumerate(value)]
        case date() | time():
            return value.isoformat()
        case float() if not math.isfinite(value):
            raise ValueError(f"{where}: must be a finite number, not {value}")
    return value

"""The bot filter's error rates on lists of user agents: `python -m benchmarks.bots --help`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
import yaml

from adbandit.counting.crawlers import is_declared_crawler, is_person

Patterns = Annotated[
    list[str], typer.Option(help="Matomo's .yml, or text with an agent a line; * is allowed.")
]
COUNTS: dict[str, Callable[[str], bool]] = {
    "click links": is_person,
    "/select and /feedback": lambda agent: not is_declared_crawler(agent),
}


def main(bots: Patterns, devices: Patterns) -> None:
    """Print how many bots would be counted, and how many real devices would not."""
    bot_agents, device_agents = _read(bots), _read(devices)
    for where, counts in COUNTS.items():
        counted = sum(map(counts, bot_agents))
        uncounted = len(device_agents) - sum(map(counts, device_agents))
        print(f"{where}: bots counted: {_share(counted, bot_agents)}")
        print(f"{where}: devices not counted: {_share(uncounted, device_agents)}")


def _read(patterns: list[str]) -> set[str]:
    agents: set[str] = set()
    for pattern in map(Path, patterns):
        for path in pattern.parent.glob(pattern.name):
            text = path.read_text()
            if path.suffix == ".yml":
                agents.update(str(case["user_agent"]) for case in yaml.load(text, yaml.CSafeLoader))
            else:
                agents.update(filter(None, text.split("\n")))
    if not agents:
        raise typer.BadParameter(f"no user agents in {', '.join(patterns)}")
    return agents


def _share(count: int, agents: set[str]) -> str:
    return f"{count:,} of {len(agents):,} ({count / len(agents):.2%})"


if __name__ == "__main__":
    typer.run(main)

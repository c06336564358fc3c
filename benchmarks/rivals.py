"""Regret beside other bandit libraries. Needs `pip install --group rivals`."""

from functools import partial

from adbandit.evaluation.runner import NewPlayer, simulate
from adbandit.evaluation.scores import Estimate
from adbandit.policies import Policy, Thompson
from benchmarks.libraries import LibraryPlayer, MabWiser, River, SquareCb
from benchmarks.suite import KINDS, LONG, SEED, cases, options, print_heading, print_row

PLAYERS: dict[str, Policy | NewPlayer] = {
    "adbandit": Thompson(),
    "River": partial(LibraryPlayer, River),
    "MABWiser": partial(LibraryPlayer, MabWiser),
    "VW SquareCB": partial(LibraryPlayer, SquareCb),
    "VW, gamma_scale 1000": partial(LibraryPlayer, partial(SquareCb, options="--gamma_scale 1000")),
}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument(
        "--runs", type=int, default=10, help="of the long worlds; short ones get 5x"
    )
    given = parser.parse_args()
    print_heading("World", "Runs", *PLAYERS)
    for name in given.names or KINDS:
        runs = given.runs * (1 if KINDS[name].steps == LONG else 5)
        [case] = cases([name], given.worlds, runs=runs)
        outcomes = (simulate(p, case.worlds, case.schedule, SEED) for p in PLAYERS.values())
        print_row(case.name, runs, *(f"{Estimate.mean(o.final_regret):,.0f}" for o in outcomes))


if __name__ == "__main__":
    main()

"""Checks that ten times the rows cost at most twelve times the time, for each workload's load and queries.

The larger data has ten times the steps, or ten times the series. The two sizes take turns, so that a busy moment on the
machine slows both. Queries are run as they are, so those that name a time or a series do no more work on more data.
"""

import argparse
import statistics

from race.engines import Counterdb
from race.runs import BUILD, Run, add_options, load, median_times, read_queries
from race.shapes import SHAPES, WORKLOADS, Shape

FACTOR, LIMIT = 10, 12


def compare(title: str, shapes: list[Shape], options: argparse.Namespace) -> bool:
    print(f"\n{title}")
    engines, runs = [Counterdb(BUILD / "counterdb", options.threads, {}) for _ in shapes], [Run() for _ in shapes]
    for engine, shape, run in zip(engines, shapes, runs):
        load(engine, shape, options.data, run)
    times = {"load": [run.figures["load, s"] * 1e3 for run in runs]}
    for suite in shapes[0].query_files:
        for name, spellings in read_queries(suite, options.only).items():
            times[name] = median_times(engines, spellings["counterdb"], options.turns)
    for engine in engines:
        engine.close()
    ratios = {name: large / small for name, (small, large) in times.items()}
    for name, (small, large) in times.items():
        print(f"{name + ', ms':32}{small:12.2f}{large:12.2f}{ratios[name]:9.2f}{'  over' * (ratios[name] > LIMIT)}")
    small_total, large_total = map(sum, zip(*(pair for name, pair in times.items() if name != "load")))
    print(f"{title}: load {ratios['load']:.1f}; all queries {large_total / small_total:.1f}, geometric mean"
          f" {statistics.geometric_mean(ratios.values()):.1f}, worst {max(ratios.values()):.1f}")
    return max(ratios["load"], large_total / small_total) <= LIMIT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs="+", default=WORKLOADS, choices=SHAPES)
    parser.add_argument("--along", nargs="+", default=["steps", "series"], choices=["steps", "series"])
    parser.add_argument("--scale", type=float, default=1, help="of the larger data, as a multiple of the race's")
    parser.add_argument("--turns", type=int, default=3)
    add_options(parser)
    options = parser.parse_args()
    within = []
    for name in options.shape:
        for along in options.along:
            small = SHAPES[name].scaled(along, options.scale / FACTOR)
            within.append(compare(f"{name}, along the {along}", [small, small.scaled(along, FACTOR)], options))
    return 0 if all(within) else 1


if __name__ == "__main__":
    raise SystemExit(main())

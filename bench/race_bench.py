"""Runs the same queries on counterdb and on whichever peers are installed, checks the answers, and prints the times.

A ratio is the best peer's figure over counterdb's: above 1, counterdb is ahead. DuckDB takes part if this Python can
import it, and ClickHouse if LIBCHDB is the path of libchdb.so.
"""

import argparse
import math
import re
import statistics
from pathlib import Path

from race import chart
from race.engines import Counterdb, Engine, QueryError, Rows, installed_peers
from race.runs import BUILD, Queries, Run, add_options, load, milliseconds, read_queries, same_rows
from race.shapes import SHAPES, WORKLOADS, Shape


def measure(engine: Engine, shape: Shape, queries: Queries, options: argparse.Namespace) -> Run:
    run = Run()
    load(engine, shape, options.data, run)
    for name, spellings in queries.items():
        sql = spellings.get(engine.dialect, spellings["counterdb"])
        try:
            run.answers[name] = engine.rows(engine.run(sql))
        except QueryError as error:
            print(f"{engine.dialect} {name}: {str(error).strip().splitlines()[0][:120]}")
            continue
        run.milliseconds[name] = statistics.median(milliseconds(engine, sql) for _ in range(options.repeats))
    engine.close()
    return run


def print_line(label: str, figures: dict[str, float], engines: list[str]) -> float:
    """Returns the ratio: 0 if counterdb has no figure, NaN if no peer has."""
    best_peer = min((figure for engine, figure in figures.items() if engine != "counterdb"), default=math.nan)
    ratio = best_peer / figures["counterdb"] if "counterdb" in figures else 0
    cells = "".join(f"{figures[engine]:18.2f}" if engine in figures else f"{'wrong/failed':>18}" for engine in engines)
    print(f"{label:32}{cells}" + ("" if math.isnan(ratio) else f"{ratio:9.2f}"))
    return ratio


def report(runs: dict[str, Run], suite: str, queries: Queries) -> dict[str, float]:
    """The first engine's answers count as right, and an engine whose answer differs gets no time."""
    ratios = {}
    for name in queries:
        right: Rows = next((run.answers[name] for run in runs.values() if name in run.answers), [])
        figures = {engine: run.milliseconds[name] for engine, run in runs.items()
                   if name in run.answers and same_rows(run.answers[name], right)}
        ratios[name] = print_line(f"{name}, ms", figures, list(runs))
    ratios = {name: ratio for name, ratio in ratios.items() if not math.isnan(ratio)}
    if ratios and min(ratios.values()) > 0:
        mean = statistics.geometric_mean(ratios.values())
        print(f"{suite}: geometric mean {mean:.2f}x, worst {min(ratios.values()):.2f}x")
    elif not ratios and queries:
        mean = statistics.geometric_mean(runs["counterdb"].milliseconds[name] for name in queries)
        print(f"{suite}: geometric mean {mean:.2f} ms")
    return ratios


def race(name: str, options: argparse.Namespace) -> bool:
    shape = SHAPES[name].scaled("steps", options.scale)
    print(f"\n{name}: {shape.about}")
    suites = {suite: read_queries(suite, options.only) for suite in shape.query_files}
    queries = {query: spellings for suite in suites.values() for query, spellings in suite.items()}
    assert len(queries) == sum(map(len, suites.values())), "two of the shape's queries have one name"
    engines = {peer: start for peer, start in installed_peers(options.threads).items()
               if re.fullmatch(options.peers, peer)}
    engines["counterdb"] = lambda: Counterdb(BUILD / "counterdb", options.threads, {})
    runs = {engine: measure(start(), shape, queries, options) for engine, start in engines.items()}
    print(f"{'':32}" + "".join(f"{engine:>18}" for engine in runs) + (f"{'ratio':>9}" if len(runs) > 1 else ""))
    for label in runs["counterdb"].figures:
        print_line(label, {engine: run.figures[label] for engine, run in runs.items()}, list(runs))
    ratios = [report(runs, suite, members) for suite, members in suites.items()]
    if options.chart and ratios[0]:
        options.chart.write_text(chart.draw("Times faster than the better of DuckDB and ClickHouse", ratios[0]))
    return all(ratio > 0 for suite in ratios for ratio in suite.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs="+", default=WORKLOADS, choices=SHAPES)
    parser.add_argument("--peers", default=".*", help="a regular expression for the peers' whole names")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the number of steps")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="also draw the ratios of the last shape's first queries, as SVG")
    add_options(parser)
    options = parser.parse_args()
    return 0 if all([race(name, options) for name in options.shape]) else 1


if __name__ == "__main__":
    raise SystemExit(main())

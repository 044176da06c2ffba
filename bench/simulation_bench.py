"""How long a simulated profile takes; and with --full, how far its sample is from a simulation of all the work.

It runs the headline queries and a GROUP BY with 20 million groups, or the queries of other files in a stored database.
"""

import argparse
import csv
import os
import re
from pathlib import Path

from race.engines import Counterdb
from race.runs import BUILD, Run, add_options, load, milliseconds
from race.shapes import FLEET

COUNTS = ["instructions", "l1d_misses", "llc_misses", "dtlb_misses", "branch_misses"]
Figures = dict[tuple[str, str], int]  # By operator and count.


def read_queries(files: list[Path], only: str) -> dict[str, str]:
    text = "".join(path.read_text() for path in files)
    queries = dict(re.findall(r"^-- name: (\w+)\n(.*?;)$", text, flags=re.M | re.S))
    queries["many_groups"] = "SELECT k, count(*) FROM many GROUP BY k;"
    return {name: sql for name, sql in queries.items() if re.search(only, name)}


def cpu_seconds(engine: Counterdb) -> float:
    """Of the shell, and the simulators that it has waited for."""
    ticks = Path(f"/proc/{engine.process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def last_figures(engine: Counterdb) -> Figures:
    rows = csv.DictReader(str(engine.run("SELECT * FROM sys.last_profile;")).splitlines())
    return {(f"{row['operator']} {row['op_id']}", count): int(row[count])
            for row in rows for count in COUNTS if row[count]}


def errors(sampled: Figures, full: Figures) -> dict[tuple[str, str], float]:
    """Of the figures that are over 5% of their column."""
    totals = {count: sum(value for key, value in full.items() if key[1] == count) for count in COUNTS}
    return {key: sampled[key] / value - 1 for key, value in full.items() if value > totals[key[1]] / 20}


def measure(engine: Counterdb, name: str, sql: str, with_full: bool) -> None:
    engine.run("SET profile_source = 'software';")
    own = min(milliseconds(engine, f"EXPLAIN ANALYZE {sql}") for _ in range(3)) / 1000
    engine.run("SET profile_source = 'simulated'; RESET profile_simulation_timeout;")
    cpu = cpu_seconds(engine)
    wall = milliseconds(engine, f"EXPLAIN ANALYZE {sql}") / 1000
    line = f"{name:28}{own * 1000:9.1f}{max(3, 15 * own):8.1f}{wall:8.2f}{cpu_seconds(engine) - cpu:8.2f}"
    if not (sampled := last_figures(engine)):
        line += "  not simulated"
    elif with_full:
        engine.run(f"SET profile_simulation_timeout = 0; EXPLAIN ANALYZE {sql}")
        full = last_figures(engine)
        found = errors(sampled, full)
        line += f"{len(found):9}{max(abs(error) for error in found.values()):7.0%}"
        line += "".join(f"  {' '.join(key)} {error:+.0%} of {full[key]}"
                        for key, error in found.items() if abs(error) > 0.15)
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="also simulate all of each query, which takes minutes")
    parser.add_argument("--database", help="a stored database to use, in place of generated tables")
    parser.add_argument("--queries", type=Path, nargs="+", default=[Path(__file__).parent / "race" / "headline.sql"])
    add_options(parser)
    options = parser.parse_args()
    queries = read_queries(options.queries, options.only)
    engine = Counterdb(BUILD / "counterdb", options.threads, {})
    if options.database:
        engine.run(f"\\c {options.database}")
    else:
        load(engine, FLEET, options.data, Run())
    if "many_groups" in queries:
        engine.run("CREATE TABLE IF NOT EXISTS many AS "
                   "SELECT i * 2654435761 % 4294967311 AS k FROM generate_series(1, 20000000) g(i);")
    engine.run("SET client_min_messages = warning;")
    print(f"{'query':28}{'own, ms':>9}{'goal, s':>8}{'wall, s':>8}{'CPU, s':>8}" + "  figures  worst" * options.full)
    for name, sql in queries.items():
        measure(engine, name, sql, options.full)
    engine.close()


if __name__ == "__main__":
    main()

"""Compares `rate` with `increase`, in time and in the memory of the aggregation, on fleets of several shapes."""

import argparse
import os
import re
import subprocess
from pathlib import Path

SHELL = Path(os.environ.get("BUILD", "build")) / "counterdb"
RUNS = 5
# For each: the series, their samples, the seconds between two, and each series' phase in microseconds.
FLEETS = {
    "long, aligned": (2000, 7000, 60, "0"),
    "long, unaligned": (2000, 2500, 15, "s * 7919 % 15000 * 1000"),
    "short, aligned": (100000, 40, 15, "0"),
    "short, unaligned": (100000, 40, 15, "s::bigint * 7919 % 15000 * 1000"),
}
COLUMNS = {
    "total": ("BIGINT CUMULATIVE", "n * 1000 + (n * 7919 + s) % 1000"),
    "delta": ("BIGINT DELTA", "(n * 7919 + s) % 1000"),
    "timed": ("DOUBLE PRECISION DELTA OVER seconds", "(n * 7919 + s) % 1000"),
}
MINUTE = "time_bucket('1 minute', ts)"
GROUPINGS = {
    "event": "GROUP BY event",
    "minute": f"GROUP BY {MINUTE}",
    "event, minute": f"GROUP BY event, {MINUTE}",
    "series": "GROUP BY event, host",
    "rack, minute": f"JOIN hosts USING (host) GROUP BY rack, {MINUTE}",
    "minute, filtered": f"WHERE delta % 10 > 2 GROUP BY {MINUTE}",
}


def load(fleet: str) -> str:
    series, samples, seconds, phase = FLEETS[fleet]
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    values = ", ".join(value for _, value in COLUMNS.values())
    return ("SET profile_source = software;"
            f"CREATE TABLE hosts AS SELECT h AS host, h * 40 / {series} AS rack"
            f" FROM generate_series(0, {series // 4}) h;"
            f"CREATE TABLE t (ts TIMESTAMP, event INTEGER, host INTEGER, seconds DOUBLE PRECISION, {columns})"
            " WITH (series = 'event, host', time = 'ts');"
            f"INSERT INTO t SELECT TIMESTAMP '2026-01-01' + (n::bigint * {seconds}000000 + {phase}) * INTERVAL '1 us',"
            f" s % 4, s / 4, {seconds}, {values} FROM (SELECT i / {samples} AS s, i % {samples} AS n"
            f" FROM generate_series(0, {series * samples - 1}) i);\n")


def query(function: str, column: str, grouping: str) -> str:
    return f"SELECT count(x) FROM (SELECT {function}({column}) AS x FROM t {GROUPINGS[grouping]});\n"


def script(column: str, grouping: str) -> str:
    """The two take turns, so that a busy moment slows both."""
    pair = [query(function, column, grouping) for function in ("increase", "rate")]
    peak = "SELECT 'peak', max(peak_bytes) FROM sys.profile WHERE query_id = (SELECT max(query_id) FROM sys.profile);\n"
    profiles = "".join(f"EXPLAIN ANALYZE {sql}{peak}" for sql in pair)
    return "\\timing on\n" + "".join(pair) * RUNS + "\\timing off\n" + profiles


def compare(fleet: str, columns: list[str], groupings: list[str]) -> None:
    cases = [(column, grouping) for column in columns for grouping in groupings]
    output = subprocess.run([SHELL, "-qAt"], input=load(fleet) + "".join(script(*case) for case in cases), text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True).stdout
    times = iter(float(ms) for ms in re.findall(r"^Time: ([\d.]+) ms", output, re.MULTILINE))
    peaks = iter(int(size) / 1e6 for size in re.findall(r"^peak\|(\d+)", output, re.MULTILINE))
    print(f"\n{fleet:28}{'increase, ms':>13}{'rate, ms':>10}{'ratio':>7}{'increase, MB':>14}{'rate, MB':>10}")
    for column, grouping in cases:
        turns = [next(times) for _ in range(2 * RUNS)]
        increase, rate = min(turns[0::2]), min(turns[1::2])
        print(f"{column + ' by ' + grouping:28}{increase:13.2f}{rate:10.2f}{rate / increase:7.2f}"
              f"{next(peaks):14.1f}{next(peaks):10.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleet", nargs="+", default=list(FLEETS), choices=FLEETS)
    parser.add_argument("--column", nargs="+", default=list(COLUMNS), choices=COLUMNS)
    parser.add_argument("--by", nargs="+", default=list(GROUPINGS), choices=GROUPINGS)
    options = parser.parse_args()
    for fleet in options.fleet:
        compare(fleet, options.column, options.by)


if __name__ == "__main__":
    main()

"""The Python package beside DuckDB's, both in memory on two threads. A time is the median of runs in which they take
turns. It needs pandas, polars, pyarrow and duckdb, so `make bench` runs it in the environment of `make test-python`."""

import importlib
import statistics
import subprocess
import sys
import time
from typing import Any, Callable

import counterdb
import numpy
import pandas
import polars
import pyarrow

ROWS, HOSTS, EVENTS, RUNS, SMALL_QUERIES = 10_000_000, 100, 10, 3, 2000
SMALL: list[tuple[str, str, list[int]]] = [("SELECT 1", "SELECT 1", []),
                                           ("a sum of 1,000 rows", "SELECT sum(i) FROM small WHERE k = $1", [3])]
Work = Callable[[], object]


def make_frame() -> pandas.DataFrame:
    """A sample of each series in turn, once a second."""
    row, random = numpy.arange(ROWS), numpy.random.default_rng(1)
    hosts = pyarrow.array([f"host-{i}" for i in range(HOSTS)])
    events = pyarrow.array([f"event-{i}" for i in range(EVENTS)])
    return pyarrow.table({"ts": pyarrow.array(row // (HOSTS * EVENTS) * 10**6, pyarrow.timestamp("us", "UTC")),
                          "host": hosts.take(row // EVENTS % HOSTS), "event": events.take(row % EVENTS),
                          "value": random.integers(0, 10**9, ROWS), "share": random.random(ROWS)}).to_pandas()


def compare(name: str, ours: Work, theirs: Work, each: int = 1, reset: Work = lambda: None) -> None:
    times: list[list[float]] = [[], []]
    for _ in range(RUNS):
        reset()
        for work, spent in zip((ours, theirs), times):
            start = time.perf_counter()
            kept = [work() for _ in range(each)]
            spent.append((time.perf_counter() - start) / each * 1000)
            kept.clear()
    our_ms, their_ms = statistics.median(times[0]), statistics.median(times[1])
    print(f"{name:32} {our_ms:10.4f} ms   DuckDB {their_ms:10.4f} ms   {their_ms / our_ms:5.1f}x", flush=True)


def main() -> None:
    def start(code: str) -> Work:
        return lambda: subprocess.run([sys.executable, "-c", code], check=True)
    compare("start Python and import", start("import counterdb"), start("import duckdb"), 3)

    db = counterdb.connect(threads=2)
    duck = importlib.import_module("duckdb").connect(config={"threads": 2})
    for engine in db.sql, duck.execute:
        engine("CREATE TABLE small AS SELECT i, i % 10 AS k FROM generate_series(1, 1000) g(i)")
    for name, sql, values in SMALL:
        compare(name, lambda: db.sql(sql, values).fetchall(), lambda: duck.execute(sql, values).fetchall(),
                SMALL_QUERIES)

    def append_to_duckdb(frame: Any) -> None:
        duck.register("frame", frame)
        duck.execute("CREATE TABLE t AS FROM frame")
    frame = make_frame()
    db.sql("SET client_min_messages = warning")
    for name, data in [("pandas", frame), ("polars", polars.from_pandas(frame))]:
        compare(f"append from {name}", lambda: db.append("t", data), lambda: append_to_duckdb(data),
                reset=lambda: [engine("DROP TABLE IF EXISTS t") for engine in (db.sql, duck.execute)])
    check = "SELECT count(*), sum(value), count(DISTINCT host) FROM t"
    assert db.sql(check).fetchall() == duck.execute(check).fetchall()

    compare("fetch to pandas", lambda: db.sql("TABLE t").df(), lambda: duck.sql("TABLE t").df())
    compare("fetch to polars", lambda: db.sql("TABLE t").pl(), lambda: duck.sql("TABLE t").pl())
    compare("fetch to pyarrow", lambda: db.sql("TABLE t").arrow(), lambda: duck.sql("TABLE t").to_arrow_table())


if __name__ == "__main__":
    main()

"""What the races share: reading the queries, loading the data, timing a query and comparing its answers."""

import argparse
import math
import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from .engines import Counterdb, Engine, Rows
from .shapes import Shape, Table

BUILD = Path(os.environ.get("BUILD", "build"))
RUNS_IN_A_TURN = 3
Queries = dict[str, dict[str, str]]  # By name, then by dialect.


@dataclass
class Run:
    figures: dict[str, float] = field(default_factory=dict)
    milliseconds: dict[str, float] = field(default_factory=dict)
    answers: dict[str, Rows] = field(default_factory=dict)


def read_queries(name: str, only: str) -> Queries:
    parts = re.split(r"^-- name: (\w+)\n", (Path(__file__).parent / f"{name}.sql").read_text(), flags=re.M)
    queries = {}
    for query, text in zip(parts[1::2], parts[2::2]):
        spellings = ["counterdb", *re.split(r"^-- (duckdb|clickhouse):\n", text, flags=re.M)]
        if re.search(only, query):
            queries[query] = {dialect: sql.strip() for dialect, sql in zip(spellings[::2], spellings[1::2])}
    return queries


@contextmanager
def data_of(table: Table, shape: Shape, folder: Path) -> Iterator[Path]:
    """A file with the table's rows: kept for later runs, or a pipe."""
    command = [str(BUILD / "bench" / "generate"), *table.generator_arguments()]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.resolve() / "-".join(table.generator_arguments())
    if shape.piped:
        with subprocess.Popen(command, stdout=subprocess.PIPE) as generator:
            assert generator.stdout
            yield Path(f"/proc/{os.getpid()}/fd/{generator.stdout.fileno()}")
        return
    if not path.exists():
        with path.with_suffix(".part").open("w") as file:
            subprocess.run(command, stdout=file, check=True)
        path.with_suffix(".part").rename(path)
    yield path


def load(engine: Engine, shape: Shape, folder: Path, run: Run) -> None:
    run.figures["load, s"] = 0
    for table in shape.tables:
        with data_of(table, shape, folder) as path:
            before, start = engine.stored_bytes(), time.perf_counter()
            engine.load(table, path)
            run.figures["load, s"] += time.perf_counter() - start
        stored = engine.stored_bytes() - before
        rows = int(engine.rows(engine.run(f"SELECT count(*) FROM {table.name};"))[0][0])
        if table.values > 0:
            run.figures[f"{table.name}, bytes a sample"] = max(stored, 1) / rows / table.values
    if isinstance(engine, Counterdb):
        loaded, peak = engine.stored_bytes() / 1e6, engine.memory("VmHWM") / 1e6
        print(f"counterdb: {loaded:.0f} MB loaded, {peak:.0f} MB at the peak")


def milliseconds(engine: Engine, sql: str) -> float:
    start = time.perf_counter()
    engine.run(sql)
    return (time.perf_counter() - start) * 1e3


def median_times(engines: list[Counterdb], sql: str, turns: int) -> list[float]:
    """The engines take turns, so that a busy moment on the machine slows them all."""
    times: list[list[float]] = [[] for _ in engines]
    for _ in range(turns):
        for engine, own in zip(engines, times):
            engine.run(sql)  # The other's turn has emptied the caches.
            own += [milliseconds(engine, sql) for _ in range(RUNS_IN_A_TURN)]
    return [statistics.median(own) for own in times]


def same_cell(left: str, right: str) -> bool:
    try:
        if left.lstrip("-").isdigit() and right.lstrip("-").isdigit():
            return int(left) == int(right)
        a, b = float(left), float(right)
        return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) or math.isnan(a) and math.isnan(b)
    except ValueError:
        pass
    try:
        return datetime.fromisoformat(left).replace(tzinfo=None) == datetime.fromisoformat(right).replace(tzinfo=None)
    except ValueError:
        return left == right


def same_rows(left: Rows, right: Rows) -> bool:
    return len(left) == len(right) and all(len(a) == len(b) and all(map(same_cell, a, b)) for a, b in zip(left, right))


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", default="", help="a regular expression for the queries' names")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--data", type=Path, default=BUILD / "bench" / "data", help="where the CSV files are kept")

"""Runs one round: a set of tables and a list of queries, all made from one seed."""

import math
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import oracle
from .data import make_data, setup_statements
from .dialect import ORDINARY, SERIES, SQLITE, render, time_text
from .queries import Queries

ALL_ON, ALL_OFF, SHRUNK = "disabled_optimizations = ''", "disabled_optimizations = 'all'", "debug_small_thresholds = on"
SOME_OFF = None  # Chosen by the round's seed.
SETTINGS = [(SERIES, 1, ALL_ON), (SERIES, 4, SHRUNK), (SERIES, 4, ALL_OFF), (SERIES, 1, SHRUNK), (SERIES, 4, ALL_ON),
            (ORDINARY, 1, ALL_ON), (ORDINARY, 4, SHRUNK), (ORDINARY, 1, ALL_OFF), (SERIES, 4, SOME_OFF)]
USED = "SELECT name FROM sys.optimizations WHERE used"
MARK = "-- next query"


@dataclass
class Difference:
    place: str
    setup: list
    sql: str
    problem: str

    def __str__(self):
        return f"{self.place}: {self.problem}\n{self.sql};"


def spell(value, kind):
    """As the shell's CSV does, except that doubles stay numbers. No text here holds a comma or a quote."""
    if value is None:
        return ""
    if kind in ("float", "approx"):
        return float(value)
    if kind == "text":
        return value if value and value == value.strip() else f'"{value}"'
    return time_text(value) if kind == "time" else "ft"[value] if kind == "bool" else str(value)


def parse(line, kinds):
    return tuple(float(field) if field and kind in ("float", "approx") else field
                 for field, kind in zip(line.split(","), kinds, strict=True))


def same_value(a, b):
    return a == b or isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9)


def sort_rows(rows):
    return sorted(rows, key=lambda row: [f"{value + 0:.8g}" if isinstance(value, float) else value for value in row])


def find_problem(query, expected, output):
    if output.startswith("ERROR:") or "\nERROR:" in output:
        return output[output.index("ERROR:"):].splitlines()[0]
    got = [parse(line, query.kinds) for line in output.splitlines()[1:]]
    if len(got) != len(expected):
        return f"{len(got)} rows, not {len(expected)}"
    if got == expected or not query.ordered and sorted(got, key=hash) == sorted(expected, key=hash):
        return None
    for a, b in zip(got, expected) if query.ordered else zip(sort_rows(got), sort_rows(expected)):
        if not all(map(same_value, a, b)):
            return f"{a}, not {b}"
    return None


def run_shell(shell, threads, setup, queries):
    """The output of each query. After a crash there are fewer."""
    setup = ["SET client_min_messages = warning", *setup]
    script = "".join(f"{sql};\n" for sql in setup) + "".join(f"\\echo '{MARK}'\n{sql};\n" for sql in queries)
    done = subprocess.run([shell, "--csv", f"--threads={threads}"], input=script, encoding="utf-8", timeout=600,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    loading, *outputs = done.stdout.split(MARK + "\n")
    assert outputs and "ERROR" not in loading, f"loading failed with status {done.returncode}: {loading[:2000]}"
    if done.returncode not in (0, 1) or len(outputs) < len(queries):
        outputs[-1] = f"ERROR: the shell ended with status {done.returncode}: {outputs[-1][-2000:]!r}"
    return outputs


def run_round(shell, seed, count, large, settings):
    """Gives the differences among `count` queries, and the names of the optimizations that they used."""
    rng = random.Random(seed)
    data = make_data(rng, large)
    connection, cases = oracle.connect(data), []
    while len(cases) < count:
        query = Queries(rng, data).query()
        rows = oracle.answer(connection, render(query.sql, SQLITE))
        if rows is not None:
            cases.append((query, [tuple(map(spell, row, query.kinds)) for row in rows]))
    connection.close()
    differences, used = [], set()
    for dialect, threads, setting in settings:
        setting = setting or some_off(shell, seed)
        setup = [f"SET {setting}", *setup_statements(data, dialect)]
        texts = [render(query.sql, dialect) for query, _ in cases]
        outputs = run_shell(shell, threads, setup, [*texts, USED])
        for (query, expected), sql, output in zip(cases, texts, outputs):
            if problem := find_problem(query, expected, output):
                place = f"seed {seed}, {dialect}, {threads} threads, {setting}"
                differences.append(Difference(place, setup, sql, problem))
        used.update(outputs[-1].split()[1:] if len(outputs) > len(cases) else ())
    return differences, used


def optimizations(shell):
    [names] = run_shell(shell, 1, [], ["SELECT name FROM sys.optimizations ORDER BY name"])
    return names.split()[1:]


def some_off(shell, seed):
    """A setting that switches a third off, so that each fast path also meets the others' general paths."""
    names = optimizations(shell)
    return f"disabled_optimizations = '{', '.join(random.Random(seed).sample(names, len(names) // 3))}'"


def run_listed(shell):
    """Like `run_round` for fast_paths.sql, whose reference is counterdb itself with every optimization off."""
    folder = Path(__file__).parent
    text = re.sub(r"^--.*", "", (folder / "fast_paths.sql").read_text(), flags=re.M).replace("$FOLDER", str(folder))
    statements = [sql.strip() for sql in text.split(";\n") if sql.strip()]
    queries = [sql for sql in statements if sql.startswith(("SELECT", "WITH"))]
    setup = [sql for sql in statements if sql not in queries]
    expected = run_shell(shell, 1, [f"SET {ALL_OFF}", *setup], queries)
    assert all(output.count("\n") > 1 and "ERROR" not in output for output in expected), "each query must give rows"
    differences, used = [], set()
    for threads, setting in (1, ALL_ON), (4, ALL_ON), (4, SHRUNK), (1, some_off(shell, 1)), (4, some_off(shell, 2)):
        *outputs, names = run_shell(shell, threads, [f"SET {setting}", *setup], [*queries, USED])
        differences += [Difference(f"{threads} threads, {setting}", setup, sql, f"{got[:200]!r}, not {wanted[:200]!r}")
                        for sql, got, wanted in zip(queries, outputs, expected, strict=True)
                        if sorted(got.splitlines()) != sorted(wanted.splitlines())]
        used.update(names.split()[1:])
    return differences, used

"""Prints docs/functions.md with its list of functions written anew, from sys.functions and each example's result.

Usage: reference.py SHELL PAGE
"""

import csv
import io
import subprocess
import sys
import tempfile
from pathlib import Path

MARKER = "from the registry. -->\n"
SEPARATOR = "-- next result --"
HEADINGS = {"operator": "Operators", "scalar": "Scalar functions", "aggregate": "Aggregates",
            "window": "Window functions", "table": "Table functions"}
# What examples may read. The page shows no result for those that do, since its reader cannot see their input.
PERF_STAT = "".join(f"{second}.0,{second}000,,cycles,1000000000,100.00,,\n" for second in (1, 2, 3))
FILES = {"runs/before.txt": PERF_STAT, "runs/after.txt": PERF_STAT.replace("000,,", "500,,"),
         "callgrind.out": "events: Ir\nfl=app.c\nfn=main\n3 1000\ntotals: 1000\n",
         "hosts.csv": "host,rack\na,1\n", "node.prom": "node_forks_total 7\n",
         "mpstat.txt": "10:00:00 CPU %usr %iowait %irq\n10:00:01 all 2.50 0.00 0.00\n"}
SETUP = ["\\import callgrind.out",
         "\\import runs/before.txt", "\\import runs/after.txt", "\\profile SELECT 1", "\\profile SELECT 2",
         "CREATE TABLE net (ts TIMESTAMP, bytes BIGINT CUMULATIVE) WITH (time = 'ts')",
         "INSERT INTO net VALUES ('2026-01-01 00:00:00', 100), ('2026-01-01 00:00:02', 300)"]


def results(shell: Path, queries: list[str]) -> list[list[list[str]]]:
    """Each query's rows. One that fails ends the program, with the shell's message."""
    commands = [*SETUP, *(command for query in queries for command in (f"\\echo {SEPARATOR}", query))]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "runs").mkdir()
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        done = subprocess.run([shell, "--csv", *(word for command in commands for word in ("-c", command))],
                              cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        sys.exit(done.stderr)
    return [list(csv.reader(io.StringIO(part)))[1:] for part in done.stdout.split(SEPARATOR + "\n")[1:]]


def as_query(kind: str, example: str) -> str:
    if example.startswith("SELECT"):
        return example
    return f"SELECT * FROM {example}" if kind == "table" else f"SELECT {example}"


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def code(text: str) -> str:
    return f"`{cell(text)}`" if text else ""


def reference(shell: Path) -> str:
    [functions] = results(shell, ["SELECT name, min(kind), min(summary), min(example) FROM sys.functions "
                                  "WHERE example IS NOT NULL GROUP BY name ORDER BY name"])
    queries = [as_query(kind, example) for _, kind, _, example in functions]
    tables: dict[str, list[str]] = {kind: [] for kind in HEADINGS}
    for (name, kind, summary, example), rows in zip(functions, results(shell, queries)):
        reads_input = kind == "table" or example.endswith("FROM net")
        result = "" if reads_input else "; ".join(", ".join(row) for row in rows)
        tables[kind if name[0].isalpha() else "operator"].append(
            f"| {code(name)} | {cell(summary)} | {code(example)} | {code(result)} |\n")
    header = "| Name | Meaning | Example | Result |\n|---|---|---|---|\n"
    return "".join(f"\n### {HEADINGS[kind]}\n\n{header}{''.join(lines)}" for kind, lines in tables.items())


if __name__ == "__main__":
    prose = Path(sys.argv[2]).read_text(encoding="utf-8").partition(MARKER)[0]
    sys.stdout.buffer.write((prose + MARKER + reference(Path(sys.argv[1]).resolve())).encode())

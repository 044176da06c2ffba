"""`record --simulate` against callgrind alone, and history() over 10,000 recordings."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

SHELL = (Path(os.environ.get("BUILD", "build")) / "counterdb").resolve()
WALK = Path(__file__).resolve().parents[1] / "tests/e2e/programs/walk.c"
RECORDINGS = 10_000
FILL = f"""
INSERT INTO samples (recording, host, name, run, ts, event, value, slot, running_pct)
SELECT n, 'ci', 'app', 1, TIMESTAMP '2026-01-01' + n * INTERVAL '1 hour', event,
       round(1e6 * (1 + 0.01 * random() + 0.03 * (n / 3000))), 1, 100
FROM generate_series(2, {RECORDINGS + 1}) AS numbers (n),
     (VALUES ('instructions'), ('l1d_misses'), ('llc_misses'), ('branch_misses')) AS events (event);
INSERT INTO recorded_runs (table_name, recording, run, command, exit_status, source, tags, cpu_model)
SELECT 'samples', n, 1, './app', 0, 'simulated', 'commit="' || n || '"', 'a CPU'
FROM generate_series(2, {RECORDINGS + 1}) AS numbers (n)"""


def run(folder: str, *command: object) -> tuple[float, str]:
    """The seconds that it took, and all that it printed."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout + done.stderr


def time_simulation(folder: str, name: str, command: list[str]) -> None:
    ours, alone = [], []
    for _ in range(3):
        seconds, said = run(folder, SHELL, "record", "--db", "runs", "--simulate", "--", *command)
        ours.append(seconds)
        caches = [f"--{cache}={int(size) << 10},{ways},64"
                  for cache, (size, ways) in zip(("D1", "LL"), re.findall(r"(\d+) KiB \w+ \((\d+)-way\)", said))]
        alone.append(run(folder, "valgrind", "--tool=callgrind", "--cache-sim=yes", "--branch-sim=yes",
                         "--trace-children=yes", *caches, *command)[0])
    print(f"record --simulate, {name}: {min(ours):.2f} s, {min(ours) / min(alone):.2f} times callgrind alone")


def time_history(folder: str) -> None:
    run(folder, SHELL, "record", "--db", "history", "true")
    run(folder, SHELL, "history", "-c", FILL)
    for event in ("instructions", "l1d_mpki"):
        query = f"SELECT count(*), count(change_pct) FROM history('app', '{event}')"
        _, said = run(folder, SHELL, "history", "-c", "\\timing on", *["-c", query] * 5)
        best = min(map(float, re.findall(r"Time: ([\d.]+) ms", said)))
        print(f"history() of {event} over {RECORDINGS:,} recordings: {best:.1f} ms")


with tempfile.TemporaryDirectory() as scratch:
    run(scratch, "cc", "-O1", "-gdwarf-4", "-pthread", WALK, "-o", "walk")
    time_simulation(scratch, "a matrix", ["./walk", "rows", "columns"])
    time_simulation(scratch, "a pipeline", ["sh", "-c", "seq 20000 | sort | wc"])
    time_history(scratch)

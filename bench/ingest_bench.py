"""Counters as they really arrive, a few samples a durable commit: time, bytes written, memory, and opening again.

Arguments choose among the parts: ticks, fleet, window, still. The shell runs on one thread, in a folder under TMPDIR.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

SHELL = Path(os.environ.get("BUILD", "build")).resolve() / "counterdb"
PARTS = sys.argv[1:] or ["ticks", "fleet", "window", "still"]
START = "TIMESTAMP '2026-01-01'"
COUNT = "(random() * 1e6)::BIGINT"


class Database:
    def __init__(self, folder: str) -> None:
        self.process = subprocess.Popen([SHELL, "-qAt", "--threads=1", folder], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True)

    def ask(self, sql: str) -> str:
        """The one line that the statements print."""
        assert self.process.stdin is not None and self.process.stdout is not None
        print(f"{sql};", file=self.process.stdin, flush=True)
        return self.process.stdout.readline()

    def milliseconds(self, sql: str) -> float:
        start = time.perf_counter()
        self.ask(f"{sql}; SELECT 1")
        return (time.perf_counter() - start) * 1e3

    def figure(self, file: str, name: str) -> int:
        return int(Path(f"/proc/{self.process.pid}/{file}").read_text().partition(f"{name}:")[2].split()[0])

    def close(self) -> None:
        self.process.communicate()
        if self.process.returncode != 0:
            raise SystemExit("a statement failed")


def table(key: str = "metric, host", value: str = "BIGINT") -> str:
    return f"CREATE TABLE m (ts TIMESTAMP, host INTEGER, metric INTEGER, v {value}) WITH (series='{key}', time='ts')"


def insert(first_tick: int, ticks: int, first: int, series: int, value: str = COUNT) -> str:
    return (f"INSERT INTO m SELECT {START} + k * INTERVAL '1 second', s / 100, s % 100, {value} "
            f"FROM generate_series({first_tick}, {first_tick + ticks - 1}) k (k), "
            f"generate_series({first}, {first + series - 1}) s (s)")


def measure(label: str, setup: str, commits: Iterable[str], samples_each: int) -> None:
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        database = Database(folder)
        database.milliseconds(f"{setup}; CHECKPOINT")
        before = database.figure("io", "wchar")
        times = sorted(database.milliseconds(sql) for sql in commits)
        written = (database.figure("io", "wchar") - before) / len(times) / samples_each
        data, peak = int(database.ask("SELECT sum(bytes) FROM sys.storage")), database.figure("status", "VmHWM")
        database.close()
        database = Database(folder)
        opening = database.milliseconds("SET threads = 1")
        database.close()
    print(f"{label}: {written:.1f} bytes written a sample; median {times[len(times) // 2]:.2f} ms, "
          f"99th percentile {times[len(times) * 99 // 100]:.2f} ms; {data / 2**20:.0f} MB of data, "
          f"peak {peak / 1024:.0f} MB; opens in {opening:.0f} ms", flush=True)


def main() -> None:
    if "ticks" in PARTS:
        measure("100,000 series, a sample each", table(), (insert(i, 1, 0, 100000) for i in range(400)), 100000)
    for key in ("metric, host", "host, metric") if "fleet" in PARTS else ():
        measure(f"1,000 hosts commit their own 100 samples, keyed by {key}",
                f"{table(key)}; {insert(0, 32, 0, 100000)}", (insert(32, 1, 100 * i, 100) for i in range(1000)), 100)
    if "window" in PARTS:
        delete = f"DELETE FROM m WHERE ts < {START} + INTERVAL '1 second' * "
        measure("2,000 series, a sample in and one out", f"{table()}; {insert(0, 1000, 0, 2000)}",
                (f"{insert(1000 + i, 1, 0, 2000)}; {delete}{i + 1}" for i in range(200)), 2000)
    if "still" in PARTS:
        value = "s::BIGINT * s % 1000003 + CASE WHEN s % 5 = 0 THEN k * 1000 + (random() * 1000)::BIGINT ELSE 0 END"
        measure("50 hosts commit 1,000 doubles, of which four in five stand still", table("host, metric", "DOUBLE"),
                (insert(i // 50, 1, i % 50 * 1000, 1000, value) for i in range(5000)),
                1000)


if __name__ == "__main__":
    main()

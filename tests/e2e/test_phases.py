"""phases() on seeded recordings. tests/sql/phases.test has its figures."""

import math
import random

RATES = {"cycles": 3e8, "instructions": 4e8, "branch-misses": 2e6, "cache-misses": 5e5, "context-switches": 3}


def write_run(file, rng, slows_at=math.inf):
    """The load drifts, and each event has noise of its own on top of that."""
    print("# started on Wed Jan  1 00:00:00 2025\n", file=file)
    noise, drift, load = rng.choice([0.01, 0.1, 0.3]), rng.choice([0, 0.5, 0.8]), 0
    for interval in range(1, rng.choice([60, 150, 400])):
        load = drift * load + rng.gauss(0, noise)
        for event, rate in RATES.items():
            slowing = 0.6 if event == "instructions" and interval > slows_at else 1
            count = round(rate * slowing * math.exp(load + rng.gauss(0, noise / 3)))
            print(f"{interval / 10:.9f},{count},,{event},100000000,100.00,,", file=file)


def phases_of_runs(shell, runs, slows_at):
    rng = random.Random(1)
    for run in range(runs):
        with open(shell.folder / f"{run}.csv", "w") as file:
            write_run(file, rng, slows_at)
    commands = [command for run in range(runs)
                for command in (f"IMPORT '{run}.csv'", "SELECT count(*), max(start) FROM phases()")]
    return [line.split("|") for line in shell.output(*commands, options=["-qAt"]).splitlines()]


def test_stationary_runs_seldom_have_phases(shell):
    found = phases_of_runs(shell, 100, math.inf)
    assert len(found) == 100 and sum(count != "1" for count, _ in found) <= 5


def test_a_drop_in_ipc_is_found_under_a_noisy_load(shell):
    found = phases_of_runs(shell, 30, 30)
    assert sum(count == "2" and abs(float(start) - 3) < 0.25 for count, start in found) >= 27

"""The counter functions on seeded random series, against their definition written out plainly."""

import random
from collections import defaultdict

import pytest

KINDS = ["DELTA", "CUMULATIVE", "CUMULATIVE WRAPS AT 100000"]
SECONDS = 6000


def make_series(rng):
    """Samples of uneven length and pace, with NULLs and decreases."""
    start = rng.choice([0, 1, rng.randrange(SECONDS)])
    end = rng.choice([SECONDS, rng.randrange(start, SECONDS) + 1])
    second, total, samples = start, rng.randrange(100000), []
    while second < end:
        total = rng.randrange(50) if rng.random() < 0.002 else (total + rng.randrange(900)) % 100000
        samples.append((second, None if rng.random() < 0.02 else total))
        second += rng.choice([1, 1, 1, 2, 7])
    return samples


def increments(kind, samples):
    """Each known increment as (second, amount, seconds covered or None)."""
    before = None
    for second, value in samples:
        if value is not None and kind == "DELTA":
            yield second, value, before and second - before[0]
        elif value is not None and before:
            restart = value + 100000 - before[1] if "WRAPS" in kind else value
            yield second, value - before[1] if value >= before[1] else restart, second - before[0]
        if value is not None or kind == "DELTA":
            before = second, value


def stop(samples, now):
    """The time of the one row after which a series does not continue, if there is one."""
    awaited = len(samples) > 2 and now - samples[-1][0] < samples[-1][0] - samples[-2][0]
    return None if awaited else samples[-1][0]


def rate(by_series, stops):
    """The four steps of docs/counters.md. Both arguments go by the series' number."""
    extents = {number: (rows[0][0] - rows[0][2], rows[-1][0]) for number, rows in by_series.items()}
    first_row = min(rows[0][0] for rows in by_series.values())
    group_start = max(start for start, _ in extents.values() if start < first_row)
    last_row = max(end for _, end in extents.values())
    total, measured = 0, set()
    for number, rows in by_series.items():
        start, end = extents[number]
        covered = sum(row[2] for row in rows)
        goes_on = end != stops[number] or any(s < end < e for s, e in extents.values())
        if goes_on and (last_row - end) * len(rows) <= 2 * covered:
            end = last_row
        seconds = range(max(start, group_start), end)
        total += sum(row[1] for row in rows) / covered * len(seconds)
        measured.update(seconds)
    return total / len(measured)


@pytest.fixture(params=[(kind, seed) for kind in KINDS for seed in (1, 2)], ids=str)
def loaded(request, shell):
    """A generator, each series' increments and stop, and the commands that load the samples, some of them late."""
    kind, seed = request.param
    rng = random.Random(seed)
    series = [make_series(rng) for _ in range(12)]
    files = {"early.csv": [], "late.csv": []}
    for number, samples in enumerate(series):
        for second, value in samples:
            line = f"1970-01-01 {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02},{number},"
            line += "" if value is None else str(value)
            files["late.csv" if rng.random() < 0.05 else "early.csv"].append(line)
    commands = [f"CREATE TABLE t (ts TIMESTAMP, s INTEGER, v BIGINT {kind}) WITH (series = 's', time = 'ts')"]
    for name, lines in files.items():
        (shell.folder / name).write_text("\n".join(lines) + "\n")
        commands.append(f"COPY t FROM '{name}' (FORMAT csv, HEADER false)")
    stops = [stop(samples, max(other[-1][0] for other in series)) for samples in series]
    return rng, [list(increments(kind, samples)) for samples in series], stops, commands


def test_the_parts_of_any_split_add_up_to_the_whole(loaded, shell):
    rng, series, _, commands = loaded
    whole = sum(amount for rows in series for _, amount, _ in rows)
    sums = ["(SELECT increase(v) FROM t)"]
    for _ in range(12):
        width = f"{int(10 ** rng.uniform(5.5, 10))} us"
        sums.append(f"(SELECT sum(n) FROM (SELECT increase(v) AS n FROM t GROUP BY time_bucket('{width}', ts)) p)")
        cuts = [0, *sorted(rng.randrange(2 * SECONDS) / 2 for _ in range(rng.randint(1, 5))), SECONDS]
        sums.append(" + ".join(
            f"(SELECT coalesce(increase(v), 0) FROM t WHERE ts >= to_timestamp({low}) AND ts < to_timestamp({high}))"
            for low, high in zip(cuts, cuts[1:])))
    assert shell.rows(*commands, "SELECT " + ", ".join(sums)) == [[str(whole)] * len(sums)]


def test_each_bucket_has_the_rate_of_the_definition(loaded, shell):
    rng, series, stops, commands = loaded
    width = rng.choice([5, 60, 600])
    buckets = defaultdict(lambda: defaultdict(list))
    for number, rows in enumerate(series):
        for row in rows:
            if row[2] is not None:
                buckets[row[0] // width * width][number].append(row)
    rows = shell.rows(*commands, f"SELECT extract(epoch FROM time_bucket('{width} s', ts)), rate(v) FROM t GROUP BY 1")
    expected = {start: rate(by_series, stops) for start, by_series in buckets.items()}
    assert {int(start): float(value) for start, value in rows if value} == pytest.approx(expected, rel=1e-12)

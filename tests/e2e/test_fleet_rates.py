"""`rate` over seeded random fleets, against the truth of the generator.

Each host counts at a steady pace of its own, and is read at its own interval and phase. Some begin late, end early or
go unread for a while. In a bucket, only the hosts that do one of those things near it may be missing from the rate.
"""

import random
from dataclasses import dataclass, replace

import pytest

SECONDS = 3600
COLUMNS = {"total": "BIGINT CUMULATIVE", "gain": "BIGINT DELTA", "timed": "DOUBLE PRECISION DELTA OVER seconds"}


@dataclass
class Host:
    pace: int  # A millisecond.
    interval: int
    times: list
    events: list  # Stretches of time in which it starts, ends or is away.

    def is_steady(self, begin, end):
        return all(last + 2 * self.interval < begin or first - self.interval >= end for first, last in self.events)

    def is_alive(self, time):
        return self.events[0][0] <= time <= self.events[1][0]


def make_host(rng, aligned, lasts):
    interval = 15000 if aligned and lasts else rng.choice([1000, 5000, 7000, 15000, 30000])
    born, dies = (0, SECONDS * 1000) if lasts else sorted(rng.sample(range(0, SECONDS * 1000, 60000), 2))
    phase, jitter = (0, 0) if aligned and lasts else (rng.randrange(interval), rng.choice([0, interval // 10]))
    times = [time + rng.randint(0, jitter) for time in range(born + phase, dies + interval, interval)]
    events = [(times[0], times[0]), (2 * dies, 2 * dies) if aligned and lasts else (times[-1], times[-1])]
    if not lasts and len(times) > 4 and rng.random() < 0.5:
        left, back = sorted(rng.sample(range(len(times)), 2))
        events.append((times[left], times[back]))
        times = times[:left + 1] + times[back:]
    return Host(rng.choice([0, 1, 1, 2, 50]), interval, times, events)


def idle_newcomer(born):
    times = list(range(born, born + 60000, 1000))
    return Host(0, 1000, times, [(times[0], times[0]), (times[-1], times[-1])])


def cut_off(hosts, now):
    """The hosts as they are known at that time. Those that go on are not affected by it."""
    known = [replace(host, times=[time for time in host.times if time <= now]) for host in hosts]
    return [host for host in known if host.times]


def load(hosts, shell):
    with open(shell.folder / "fleet.csv", "w") as out:
        for number, host in enumerate(hosts):
            for before, time in zip([host.times[0], *host.times], host.times):
                gain = (time - before) * host.pace
                print(time, number, (time - before) / 1000, time * host.pace, gain, gain, sep=",", file=out)
    columns = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
    return [f"CREATE TABLE t (ts BIGINT, host INTEGER, seconds DOUBLE PRECISION, {columns})"
            " WITH (series = 'host', time = 'ts', time_unit = 'ms')",
            "COPY t FROM 'fleet.csv' (FORMAT csv, HEADER false)"]


def check(hosts, begin, end, rates):
    """Gives whether the truth left no room at all."""
    steady = sum(1000 * host.pace for host in hosts if host.is_steady(begin, end) and host.is_alive(begin))
    share = sum(1000 * host.pace for host in hosts if not host.is_steady(begin, end))
    for rate in rates:
        assert steady * (1 - 1e-9) <= float(rate) <= (steady + share) * (1 + 1e-9), (begin, end)
    return share == 0


@pytest.mark.parametrize("seed", range(8))
def test_each_bucket_is_within_the_affected_hosts_share_of_the_truth(seed, shell):
    rng = random.Random(seed)
    aligned = seed % 4 == 0
    hosts = [make_host(rng, aligned, lasts) for lasts in [True] * 20 + [False] * rng.choice([2, 6, 25])]
    if aligned:  # Newcomers begin after the fleet's last row in a bucket, and the table ends in such a bucket.
        hosts += [idle_newcomer(1000 * (end - rng.randint(6, 14))) for end in range(900, SECONDS + 1, 900)]
        hosts = cut_off(hosts, SECONDS * 1000 - 1000)
    rng.shuffle(hosts)
    width = rng.choice([45000, 60000, 100000])
    buckets = f"SELECT ts / {width} * {width}, ts / {width} * {width} + {width}, " + ", ".join(
        f"rate({name})" for name in COLUMNS)
    frames = f"SELECT DISTINCT ts - {width}, ts + 1, " + ", ".join(f"rate({name}) OVER w" for name in COLUMNS)
    rows = shell.rows(*load(hosts, shell), f"""
        SELECT * FROM (
          {buckets} FROM t GROUP BY 1, 2
          UNION ALL {buckets} FROM (SELECT * FROM t ORDER BY total % 97, ts DESC LIMIT 10000000) GROUP BY 1, 2
          UNION ALL SELECT * FROM ({frames} FROM t WINDOW w AS (ORDER BY ts RANGE {width} PRECEDING)) AS f (b)
            WHERE b % 5000 = 0
        ) AS rates (b, e) WHERE b >= 0 AND e <= {SECONDS * 1000}""")
    exact = [check(hosts, int(begin), int(end), rates) for begin, end, *rates in rows]
    assert len(exact) >= 2 * (SECONDS * 1000 // width)
    assert any(exact) or len(hosts) > 30

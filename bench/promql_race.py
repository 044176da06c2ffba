"""Dashboard queries in SQL against the same in PromQL, each asked of its server on loopback.

They are the ten of docs/remote-write.md and some more. The answers must agree. A time is the median of several runs,
up to the whole answer for counterdb, and up to its first byte for VictoriaMetrics.
"""

import http.client
import json
import math
import re
import select
import statistics
import time
import urllib.parse
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2

PAGE = (Path(__file__).resolve().parent.parent / "docs/remote-write.md").read_text()
DOCUMENTED = re.findall(r"^\| `(.+)` \| `(SELECT .+)` \|$", PAGE, re.MULTILINE)
RUNS, RECENT_MS, PANEL_MS, STEP_MS = 21, 300_000, 1_200_000, 60_000

CPU, DISK, HOST = "node_cpu_seconds_total", "node_disk_read_bytes_total", "node-3:9100"
INSTANT = [
    (f'sum by (mode) (rate({CPU}{{instance="{HOST}"}}[5m]))',
     f"SELECT label(labels, 'mode'), rate(value) FROM recent WHERE name = '{CPU}' AND instance = '{HOST}' GROUP BY 1"),
    (f'node_load1{{instance="{HOST}"}}',
     f"SELECT last(value, ts) FROM recent WHERE name = 'node_load1' AND instance = '{HOST}'"),
    (f'sum by (instance) (rate({CPU}{{mode=~"user|system"}}[5m]))',
     f"SELECT instance, rate(value) FROM recent WHERE name = '{CPU}' AND label(labels, 'mode') ~ '^(user|system)$'"
     " GROUP BY 1"),
    (f'topk(5, sum by (instance) (rate({DISK}{{device!~"dm-.*"}}[5m])))',
     f"SELECT instance, rate(value) FROM recent WHERE name = '{DISK}' AND label(labels, 'device') !~ '^dm-'"
     " GROUP BY 1 ORDER BY 2 DESC NULLS LAST LIMIT 5"),
    (f"increase({DISK}[5m]) + increase(node_disk_written_bytes_total[5m])",
     f"SELECT labels, r.bytes + w.bytes FROM (SELECT labels, increase(value) AS bytes FROM recent WHERE name = '{DISK}'"
     " GROUP BY 1) r JOIN (SELECT labels, increase(value) AS bytes FROM recent"
     " WHERE name = 'node_disk_written_bytes_total' GROUP BY 1) w USING (labels)"),
    ('max by (instance) (max_over_time({__name__=~"node_memory_.*"}[5m]) keep_metric_names)',
     "SELECT instance, max(value) FROM recent WHERE name ~ '^node_memory_' GROUP BY 1"),
]
RANGES = [
    ("avg_over_time(node_load1[1m])",
     "SELECT minute, instance, avg(value) FROM panel WHERE name = 'node_load1' GROUP BY 1, 2 ORDER BY 1"),
    (f"sum by (mode) (rate({CPU}[1m]))",
     f"SELECT minute, label(labels, 'mode'), rate(value) FROM panel WHERE name = '{CPU}' GROUP BY 1, 2 ORDER BY 1"),
    (f'sum by (instance) (rate({CPU}{{mode!="idle"}}[1m]))',
     f"SELECT minute, instance, rate(value) FROM panel WHERE name = '{CPU}' AND label(labels, 'mode') <> 'idle'"
     " GROUP BY 1, 2 ORDER BY 1"),
    (f'rate({DISK}{{instance="{HOST}"}}[1m])',
     f"SELECT minute, labels, rate(value) FROM panel WHERE name = '{DISK}' AND instance = '{HOST}'"
     " GROUP BY 1, 2 ORDER BY 1"),
    ("node_memory_MemFree_bytes / node_memory_MemTotal_bytes",
     "SELECT f.minute, f.instance, last(f.value / t.value, ts) FROM panel f JOIN panel t USING (labels, ts)"
     " WHERE f.name = 'node_memory_MemFree_bytes' AND t.name = 'node_memory_MemTotal_bytes' GROUP BY 1, 2 ORDER BY 1"),
]


def create_views(cursor: Any, end_ms: int) -> None:
    for name, width in ("recent", RECENT_MS), ("panel", PANEL_MS):
        cursor.execute(f"CREATE OR REPLACE VIEW {name} AS SELECT *, label(labels, 'instance') AS instance"
                       + (", time_bucket('1 minute', ts) AS minute" if name == "panel" else "")
                       + f" FROM prometheus WHERE ts > to_timestamp({(end_ms - width) / 1000})"
                       f" AND ts <= to_timestamp({end_ms / 1000})")


def ask_sql(cursor: Any, sql: str) -> tuple[float, list[float]]:
    start = time.perf_counter()
    cursor.execute(sql)
    return time.perf_counter() - start, sorted(row[-1] for row in cursor.fetchall() if row[-1] is not None)


def ask_promql(connection: http.client.HTTPConnection, path: str) -> tuple[float, list[float]]:
    connection.putrequest("GET", path)
    start = time.perf_counter()
    connection.endheaders()
    select.select([connection.sock], [], [])
    seconds = time.perf_counter() - start
    result = json.load(connection.getresponse())["data"]["result"]
    values = (float(value) for series in result for _, value in series.get("values") or [series["value"]])
    return seconds, sorted(filter(math.isfinite, values))  # A division by zero is NULL in SQL.


def promql_path(query: str, is_range: bool, end_ms: int) -> str:
    times = ({"start": (end_ms - PANEL_MS + STEP_MS) / 1000, "end": end_ms / 1000, "step": STEP_MS / 1000}
             if is_range else {"time": end_ms / 1000})
    return f"/api/v1/query{'_range' * is_range}?" + urllib.parse.urlencode({"query": query, **times})


def race(sql_address: str, promql_port: int, latest_ms: int) -> None:
    """On data that covers the 22 minutes up to `latest_ms`. VictoriaMetrics must run with -search.disableCache."""
    end_ms = latest_ms // STEP_MS * STEP_MS - 1  # A bucket includes its start, and a range of PromQL its end.
    with (closing(psycopg2.connect(sql_address)) as database,
          closing(http.client.HTTPConnection("127.0.0.1", promql_port)) as connection):
        database.autocommit = True
        cursor = database.cursor()
        create_views(cursor, end_ms)
        print(f"{'rows':>6} {'SQL ms':>8} {'PromQL':>8} {'ratio':>6}")
        for title, queries in ("The page's", DOCUMENTED), ("At an instant", INSTANT), ("By the minute", RANGES):
            print(title)
            for query, sql in queries:
                ours = [ask_sql(cursor, sql) for _ in range(RUNS)]
                theirs = [ask_promql(connection, promql_path(query, queries is RANGES, end_ms)) for _ in range(RUNS)]
                values, expected = ours[-1][1], theirs[-1][1]
                if not (0 < len(values) == len(expected)
                        and all(math.isclose(a, b, rel_tol=1e-6) for a, b in zip(values, expected))):
                    raise SystemExit(f"{query}: the answers differ: {values[-5:]} and {expected[-5:]}")
                sql_ms, promql_ms = (statistics.median(seconds for seconds, _ in runs) * 1e3 for runs in (ours, theirs))
                print(f"{len(values):6} {sql_ms:8.3f} {promql_ms:8.3f} {promql_ms / sql_ms:6.1f}  {query}", flush=True)

"""Debian's Prometheus scrapes its node exporter and itself, and writes to counterdb."""

import contextlib
import json
import re
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from servers import Server

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/programs/usr/bin"
PAGE = (ROOT / "docs/remote-write.md").read_text()
QUERIES = re.findall(r"^\| `(.+)` \| `(SELECT .+)` \|$", PAGE, re.MULTILINE)

pytestmark = pytest.mark.skipif(not (PROGRAMS / "prometheus").exists(), reason="run make test-prometheus")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(name, port, *options):
    with subprocess.Popen([PROGRAMS / name, f"--web.listen-address=127.0.0.1:{port}", *options],
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def exporter(port):
    collectors = [f"--collector.{name}" for name in ["cpu", "loadavg", "meminfo", "netdev", "stat", "vmstat"]]
    return running("prometheus-node-exporter", port, "--collector.disable-defaults", *collectors)


def prometheus(folder, port, node_port, server):
    (folder / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "500ms"},
        "scrape_configs": [{"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}
                           for job, target in [("node", node_port), ("prometheus", port)]],
        "remote_write": [{"url": server.write_url, "basic_auth": {"username": "writer", "password": "secret"},
                          "queue_config": {"batch_send_deadline": "100ms", "max_backoff": "100ms", "max_shards": 1},
                          "metadata_config": {"send_interval": "1s"}}]}))
    return running("prometheus", port, f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb")


def scrapes(server, job, up, after=0, count=1):
    """Waits for so many scrapes after a time, and gives the milliseconds of all that there are."""
    for _ in range(600):
        found = server.run_psql("SELECT round(extract(epoch FROM ts) * 1000)::bigint FROM prometheus WHERE name = 'up'"
                                f" AND value = {up} AND label(labels, 'job') = '{job}' ORDER BY ts").stdout
        if len(times := [int(line) for line in found.split() if int(line) > after]) >= count:
            return times
        time.sleep(0.2)
    raise AssertionError(server.log.read_text())


def promql(port, query, milliseconds):
    parameters = urllib.parse.urlencode({"query": query, "time": milliseconds / 1000})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/api/v1/query?{parameters}", timeout=60) as reply:
        return json.load(reply)["data"]["result"]


def check_samples(server, port, until):
    def labels(metric):
        return ",".join(f"{name}={json.dumps(value)}" for name, value in sorted(metric.items()) if name != "__name__")

    theirs = [(series["metric"]["__name__"], labels(series["metric"]), round(seconds * 1000), repr(float(value)))
              for series in promql(port, '{job=~".+"}[1h]', until) for seconds, value in series["values"]]
    rows = server.psql("SELECT name, round(extract(epoch FROM ts) * 1000)::bigint AS ms, value, labels FROM prometheus"
                       f" WHERE value IS NOT NULL AND round(extract(epoch FROM ts) * 1000) <= {until}")
    ours = [(name, rest, int(ms), repr(float(value)))
            for name, ms, value, rest in (row.split("|", 3) for row in rows.splitlines())]
    assert len(theirs) > 1000 and sorted(ours) == sorted(theirs)


def set_recent(server, first, last):
    server.psql("CREATE OR REPLACE VIEW recent AS SELECT *, label(labels, 'instance') AS instance FROM prometheus"
                f" WHERE ts > to_timestamp({first / 1000}) AND ts <= to_timestamp({last / 1000})")


def check_query(server, port, query, sql, first, last):
    """Both edges of the range are scrapes, so PromQL has nothing to extrapolate."""
    set_recent(server, first, last)
    width = last - first - ("_over_time" in query)  # PromQL's range includes its start.
    theirs = sorted(float(series["value"][1]) for series in promql(port, query.replace("5m", f"{width}ms"), last))
    ours = sorted(float(row.rpartition("|")[2]) for row in server.psql(sql).splitlines())
    assert theirs and ours == pytest.approx(theirs, rel=1e-6, abs=1e-9), query
    return ours


@pytest.mark.measured
def test_every_sample_arrives_once_and_the_pages_queries_agree_with_promql(tmp_path):
    port, node_port = free_port(), free_port()
    options = ["--http-port", free_port(), tmp_path / "db"]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server(*options))
        server.psql("CREATE USER writer PASSWORD 'secret'")
        with exporter(node_port):
            stack.enter_context(prometheus(tmp_path, port, node_port, server))
            first = scrapes(server, "node", 1, count=4)[1]
            server.kill()
            time.sleep(1)
            server = stack.enter_context(Server(*options))
        down = scrapes(server, "node", 0, after=time.time() * 1000)[0]
        with exporter(node_port):
            last = scrapes(server, "node", 1, after=down, count=2)[-1]
            own = scrapes(server, "prometheus", 1)
            for job in "node", "prometheus":  # A request may hold only a part of a scrape.
                scrapes(server, job, 1, after=max(last, own[-1]))
        check_samples(server, port, last)
        assert server.psql("SELECT count(*) > 0 FROM prometheus WHERE name = 'node_load1' AND value IS NULL") == "t\n"
        assert len(QUERIES) == 10
        for query, sql in QUERIES:
            edges = (own[2], own[-1]) if "histogram" in query else (first, last)
            answer = check_query(server, port, query, sql, *edges)
            assert "resets" not in query or answer == [1]
            if "[5m]" not in query:  # While the exporter was down, stale markers had ended its series.
                set_recent(server, first, down)
                assert promql(port, query, down) == [] and server.psql(sql) == f"127.0.0.1:{node_port}|\n"
        table, rollup = re.findall(r"^(?:CREATE TABLE|INSERT INTO) hourly[^;]+;", PAGE, re.MULTILINE)
        assert server.psql(table, rollup, rollup, "SELECT max(mean) FROM hourly WHERE name = 'up'").endswith("\n1\n")
        assert server.psql("SELECT expired + conflicting + invalid + refused_requests FROM sys.remote_write") == "0\n"

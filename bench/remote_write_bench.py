"""A fleet's scrapes by Prometheus remote write: samples a second, CPU, memory and bytes written, on loopback.

Each host sends a request a scrape, with a sample for each of its series, of which four in five stand still. counterdb
answers once they are durable. VictoriaMetrics, if it is installed, gets the same requests; it answers first and stores
later. Then the two race on queries. Arguments: the numbers of hosts (4 or more) and of scrapes (90 or more).
"""

import base64
import http.client
import os
import random
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import promql_race
import snappy

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
HOSTS, SCRAPES = map(int, sys.argv[1:] or (30, 120))
SERIES, SENDERS, INTERVAL_MS, LOOPBACK = 3000, 5, 15000, "127.0.0.1"
HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy",
           "Authorization": "Basic " + base64.b64encode(b"bench:bench").decode()}


def varint(number: int) -> bytes:
    out = bytearray()
    while number > 127:
        out.append(128 + number % 128)
        number //= 128
    return bytes([*out, number])


def nested(tag: int, *parts: bytes) -> bytes:
    return varint(8 * tag + 2) + varint(sum(map(len, parts))) + b"".join(parts)


def exporter_series() -> list[dict[str, str]]:
    """What the queries ask for, among other metrics."""
    modes = ["idle", "iowait", "irq", "nice", "softirq", "steal", "system", "user"]
    named = [{"__name__": f"node_{name}"} for name in ["load1", "vmstat_pgfault", "context_switches_total",
                                                       "memory_MemFree_bytes", "memory_MemTotal_bytes"]]
    named += [{"__name__": "node_cpu_seconds_total", "cpu": str(cpu), "mode": mode}
              for cpu in range(8) for mode in modes]
    named += [{"__name__": f"node_disk_{name}_bytes_total", "device": f"{kind}{number}"}
              for name in ["read", "written"] for kind in ["dm-", "nvme"] for number in range(8)]
    named += [{"__name__": "promhttp_metric_handler_requests_total", "code": code} for code in ["200", "500", "503"]]
    others = [{"__name__": f"node_subsystem_metric_{series // 6}_total", "device": f"device{series % 6}"}
              for series in range(SERIES - len(named))]
    return named + others


def time_series(host: int, labels: dict[str, str], value: float, ending: bytes) -> bytes:
    """With one sample, whose value is the eight bytes before `ending`."""
    pairs = sorted({**labels, "instance": f"node-{host}:9100", "job": "node"}.items())
    return nested(1, *(nested(1, nested(1, name.encode()), nested(2, text.encode())) for name, text in pairs),
                  nested(2, b"\x09", struct.pack("<d", value), ending))


def histograms(start_ms: int, hosts: int, count: int) -> Iterator[bytes]:
    """A node exporter has none. A request holds a scrape of every host's."""
    bounds = ["0.1", "0.2", "0.4", "1", "3", "8", "20", "60", "120", "+Inf"]
    for scrape in range(count):
        yield snappy.compress(b"".join(
            time_series(host, {"__name__": "prometheus_http_request_duration_seconds_bucket", "le": bound},
                        scrape * (host + 10) * (place + 1) // (place + 3),
                        b"\x10" + varint(start_ms + INTERVAL_MS * scrape + 7 * host))
            for host in range(hosts) for place, bound in enumerate(bounds)))


def scrapes(host: int, start_ms: int) -> Iterator[bytes]:
    dice = random.Random(host)
    endings = [b"\x10" + varint(start_ms + INTERVAL_MS * scrape + 7 * host) for scrape in range(SCRAPES)]
    fronts = [time_series(host, labels, 0, endings[0])[:-8 - len(endings[0])] for labels in exporter_series()]
    values = [int(10 ** dice.uniform(0, 10)) for _ in fronts]
    parts = [front + struct.pack("<d", value) for front, value in zip(fronts, values)]
    moving = {series: 10 ** dice.uniform(1, 5) for series in dice.sample(range(SERIES), SERIES // 5)}
    for ending in endings:
        for series, most in moving.items():
            values[series] += int(dice.random() * most)
            parts[series] = fronts[series] + struct.pack("<d", values[series])
        yield snappy.compress(ending.join(parts) + ending)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(command: list[str], port: int) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                time.sleep(0.5)
                with socket.socket() as probe:
                    if probe.connect_ex((LOOPBACK, port)) == 0:
                        break
            if server.poll() is not None:
                raise SystemExit(f"{command[0]} did not start")
            yield server.pid
        finally:
            server.terminate()


def send(port: int, queue: Iterable[bytes]) -> None:
    with closing(http.client.HTTPConnection(LOOPBACK, port)) as connection:
        for request in queue:
            connection.request("POST", "/api/v1/write", request, HEADERS)
            response = connection.getresponse()
            if (answer := response.read()) or response.status != 204:
                raise SystemExit(f"a request was answered with {response.status}: {answer!r}")


def measure(name: str, pid: int, port: int, queues: list[list[bytes]]) -> None:
    def proc(file: str, after: str) -> list[str]:
        return Path(f"/proc/{pid}/{file}").read_text().rpartition(after)[2].split()

    samples, start = HOSTS * SCRAPES * SERIES, time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(lambda queue: send(port, queue), queues))
    seconds = time.perf_counter() - start
    time.sleep(3)  # For what is stored after the answer.
    cpu_seconds = sum(map(int, proc("stat", ")")[11:13])) / os.sysconf("SC_CLK_TCK")
    print(f"{name}: {samples / seconds / 1e6:.2f} million samples a second; {cpu_seconds / samples * 1e9:.0f} ns of "
          f"CPU and {int(proc('io', 'wchar:')[0]) / samples:.1f} bytes written a sample; "
          f"peak {int(proc('status', 'VmHWM:')[0]) / 1024:.0f} MB", flush=True)


def main() -> None:
    start_ms = time.time_ns() // 10**6 - INTERVAL_MS * (SCRAPES + 4)
    queues = [[request for turn in zip(*(scrapes(host, start_ms) for host in range(sender, HOSTS, SENDERS)))
               for request in turn] for sender in range(SENDERS)]
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder, ExitStack() as servers:
        port, sql_port = free_port(), free_port()
        pid = servers.enter_context(serving(
            [f"{BUILD}/counterdb-server", "--listen", LOOPBACK, "--port", str(sql_port), "--http-port", str(port),
             "--socket-dir", folder, f"{folder}/counterdb"], port))
        subprocess.run(["psql", "-Xq", "-h", folder, "-p", str(sql_port), "-c", "CREATE USER bench PASSWORD 'bench'"],
                       check=True)
        measure("counterdb", pid, port, queues)
        if not shutil.which("victoria-metrics"):
            return
        peer_port = free_port()
        pid = servers.enter_context(serving(["victoria-metrics", f"-httpListenAddr={LOOPBACK}:{peer_port}",
                                             f"-storageDataPath={folder}/victoria", "-search.disableCache"], peer_port))
        measure("VictoriaMetrics", pid, peer_port, queues)
        for target in port, peer_port:
            send(target, histograms(start_ms, HOSTS, SCRAPES))
        time.sleep(5)  # Until VictoriaMetrics shows them.
        promql_race.race(f"host={LOOPBACK} port={sql_port} user=bench password=bench", peer_port,
                         start_ms + INTERVAL_MS * (SCRAPES - 1))


if __name__ == "__main__":
    main()

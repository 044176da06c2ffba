"""A fleet's scrapes by Prometheus remote write: samples a second, CPU, memory and bytes written, on loopback.

Each host sends a request a scrape, with a sample for each of its series, of which four in five stand still. counterdb
answers once they are durable. VictoriaMetrics, if it is installed, gets the same requests; it answers first and stores
later. Arguments: the numbers of hosts and of scrapes.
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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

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


def time_series(host: int, series: int, ending: bytes) -> bytes:
    """With one sample, whose value is the eight bytes before `ending`."""
    labels = {"__name__": f"node_subsystem_metric_{series // 6}_total", "device": f"device{series % 6}",
              "instance": f"host-{host}:9100", "job": "node"}
    return nested(1, *(nested(1, nested(1, name.encode()), nested(2, text.encode())) for name, text in labels.items()),
                  nested(2, b"\x09", bytes(8), ending))


def scrapes(host: int, start_ms: int) -> Iterator[bytes]:
    dice = random.Random(host)
    endings = [b"\x10" + varint(start_ms + INTERVAL_MS * scrape + 7 * host) for scrape in range(SCRAPES)]
    fronts = [time_series(host, series, endings[0])[:-8 - len(endings[0])] for series in range(SERIES)]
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


def measure(name: str, pid: int, port: int, queues: list[list[bytes]]) -> None:
    def send(queue: list[bytes]) -> None:
        with closing(http.client.HTTPConnection(LOOPBACK, port)) as connection:
            for request in queue:
                connection.request("POST", "/api/v1/write", request, HEADERS)
                response = connection.getresponse()
                if (answer := response.read()) or response.status != 204:
                    raise SystemExit(f"{name} answered {response.status}: {answer!r}")

    def proc(file: str, after: str) -> list[str]:
        return Path(f"/proc/{pid}/{file}").read_text().rpartition(after)[2].split()

    samples, start = HOSTS * SCRAPES * SERIES, time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(send, queues))
    seconds = time.perf_counter() - start
    time.sleep(3)  # For what is stored after the answer.
    cpu_seconds = sum(map(int, proc("stat", ")")[11:13])) / os.sysconf("SC_CLK_TCK")
    print(f"{name}: {samples / seconds / 1e6:.2f} million samples a second; {cpu_seconds / samples * 1e9:.0f} ns of "
          f"CPU and {int(proc('io', 'wchar:')[0]) / samples:.1f} bytes written a sample; "
          f"peak {int(proc('status', 'VmHWM:')[0]) / 1024:.0f} MB", flush=True)


def main() -> None:
    start_ms = time.time_ns() // 10**6 - INTERVAL_MS * (SCRAPES + 1)
    queues = [[request for turn in zip(*(scrapes(host, start_ms) for host in range(sender, HOSTS, SENDERS)))
               for request in turn] for sender in range(SENDERS)]
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        port, sql_port = free_port(), free_port()
        with serving([f"{BUILD}/counterdb-server", "--listen", LOOPBACK, "--port", str(sql_port), "--http-port",
                      str(port), "--socket-dir", folder, f"{folder}/counterdb"], port) as pid:
            subprocess.run(["psql", "-Xq", "-h", folder, "-p", str(sql_port), "-c",
                            "CREATE USER bench PASSWORD 'bench'"], check=True)
            measure("counterdb", pid, port, queues)
        if shutil.which("victoria-metrics"):
            port = free_port()
            with serving(["victoria-metrics", f"-httpListenAddr={LOOPBACK}:{port}",
                          f"-storageDataPath={folder}/victoria"], port) as pid:
                measure("VictoriaMetrics", pid, port, queues)


if __name__ == "__main__":
    main()

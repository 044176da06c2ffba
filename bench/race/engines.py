"""The engines behind one interface. Each peer gets its data sorted by series and time, which suits it best."""

import csv
import ctypes
import importlib
import importlib.util
import io
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from .shapes import Table

Rows = list[list[str]]


class QueryError(Exception):
    pass


class Engine(Protocol):
    dialect: str

    def load(self, table: Table, path: Path) -> None: ...
    def run(self, sql: str) -> object: ...
    def rows(self, result: object) -> Rows: ...
    def stored_bytes(self) -> int: ...
    def close(self) -> None: ...


def parse_csv(text: object) -> Rows:
    return list(csv.reader(io.StringIO(str(text))))


class Counterdb:
    """The shell, timed from outside through pipes. Its size is how far its resident memory has grown."""

    dialect = "counterdb"

    def __init__(self, shell: Path, threads: int, environment: dict[str, str]) -> None:
        self.process = subprocess.Popen([shell, "--csv", f"--threads={threads}"], text=True,
                                        env=os.environ | environment,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.run("SET client_min_messages = warning; SELECT 1;")
        self.empty_bytes = self.memory("VmRSS")

    def memory(self, figure: str) -> int:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition(f"{figure}:")[2].split()[0]) * 1024

    def load(self, table: Table, path: Path) -> None:
        if table.sources:
            self.run(table.sources[self.dialect].format(path=path))
            return
        options = f" WITH (series = '{table.series}', time = '{table.time}')" if table.series else ""
        self.run(f"CREATE TABLE {table.name} ({table.columns} {table.counter}){options};")
        self.run(f"\\i {path}" if table.inserts else f"COPY {table.name} FROM '{path}' (FORMAT csv, HEADER false);")

    def run(self, sql: str) -> object:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{sql}\n\\echo END-OF-RESULT\n")
        self.process.stdin.flush()
        text = "".join(iter(self.read_line, "END-OF-RESULT\n"))
        if "ERROR:" in text:
            raise QueryError(text)
        return text

    def read_line(self) -> str:
        line = self.process.stdout.readline() if self.process.stdout else ""
        if not line:
            raise SystemExit("the shell ended in the middle of a statement")
        return line

    def rows(self, result: object) -> Rows:
        return parse_csv(result)[1:]

    def stored_bytes(self) -> int:
        return self.memory("VmRSS") - self.empty_bytes

    def close(self) -> None:
        self.process.communicate()


class DuckDB:
    """DuckDB in memory, through its Python module. It compresses a table only at a checkpoint."""

    dialect = "duckdb"

    def __init__(self, threads: int, packed: bool) -> None:
        self.module = importlib.import_module("duckdb")
        self.db = self.module.connect(config={"threads": threads})
        self.db.execute("SET integer_division = true; SET enable_progress_bar = false")
        self.packed = packed

    def load(self, table: Table, path: Path) -> None:
        self.run(f"CREATE TABLE {table.name} ({table.columns})")
        types = {str(row[0]): str(row[1]) for row in self.rows(self.run(f"DESCRIBE {table.name}"))}
        order = f"ORDER BY {table.series}, {table.time}" if table.series else ""
        source = table.sources.get(self.dialect, "read_csv('{path}', header = false, columns = {types})")
        self.run(f"INSERT INTO {table.name} FROM {source.format(path=path, types=types)} {order}")
        if self.packed:
            self.run("CHECKPOINT")

    def run(self, sql: str) -> object:
        try:
            return self.db.execute(sql).fetchall()
        except self.module.Error as error:
            raise QueryError(error) from error

    def rows(self, result: object) -> Rows:
        assert isinstance(result, list)
        return [["" if cell is None else str(cell) for cell in row] for row in result]

    def stored_bytes(self) -> int:
        return int(self.rows(self.run("SELECT sum(memory_usage_bytes) FROM duckdb_memory()"))[0][0])

    def close(self) -> None:
        self.db.close()


class ClickHouse:
    """ClickHouse in process, as libchdb: MergeTree in a folder in memory, with LZ4 or with codecs chosen for size."""

    dialect = "clickhouse"

    def __init__(self, library: str, threads: int, packed: bool) -> None:
        self.lib = ctypes.CDLL(library)
        pointer, text = ctypes.c_void_p, ctypes.c_char_p
        signatures: dict[str, tuple[object, list[object]]] = {
            "connect": (ctypes.POINTER(pointer), [ctypes.c_int, ctypes.POINTER(text)]),
            "query": (pointer, [pointer, text, text]),
            "result_error": (text, [pointer]),
            "result_buffer": (pointer, [pointer]),
            "result_length": (ctypes.c_size_t, [pointer]),
            "destroy_query_result": (None, [pointer]),
            "close_conn": (None, [ctypes.POINTER(pointer)]),
        }
        for name, signature in signatures.items():
            function = getattr(self.lib, f"chdb_{name}")
            function.restype, function.argtypes = signature
        self.folder = tempfile.TemporaryDirectory(dir="/dev/shm")
        self.connection = self.lib.chdb_connect(2, (text * 2)(b"clickhouse", f"--path={self.folder.name}".encode()))
        self.packed = packed
        self.run(f"SET max_threads = {threads}, use_query_condition_cache = 0, session_timezone = 'UTC',"
                 " format_csv_null_representation = ''")

    def load(self, table: Table, path: Path) -> None:
        delta = " CODEC(Delta, ZSTD)" if self.packed else ""
        counts = delta if table.counter == "CUMULATIVE" or not self.packed else " CODEC(T64, ZSTD)"
        gauges = ("Nullable(Float64)" if table.has_nulls else "Float64") + (" CODEC(ZSTD)" if self.packed else "")
        columns = table.columns
        for standard, own in {"TEXT": "LowCardinality(String)", "INTEGER": "Int32", "BIGINT": "Int64" + counts,
                              "TIMESTAMP": "DateTime64(6)" + delta, "DOUBLE PRECISION": gauges}.items():
            columns = columns.replace(standard, own)
        order = f"{table.series}, {table.time}" if table.series else "tuple()"
        self.run(f"CREATE TABLE {table.name} ({columns}) ENGINE = MergeTree ORDER BY ({order})")
        source = table.sources.get(self.dialect, "FROM INFILE '{path}' FORMAT CSV")
        self.run(f"INSERT INTO {table.name} {source.format(path=path)}")
        self.run(f"OPTIMIZE TABLE {table.name} FINAL")

    def run(self, sql: str) -> object:
        sql = re.sub(r"time_bucket\((INTERVAL '[^']*'), ts\)", r"toStartOfInterval(ts, \1)", sql)
        result = self.lib.chdb_query(self.connection[0], sql.encode(), b"CSV")
        error = self.lib.chdb_result_error(result)
        text = ctypes.string_at(self.lib.chdb_result_buffer(result), self.lib.chdb_result_length(result)).decode()
        self.lib.chdb_destroy_query_result(result)
        if error:
            raise QueryError(error.decode())
        return text

    def rows(self, result: object) -> Rows:
        return parse_csv(result)

    def stored_bytes(self) -> int:
        return int(self.rows(self.run("SELECT sum(bytes_on_disk) FROM system.parts WHERE active"))[0][0])

    def close(self) -> None:
        self.lib.chdb_close_conn(self.connection)
        self.folder.cleanup()


def installed_peers(threads: int) -> dict[str, Callable[[], Engine]]:
    """DuckDB if this Python can import it; ClickHouse if LIBCHDB names its library."""
    peers: dict[str, Callable[[], Engine]] = {}
    if importlib.util.find_spec("duckdb"):
        peers["duckdb"] = lambda: DuckDB(threads, packed=False)
        peers["duckdb-packed"] = lambda: DuckDB(threads, packed=True)
    if library := os.environ.get("LIBCHDB", ""):
        peers["clickhouse"] = lambda: ClickHouse(library, threads, packed=False)
        peers["clickhouse-packed"] = lambda: ClickHouse(library, threads, packed=True)
    return peers

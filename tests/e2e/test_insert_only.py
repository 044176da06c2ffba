"""An INSERT ONLY user can do what a collector needs, and can neither read, change nor delete what is stored."""

import os
import shutil
import sys

import pytest
from servers import Server
from test_remote_write import post, series
from wire import SYNC, Wire, bind, execute, parse, startup

USER = "CREATE USER writer PASSWORD 'secret' INSERT ONLY"
STORED = ["CREATE TABLE pmu (ts TIMESTAMP, host TEXT, value BIGINT DELTA) WITH (series = 'host', time = 'ts')",
          "INSERT INTO pmu VALUES ('2026-01-01', 'a', 424242)", "CREATE TABLE keyed (k INT PRIMARY KEY, v INT)",
          "INSERT INTO keyed VALUES (1, 424242)", "CREATE VIEW hidden AS SELECT 424242 AS n"]
ROW = "INSERT INTO keyed VALUES (2, 2)"
REFUSED = [
    "SELECT * FROM pmu", "SELECT count(*) FROM pmu", "SELECT max(ts) FROM pmu", "SELECT rate(value) FROM pmu",
    "SELECT * FROM pmu WHERE ts > '2030-01-01'", "SELECT (SELECT v FROM keyed)", "TABLE hidden", "COPY pmu TO STDOUT",
    "SELECT * FROM generate_series(1, (SELECT v FROM keyed))", "SELECT 1 LIMIT (SELECT v FROM keyed)",
    "WITH recorded_runs AS (TABLE keyed) SELECT * FROM next_recording('samples'), recorded_runs",
    "EXPLAIN SELECT * FROM pmu", "EXPLAIN ANALYZE " + ROW, "DECLARE c CURSOR WITH HOLD FOR TABLE pmu",
    "PREPARE p AS TABLE pmu; EXECUTE p", "PREPARE p AS DELETE FROM pmu; EXECUTE p",
    "TABLE metrics", "TABLE sys.recordings", "TABLE sys.tables", "TABLE sys.storage", "TABLE sys.queries",
    "TABLE sys.server", "TABLE sys.users", "TABLE pg_class", "SELECT * FROM summary()",
    "SELECT * FROM interval_counts('pmu')", "SELECT pg_table_size('pmu'::regclass)", "SELECT pg_terminate_backend(1)",
    "INSERT INTO keyed SELECT 2, v FROM keyed", "INSERT INTO keyed VALUES (2, (SELECT v FROM keyed))",
    ROW + " RETURNING *", "INSERT INTO keyed VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET v = 0",
    "WITH gone AS (DELETE FROM pmu) " + ROW, "WITH changed AS (UPDATE keyed SET v = 0) " + ROW,
    "WITH gone AS (DELETE FROM pmu RETURNING *) TABLE gone", "UPDATE keyed SET v = 0", "DELETE FROM pmu",
    "DROP TABLE pmu", "DROP VIEW hidden", "ALTER TABLE pmu SET (retention = '1 second')", "CREATE INDEX ON pmu (host)",
    "TRUNCATE pmu", "CREATE TABLE own (a INT)", "CREATE TABLE IF NOT EXISTS own AS TABLE pmu",
    "CREATE OR REPLACE TABLE pmu (a INT)",
    "CREATE TEMP TABLE imports (a INT)", "CREATE VIEW v AS SELECT 1", "CREATE METRIC m AS cycles", "CHECKPOINT",
    "BACKUP TO 'copy'", "CREATE USER eve", "ALTER USER writer READ WRITE", "ALTER USER writer PASSWORD 'other'",
    "SELECT * FROM read_csv('export.csv')", "COPY keyed FROM 'export.csv'", "IMPORT 'export.csv'",
    "COPY (SELECT 1) TO 'export.csv'",
]
FILES = {
    "run.perf": "1000,,cycles,1000,100.00,,\n500,,instructions,1000,100.00,,\n",
    "callgrind.out": "# callgrind format\nevents: Ir\nfl=a.c\nfn=main\n5 10\ntotals: 10\n",
    "node.prom": "# TYPE jobs counter\njobs 5 1767225600000\n",
    "load.csv": "ts,host,load\n2026-01-01,a,1.5\n2026-01-02,a,2.5\n",
    "repeats.csv": "ts,host,load\n2026-01-01,a,1\n2026-01-01,a,2\n",
    "vmstat.txt": "procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu-----\n"
                  " r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id wa st\n"
                  " 1  0      0 100000  20000 300000    0    0     1     2   30   40  1  1 98  0  0\n",
}


@pytest.fixture
def server(tmp_path):
    with Server("--http-port", 0, "--file-root", tmp_path) as running:
        running.psql(USER)
        running.writer = running.tcp_url("writer", "secret")
        yield running


def test_all_but_adding_rows_is_refused(server, tmp_path):
    (tmp_path / "export.csv").write_text("k,v\n3,424242\n")
    server.psql(*STORED)
    contents = ["TABLE pmu", "TABLE keyed", "SELECT * FROM sys.tables WHERE schema_name = 'public'"]
    before = server.psql(*contents)
    for sql in REFUSED:
        done = server.run_psql(sql, url=f"{server.url}&user=writer")
        assert "permission denied" in done.stderr and "424242" not in done.stdout + done.stderr, sql
    assert server.psql(*contents) == before


def test_a_conflict_shows_nothing_of_the_stored_row(server, shell):
    server.psql(*STORED)
    for sql in ["INSERT INTO pmu VALUES ('2026-01-01', 'a', 0)", "INSERT INTO keyed VALUES (1, 0)"]:
        message = server.refusal("\\set VERBOSITY verbose", sql, url=server.writer)
        assert "23505" in message and "424242" not in message
    assert "424242" in server.refusal("INSERT INTO pmu VALUES ('2026-01-01', 'a', 0)")
    for value in 424242, 0:
        (shell.folder / f"{value}.prom").write_text(f"# TYPE heat gauge\nheat {value} 1767225600000\n")
    server.psql("IMPORT '424242.prom' WITH (host = 'a')")
    message = server.refusal("IMPORT '-' WITH (host = 'a')", input=(shell.folder / "0.prom").read_text(),
                             url=server.writer)
    assert "two different rows" in message and "424242" not in message


def test_the_next_number_shows_no_stored_text(server):
    server.psql("CREATE TABLE songs AS SELECT 'private' AS recording")
    assert server.psql("SELECT * FROM next_recording('songs')", url=server.writer) == "1\n"


def test_no_new_table_hides_a_built_in_one(server, shell):
    for name in "metrics", "pg_class":
        assert "would hide" in server.refusal(f"IMPORT '-' INTO {name}", input="n\n1\n", url=server.writer)
    assert "would hide" in shell.run("record", "--db", server.writer, "--table", "metrics", "true").stderr
    server.psql("CREATE TABLE metrics (n INT)")
    assert server.psql("IMPORT '-' INTO metrics", input="n\n1\n", url=server.writer) == "IMPORT 1\n"


def test_rows_are_added_in_every_way(server):
    server.psql(*STORED)
    server.psql("BEGIN", ROW, "SAVEPOINT s", "INSERT INTO keyed SELECT n, n FROM generate_series(3, 4) n", "COMMIT",
                "PREPARE p AS INSERT INTO keyed VALUES ($1, $1)", "EXECUTE p(5)", "\\copy keyed FROM pstdin csv",
                "INSERT INTO keyed VALUES (1, 0), (7, 7) ON CONFLICT DO NOTHING", input="6,6\n", url=server.writer)
    wire = Wire(server.socket)
    wire.ask(startup("writer"))
    assert wire.ask(parse("", "INSERT INTO keyed VALUES ($1, 8)"), bind("", "", b"8"), execute(""), SYNC) == "1 2 C Z"
    assert wire.ask(parse("", "TABLE keyed"), bind("", ""), execute(""), SYNC) == "1 2 42501 Z"
    assert server.psql("SELECT count(*), sum(v) FROM keyed") == f"8|{424242 + sum(range(2, 9))}\n"


def test_a_row_in_the_future_expires_nothing(server):
    server.psql(STORED[0], "ALTER TABLE pmu SET (retention = '10 days')", "INSERT INTO pmu VALUES (now(), 'a', 1)")
    server.psql("INSERT INTO pmu VALUES ('9000-01-01', 'b', 1)", url=server.writer)
    assert server.psql("SELECT count(*) FROM pmu") == "2\n"


def test_every_format_is_imported_as_for_the_owner(server, shell):
    for name, text in FILES.items():
        (shell.folder / name).write_text(text)
        later = text.replace("2026", "2027").replace("1767", "1768").replace("10", "30")
        (shell.folder / f"more-{name}").write_text(later)
    tables = ["samples", "samples", "prometheus", "load", "repeats", "tool_samples"]
    commands = [f"\\import {prefix}{name} {table}" for prefix in ("", "more-") for name, table in zip(FILES, tables)]
    remote, embedded = shell.commands(commands, server.writer), shell.commands(commands, "db")
    assert (remote.returncode, remote.stdout, remote.stderr) == (0, embedded.stdout, embedded.stderr), remote.stderr
    sizes = "SELECT table_name, rows FROM sys.tables WHERE schema_name = 'public' ORDER BY 1"
    assert shell.rows(sizes, database=server.url) == shell.rows(sizes, database="db")
    assert "already imported" in shell.error("\\import run.perf", database=server.writer)
    for option in "retention = '1 second'", "replace":
        assert "option" in server.refusal(f"IMPORT '-' INTO load WITH ({option})", input=FILES["load.csv"],
                                          url=server.writer)


def test_the_recorder_records(server, shell):
    for options in [], ["--system", "-r", 2], ["--table", "Other one"]:
        done = shell.run("record", "--db", server.writer, *options, "true")
        assert done.returncode == 0 and "samples.\n" in done.stderr, done.stderr
    shell.output("\\record true", database=server.writer)
    assert server.psql("SELECT table_name, recording, run, exit_status FROM sys.recordings") == \
        "Other one|1|1|0\nsamples|1|1|0\nsamples|2|1|0\nsamples|2|2|0\nsamples|3|1|0\n"


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="plain programs cannot load such a build")
@pytest.mark.parametrize("earlier", [
    "SELECT 1",
    "CREATE TABLE regions (ts TIMESTAMP, region TEXT, thread INTEGER, depth INTEGER,"
    " duration DOUBLE PRECISION, event TEXT, value BIGINT, running_pct DOUBLE PRECISION)"])
def test_a_recorded_program_writes_its_regions(server, shell, build, earlier):
    server.psql(earlier)
    program = (f"import ctypes; lib = ctypes.CDLL('{build}/libcounterdb.so'); lib.counterdb_open.restype = "
               f"ctypes.c_void_p; db = ctypes.c_void_p(lib.counterdb_open(b'{server.writer}', None, None)); "
               "lib.counterdb_region_begin(db, b'r', None); lib.counterdb_region_end(db, None); "
               "lib.counterdb_close(db)")
    assert shell.run("record", "--db", server.writer, sys.executable, "-c", program).returncode == 0
    assert server.psql("SELECT DISTINCT region FROM regions", "SELECT DISTINCT scope FROM samples_regions") == "r\nr\n"


def test_remote_write_creates_its_table_and_adds_to_it(server):
    assert post(server, series("up", [(0, 1)])) == post(server, series("up", [(10, 1)])) == (204, "")
    status, answer = post(server, series("up", [(0, 7)]))
    assert status == 400 and server.psql("SELECT count(*), max(value) FROM prometheus") == "2|1\n", answer


def test_access_is_stored_beside_the_users_of_format_1_and_can_be_changed(tmp_path, root):
    shutil.copytree(root / "tests/data/format_1/database", tmp_path / "db")
    users = "SELECT user_name, read_only, insert_only FROM sys.users WHERE NOT is_owner ORDER BY 1"
    with Server(tmp_path / "db") as server:
        server.psql(USER, "ALTER USER writer PASSWORD 'other'")
        owner = server.psql("SELECT quote_ident(current_user)").strip()
        assert "the owner cannot" in server.refusal(f"ALTER USER {owner} INSERT ONLY")
    with Server(tmp_path / "db") as server:
        assert server.psql(users) == "ann|t|f\nwriter|f|t\n"
        connected = Wire(server.socket)
        connected.ask(startup("ann"))
        server.psql("ALTER USER ann INSERT ONLY", "ALTER USER writer READ WRITE")
        assert connected.ask(parse("", "SELECT 1"), bind("", ""), execute(""), SYNC).endswith("57P01")
        assert server.psql(users) == "ann|f|t\nwriter|f|f\n"

"""The server under psycopg 3, JDBC, and our own library and shell."""

import datetime
import decimal
import os
import subprocess
import threading
import time
from pathlib import Path

import psycopg
import pytest
from servers import BUILD, Server
from test_server import eventually

NOON = datetime.datetime(2026, 1, 1, 12, 0, 0, 500, datetime.timezone.utc)
PERF = "1.000000000,CPU0,100,,cycles,1000000000,100.00,,\n2.000000000,CPU0,{},,cycles,1000000000,100.00,,\n"


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def db(server):
    server.psql("CREATE USER ann PASSWORD 'a'")
    with psycopg.connect(server.tcp_url("ann", "a")) as connection:
        connection.execute("CREATE TABLE t (ts TIMESTAMP, host TEXT, v BIGINT)")
        connection.commit()
        yield connection


@pytest.mark.parametrize("binary", [False, True])
def test_psycopg_values_come_back_as_they_went(db, binary):
    values = (True, -7, 70000, -2**63, 2**100, -10**20, 0.1, "é'\\", "", None, NOON, datetime.date(1999, 12, 31),
              datetime.timedelta(days=-3, microseconds=5))
    for placeholder in ["%s", "%b", "%t"]:
        sql = "SELECT " + ", ".join([placeholder] * len(values))
        assert db.execute(sql, values, binary=binary).fetchone() == values
        row = db.execute(f"SELECT {placeholder}, 2 = ANY({placeholder}), 'a\"' = ANY({placeholder}), 1.5::real",
                         [decimal.Decimal("-0.00125"), [1, 2], ['a"', None]], binary=binary).fetchone()
        assert row == (-0.00125, True, True, 1.5)


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_a_whole_decimal_keeps_its_digits(db, placeholder):
    db.execute(f"INSERT INTO t (v) VALUES ({placeholder})", [decimal.Decimal("9007199254740993.00")])
    assert db.execute("SELECT v FROM t").fetchone() == (9007199254740993,)


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
@pytest.mark.parametrize("prepare", [False, True])
def test_unnest_gives_a_lists_own_type(db, placeholder, prepare):
    for items in [[9, 10], [-1.5, 0.25], [NOON], ["10", "9"], [1, 2**100], []]:
        rows = db.execute(f"SELECT * FROM unnest({placeholder}) ORDER BY 1", [items[::-1]], prepare=prepare)
        assert [item for item, in rows] == items


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
@pytest.mark.parametrize("binary", [False, True])
def test_arrays_are_stored_and_come_back(db, placeholder, binary):
    arrays = {"boolean": [True, None], "bigint": [-2**63, 1], "numeric": [2**100, None], "float8": [0.1, -1e300],
              "text": ['a"\\', "", "NULL", None] * 20, "date": [NOON.date()], "timestamptz": [NOON], "integer": [],
              "interval": [datetime.timedelta(days=-3, microseconds=5)]}
    db.execute(f"CREATE TABLE a ({', '.join(f'c{i} {name}[]' for i, name in enumerate(arrays))})")
    db.execute(f"INSERT INTO a VALUES ({', '.join([placeholder] * len(arrays))})", list(arrays.values()))
    assert db.execute("TABLE a", binary=binary).fetchone() == tuple(arrays.values())
    assert db.execute(f"SELECT '' = any({placeholder}::text[])", [arrays["text"]]).fetchone() == (True,)
    assert db.execute("SELECT format_type(atttypid, atttypmod), data_type FROM pg_attribute "
                      "JOIN information_schema.columns ON column_name = attname AND table_name = 'a' "
                      "WHERE attrelid = 'a'::regclass AND attnum = 2").fetchall() == [("bigint[]", "ARRAY")]


def test_psycopg_loads_prepares_and_rolls_back(db):
    cursor = db.cursor()
    with cursor.copy("COPY t FROM STDIN") as copy:
        for i in range(5000):
            copy.write_row((NOON, "a\tb", i))
    cursor.executemany("INSERT INTO t VALUES (%s, %s, %s)", [(NOON, "c", i) for i in range(100)])
    db.commit()
    for i in range(10):
        assert db.execute("SELECT count(*) FROM t WHERE v = %s", [i]).fetchone() == (2,)
    with pytest.raises(psycopg.errors.UndefinedColumn), db.transaction():
        db.execute("DELETE FROM t")
        db.execute("SELECT nothing")
    db.execute("DELETE FROM t WHERE host = %s", ["c"])
    db.rollback()
    with db.cursor("named") as named:
        named.execute("SELECT * FROM t WHERE v > %s", [97])
        assert [(column.name, column.type_code) for column in named.description] == \
            [("ts", 1184), ("host", 25), ("v", 20)]
        assert named.fetchmany(1) == [(NOON, "a\tb", 98)] and len(named.fetchall()) == 4903
    with cursor.copy("COPY (SELECT host, v FROM t LIMIT 2) TO STDOUT") as copy:
        assert list(copy.rows()) == [("a\tb", "0"), ("a\tb", "1")]


def test_psycopg_cancels(server, db):
    def cancel():
        eventually(lambda: server.psql("SELECT count(*) FROM sys.connections WHERE sql LIKE 'SELECT pg_%'") == "1\n")
        db.cancel()

    threading.Thread(target=cancel).start()
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute("SELECT pg_sleep(100)")
    db.rollback()
    assert db.execute("SELECT 1").fetchone() == (1,)


def test_jdbc(server):
    server.psql("CREATE USER ann PASSWORD 'a'")
    done = subprocess.run(["java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=Asia/Tokyo", "-cp",
                           "/usr/share/java/postgresql.jar", Path(__file__).with_name("JdbcCheck.java"),
                           f"jdbc:postgresql://127.0.0.1:{server.port}/any?user=ann&password=a"],
                          capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr


def test_the_library_suite_passes_against_a_server(server):
    suites = [path for path in [BUILD / "tests/unit/all", BUILD / "tests/unit/library_test"] if path.exists()]
    done = subprocess.run([max(suites, key=os.path.getmtime), "-j1", "--timeout", "120", "--filter", "library*/*"],
                          env={**os.environ, "COUNTERDB_TEST_URL": server.url}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(server.psql("SELECT max(connection_id) FROM sys.connections")) > 10


def test_the_shell_gives_the_same_on_both_back_ends(server, shell):
    (shell.folder / "a.perf").write_text(PERF.format(200))
    (shell.folder / "b.perf").write_text(PERF.format(300))
    (shell.folder / "in.csv").write_text("n;word\n1;x\n2;y\n")
    commands = ["\\import a.perf", "SELECT file, name, value FROM samples", "\\import *.perf more",
                "SELECT file, sum(value) FROM more GROUP BY 1 ORDER BY 1", "CREATE TABLE t (n INT, word TEXT)",
                "\\copy t FROM in.csv", "\\copy t TO out.csv", "\\! cat out.csv", "\\d t",
                "SELECT n % 3 = 0, (n / 700)::text, n::ubigint, n / 7.0, n::numeric * 10000000000000000000000, NULL, "
                "nullif(n % 5, 0), to_timestamp(n), n * interval '1 day' FROM generate_series(1, 3000) n"]
    assert shell.output(*commands, database=server.url, options=["--csv"]) == shell.output(*commands, options=["--csv"])
    piped = shell.run("--csv", "-c", "SELECT value FROM read_perf('-')", server.url, input=PERF.format(200))
    assert piped.stdout == "value\n100\n200\n", piped.stderr
    wrong = "SELECT 'é'; SELECT 'é', nothing"
    assert shell.error(wrong, database=server.url) == shell.error(wrong)
    profile = shell.output("SET profile_source = software", "\\profile SELECT sum(n) FROM t", database=server.url)
    assert "Scan" in profile


@pytest.mark.parametrize("remote", [False, True])
def test_csv_from_many_threads_is_whole_and_in_order_up_to_a_failure(server, shell, remote):
    sql = "SELECT 9 - n AS n, repeat('x', n::int % 40 + 1) AS s, (n * 7000)::int FROM generate_series(1, {}) n"
    lines = "".join(f"{9 - n},{'x' * (n % 40 + 1)},{n * 7000}\n" for n in range(1, 300001))
    database = server.url if remote else None
    assert shell.output(sql.format(300000), database=database, options=["-t", "--csv", "--threads=3"]) == lines
    done = shell.commands([sql.format(400000)], database, "-t", "--csv", "--threads=3")
    assert "out of range" in done.stderr and lines.startswith(done.stdout[:len(lines)]) and len(done.stdout) > 1 << 20


def test_a_glob_is_one_import_on_both_back_ends(server, shell):
    (shell.folder / "day9.csv").write_text("ts,v\n2026-01-01,1")
    (shell.folder / "day10,é.csv").write_text("ts,v\n2026-01-02,2.5\n")
    (shell.folder / "day11.csv").mkdir()
    (shell.folder / "scrape.prom").write_text("# TYPE x counter\nx 1\n")
    os.utime(shell.folder / "scrape.prom", (NOON.timestamp(),) * 2)
    commands = ["\\import day*.csv", "SELECT * FROM day ORDER BY ts", "\\import scrape.prom",
                "SELECT ts FROM prometheus"]
    remote = shell.output(*commands, database=server.url, options=["--csv"])
    assert "2.5" in remote and remote == shell.output(*commands, options=["--csv"])
    assert shell.error("\\import none*", database=server.url) == shell.error("\\import none*")
    assert "malformed" in server.refusal("IMPORT '-' WITH (parts = '1,0,9,short')")
    short = "IMPORT '-' WITH (parts = '99,0,1,a0,0,1,b')"
    assert "cut short" in shell.run("-c", short, server.url, input="a\n1\n").stderr


@pytest.mark.parametrize("target", ["d.csv", "d.csv d", "d*.csv \"d\""])
def test_import_takes_the_option_that_its_hint_asks_for_on_both_back_ends(server, shell, target):
    (shell.folder / "d.csv").write_text("day,v\n03/04/2026,1\n")
    for database in [{}, {"database": server.url}]:
        assert "date_order" in shell.error(f"\\import {target}", **database)
        assert "in quotes" in shell.error(f"\\import {target} my file WITH (force = true)", **database)
        settled = f"\\import {target} with (date_order = 'dmy', force = true)"
        assert shell.rows(settled, "SELECT day, file FROM d", **database) == [["2026-04-03", "d.csv"]]


def test_a_copy_that_fails_leaves_the_file_as_it_was(server, shell):
    kept = shell.folder / "kept.csv"
    kept.write_text("old\n")
    kept.chmod(0o600)
    assert "does not exist" in shell.error("\\copy nothing TO kept.csv", database=server.url)
    assert kept.read_text() == "old\n" and list(shell.folder.glob("kept*")) == [kept]
    shell.output("\\copy (SELECT 1 AS n) TO kept.csv", database=server.url)
    assert kept.read_text() == "n\n1\n" and kept.stat().st_mode & 0o777 == 0o600


def test_a_recorder_outlives_its_server(shell, tmp_path):
    with Server(tmp_path / "db") as first:
        first.psql("CREATE USER ann PASSWORD 'a'")
        recorder = subprocess.Popen([shell.path, "record", "--db", first.tcp_url("ann", "a"), "-e", "task-clock", "-I",
                                     "20", "--", "head", "-c1"], stdin=subprocess.PIPE, text=True)
        eventually(lambda: first.run_psql("SELECT count(*) > 0 FROM samples").stdout == "t\n")
        first.kill()
        time.sleep(1.5)  # It writes every second, so it now finds the server gone.
    with Server(tmp_path / "db", port=first.port) as second:
        recorder.communicate("x", timeout=60)
        assert recorder.returncode == 0
        assert second.psql("SELECT abs(sum(duration) - max(elapsed)) < 0.001, count(DISTINCT recording) "
                           "FROM samples") == "t|1\n"

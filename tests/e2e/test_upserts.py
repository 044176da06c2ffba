"""ON CONFLICT, RETURNING and temporary tables, across processes and through the server."""

import subprocess

import psycopg
import pytest
from servers import Server


@pytest.fixture
def url():
    with Server() as server:
        server.psql("CREATE USER ann PASSWORD 'a'")
        yield server.tcp_url("ann", "a")


def test_processes_that_upsert_one_row_lose_no_update(shell):
    shell.output("CREATE TABLE hits (day DATE, page TEXT, n BIGINT) WITH (series = 'page', time = 'day')",
                 database="db")
    upsert = "INSERT INTO hits TABLE mine ON CONFLICT (page, day) DO UPDATE SET n = hits.n + excluded.n RETURNING n"
    commands = ["-c", "CREATE TEMP TABLE mine AS VALUES (DATE '2026-01-01', 'home', 1)", *["-c", upsert] * 20]
    writers = [subprocess.Popen([shell.path, "-Atq", "db", *commands], stdout=subprocess.PIPE, text=True,
                                cwd=shell.folder, env=shell.env) for _ in range(3)]
    returned = [int(line) for writer in writers for line in writer.communicate()[0].split()]
    assert sorted(returned) == list(range(1, 61))
    assert "does not exist" in shell.error("TABLE mine", database="db")


@pytest.mark.parametrize("prepare", [False, True])
def test_returning_through_the_extended_protocol(url, prepare):
    with psycopg.connect(url) as db:
        db.execute("CREATE TABLE kv (k BIGINT PRIMARY KEY, n BIGINT)")
        sql = "INSERT INTO kv VALUES (%s, 1) ON CONFLICT (k) DO UPDATE SET n = kv.n + %s RETURNING n"
        assert [db.execute(sql, ["7", "10"], prepare=prepare).fetchone() for _ in range(2)] == [(1,), (11,)]
        moved = db.execute("WITH gone AS (DELETE FROM kv WHERE k = %s RETURNING *) TABLE gone", [7], prepare=prepare)
        assert (moved.fetchall(), moved.statusmessage) == ([(7, 11)], "SELECT 1")


def test_a_connections_temporary_tables_go_with_it(url):
    with psycopg.connect(url) as db:
        db.execute("CREATE TEMP TABLE staged (n BIGINT)")
        with db.cursor().copy("COPY staged FROM STDIN") as copy:
            copy.write_row([5])
        rows = db.execute("SELECT n, relname FROM staged, pg_class WHERE oid = 'staged'::regclass")
        assert rows.fetchall() == [(5, "staged")]
    with psycopg.connect(url) as db, pytest.raises(psycopg.errors.UndefinedTable):
        db.execute("TABLE staged")


def test_the_shell_gets_returned_rows_from_a_server(url, shell):
    assert shell.output("CREATE TEMP TABLE t (n INTEGER)", "INSERT INTO t VALUES (1), (2) RETURNING n * 2",
                        database=url, options=["-Atq"]).split() == ["2", "4"]

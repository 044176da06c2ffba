"""No reader, and no client that is slow to send its input, keeps a writer from writing or the owner from looking."""

import getpass
import os
import struct
import subprocess
import time

import pytest

from servers import Server
from wire import SYNC, Wire, bind, execute, message, parse, startup

RANDOM_ROWS = "SELECT i, (random() * 1e18)::BIGINT AS v FROM generate_series(1, {}) s (i)"
MANY_ROWS = "SELECT * FROM generate_series(1, 1000000000)"


def query(sql):
    return message("Q", sql)


def connect(server, user):
    wire = Wire(server.socket)
    return wire, wire.ask(startup(user))


def reader_of(server):
    wire, answer = connect(server, "reader")
    assert answer.endswith(" Z")
    return wire


def wait_until(server, condition):
    deadline = time.monotonic() + 60
    while server.psql(f"SELECT {condition}") != "t\n":
        assert time.monotonic() < deadline
        time.sleep(0.01)


def readers_are(state, count=1):
    return f"count(*) = {count} FROM sys.connections WHERE user_name = 'reader' AND state = '{state}'"


@pytest.fixture
def server():
    with Server("--memory-limit", "64MB", "--threads", "1") as server:
        server.psql("CREATE USER reader READ ONLY", f"CREATE TABLE t AS {RANDOM_ROWS.format(1000000)}")
        yield server


def fill_with_cursors(reader):
    count = 0
    for rows in (200000, 10000, 100):
        while reader.ask(query(f"DECLARE c{count} CURSOR WITH HOLD FOR SELECT * FROM t LIMIT {rows}")) == "C Z":
            count += 1
    return count


def test_a_write_evicts_cursors_and_the_reader_is_told_why(server):
    reader = reader_of(server)
    count = fill_with_cursors(reader)
    server.psql(f"INSERT INTO t {RANDOM_ROWS.format(1000000)}")
    answers = [reader.ask(query(f"FETCH 1 FROM c{n}")) for n in range(count)]
    assert set(answers) == {"53200 Z", "T D C Z"}
    assert "a write needed" in server.psql("SELECT error FROM sys.queries WHERE sql LIKE 'FETCH%'")


def test_a_query_that_compresses_the_latest_rows_evicts_no_reader(server):
    server.psql("CREATE TABLE fleet (ts TIMESTAMP, host INT, v BIGINT) WITH (series = 'host', time = 'ts')",
                *(f"INSERT INTO fleet SELECT to_timestamp({second}), i, i FROM generate_series(1, 3000) s (i)"
                  for second in range(4)))
    reader = reader_of(server)
    count = fill_with_cursors(reader)
    assert server.psql("SELECT sum(v) FROM fleet") == f"{4 * sum(range(3001))}\n"
    assert {reader.ask(query(f"FETCH 1 FROM c{n}")) for n in range(count)} == {"T D C Z"}


def test_the_owner_can_end_a_reader_that_has_taken_all_the_memory(server):
    reader = reader_of(server)
    fill_with_cursors(reader)
    assert server.psql("SELECT pg_terminate_backend(connection_id) FROM sys.connections WHERE user_name = 'reader'") \
        == "t\n"
    assert reader.answers() == ["57P01"]


def test_the_owner_can_connect_when_others_have_taken_every_connection():
    with Server("--max-connections", "2") as server:
        server.psql("CREATE USER reader READ ONLY")
        held = []
        while len(held) < 2:  # Those that have gone may count for a moment longer.
            wire, answer = connect(server, "reader")
            held += [wire] * answer.endswith(" Z")
        assert connect(server, "reader")[1] == "R 53300"
        assert connect(server, getpass.getuser())[1].endswith(" Z")


def test_a_write_evicts_old_snapshots(server):
    readers = []
    for _ in range(10):
        readers.append(reader_of(server))
        assert readers[-1].ask(query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")) == "C T D C Z"
        server.psql(f"TRUNCATE t; INSERT INTO t {RANDOM_ROWS.format(1000000)}")
    assert readers[0].ask(query("SELECT count(*) FROM t")) == "53200 Z"
    assert readers[-1].ask(query("SELECT count(*) FROM t")) == "T D C Z"
    assert readers[0].ask(query("ROLLBACK; SELECT count(*) FROM t")) == "C T D C Z"


def test_a_write_evicts_queries_that_are_stalled_or_set_aside(server):
    add_rows = f"INSERT INTO t {RANDOM_ROWS.format(500000)}"
    server.psql(*[add_rows] * 8)
    stalled, set_aside = reader_of(server), reader_of(server)
    stalled.send(query("SELECT * FROM t"))
    assert set_aside.ask(query("BEGIN")) == "C Z"
    assert set_aside.ask(parse("", "SELECT * FROM t"), bind("rows", ""), execute("rows", 1), SYNC) == "1 2 D s Z"
    assert stalled.input.peek(1)
    server.psql("TRUNCATE t", *[add_rows] * 9)
    wait_until(server, "count(*) = 2 FROM sys.queries WHERE sql = 'SELECT * FROM t'")
    assert stalled.answers()[-2:] == ["53200", "Z"]
    assert set_aside.ask(execute("rows", 1), SYNC) == "53200 Z"


def test_timeouts_and_cancellation_reach_a_reader_that_does_not_read(server):
    reader = reader_of(server)
    reader.send(query(MANY_ROWS))
    wait_until(server, readers_are("active"))
    server.psql("SELECT pg_cancel_backend(connection_id) FROM sys.connections WHERE user_name = 'reader'")
    wait_until(server, readers_are("idle"))
    assert reader.answers()[-2:] == ["57014", "Z"]
    reader.send(query(f"SET statement_timeout = '200ms'; {MANY_ROWS}"))
    wait_until(server, "count(*) = 1 FROM sys.queries WHERE error LIKE '%statement timeout'")
    assert reader.answers()[-2:] == ["57014", "Z"]


def test_the_idle_timeout_reaches_a_transaction_that_only_reads(server):
    reader = reader_of(server)
    assert reader.ask(query("SET idle_in_transaction_session_timeout = '50ms'; BEGIN; SELECT 1")) == "C C T D C Z"
    assert reader.answers() == ["25P03"]


@pytest.mark.parametrize("statement", ["COPY u FROM STDIN (HEADER)", "IMPORT '-' INTO u WITH (format csv)",
                                       "INSERT INTO u SELECT * FROM read_csv('-')"])
def test_a_client_that_owes_input_holds_up_no_writer(statement):
    with Server("--idle-timeout", "0.01") as server:
        server.psql("CREATE TABLE u (n INTEGER)")
        loader = server.wire()
        loader.send(query(statement))
        assert loader.input.read(1) == b"G"
        loader.input.read(struct.unpack("!i", loader.input.read(4))[0] - 4)
        loader.send(message("d", b"n\n1\n2"))
        server.psql("SET lock_timeout = '30s'", "CREATE TABLE other (n INTEGER)", "SELECT pg_sleep(0.05)")
        assert loader.ask(message("d", b"0\n"), message("c")).endswith("C Z")
        assert server.psql("SELECT * FROM u") == "1\n20\n"


@pytest.mark.parametrize("statement", ["COPY t FROM STDIN", "COPY t FROM '/dev/stdin'", "\\import - t"])
def test_a_shell_that_waits_for_input_holds_up_no_writer(shell, statement):
    shell.output("CREATE TABLE t (n INTEGER)", database="db")
    with subprocess.Popen([shell.path, "-qc", statement, shell.folder / "db"], stdin=subprocess.PIPE) as loader:
        loader.stdin.write(b"n\n" * statement.startswith("\\") + b"1\n" * 600000)  # More than the pipe holds.
        loader.stdin.flush()
        shell.output("SET lock_timeout = '30s'", "INSERT INTO t VALUES (1)", database="db")
    assert loader.returncode == 0
    assert shell.rows("SELECT sum(n) FROM t", database="db") == [["600001"]]


@pytest.mark.parametrize("statements", [
    ["INSERT INTO t SELECT value FROM read_perf('-')"],
    ["PREPARE p AS INSERT INTO t SELECT value FROM read_perf('/dev/stdin')", "BEGIN", "EXECUTE p", "COMMIT"],
    ["CREATE VIEW v AS SELECT value FROM read_perf('-')", "EXPLAIN ANALYZE INSERT INTO t TABLE v"],
    ["CREATE TABLE u AS SELECT * FROM read_perf('-')", "INSERT INTO t SELECT value FROM u"],
    ["WITH first AS (INSERT INTO t VALUES (1)) INSERT INTO t SELECT value FROM read_perf('-') OFFSET 1"],
    ["INSERT INTO t VALUES (0)", "UPDATE t SET n = (SELECT count(*) FROM read_csv('-', header => false)) WHERE n = 0"],
])
def test_a_reader_function_that_waits_for_input_holds_up_no_writer(shell, statements):
    shell.output("CREATE TABLE t (n INTEGER)", database="db")
    commands = [word for statement in statements for word in ("-c", statement)]
    with subprocess.Popen([shell.path, "-qo", "/dev/null", *commands, shell.folder / "db"],
                          stdin=subprocess.PIPE) as loader:
        loader.stdin.write(b"".join(b"%d.000000000,1,,cycles,1000,100.00,,\n" % (second + 1)
                                    for second in range(30000)))  # More than the pipe holds.
        loader.stdin.flush()
        shell.output("SET lock_timeout = '30s'", "INSERT INTO t VALUES (1)", database="db")
    assert loader.returncode == 0
    assert shell.rows("SELECT sum(n) FROM t", database="db") == [["30001"]]


def test_a_write_waits_for_each_of_its_named_pipes_without_the_turn(shell):
    shell.output("CREATE TABLE t (n INTEGER)", database="db")
    for name in "ab":
        os.mkfifo(shell.folder / name)
    sql = "INSERT INTO t SELECT * FROM read_csv('a') UNION ALL SELECT * FROM read_csv('b')"
    with subprocess.Popen([shell.path, "-qc", sql, "db"], cwd=shell.folder) as loader:
        for name in "ab":
            with open(shell.folder / name, "w") as pipe:  # It opens once the loader is reading.
                shell.output("SET lock_timeout = '30s'", "INSERT INTO t VALUES (1)", database="db")
                pipe.write("n\n10\n")
    assert loader.returncode == 0
    assert shell.rows("SELECT sum(n) FROM t", database="db") == [["22"]]


def test_a_failed_checkpoint_is_reported(shell):
    load = f"CREATE TABLE t AS {RANDOM_ROWS.format(2500000)}"
    status = "SELECT last_checkpoint IS NOT NULL, checkpoint_error FROM sys.server"
    with Server(shell.folder / "db") as server:
        assert server.psql(status) == "f|\n"
        (shell.folder / "db/counterdb.new-snapshot").mkdir()
        server.psql(load, "DROP TABLE t")
        assert server.psql(status).startswith("t|could not create file")
        assert "a checkpoint failed" in server.log.read_text()
        (shell.folder / "db/counterdb.new-snapshot").rmdir()
        assert server.psql("CHECKPOINT", status) == "CHECKPOINT\nt|\n"
    (shell.folder / "db/counterdb.new-snapshot").mkdir()
    assert "a checkpoint failed" in shell.commands([load, "DROP TABLE t"], "db").stderr

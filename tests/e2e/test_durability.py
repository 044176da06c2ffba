"""Databases in directories, through the shell: old formats, kills and full disks."""

import os
import random
import resource
import shutil
import subprocess
import time

from servers import Server

ROUNDS = int(os.environ.get("COUNTERDB_ROUNDS", "1"))
TABLE = "CREATE TABLE t (ts BIGINT, cpu INTEGER, batch INTEGER, n BIGINT) WITH (series = 'cpu', time = 'ts')"


def stored_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "counterdb.lock"}


def open_fixture(shell, root, version, *tables):
    """Copies a fixture to db and checks it. It is never made again: each contents.sql only says what it must hold."""
    fixtures = [root / f"tests/data/format_{number}" for number in range(1, version + 1)]
    shutil.copytree(fixtures[-1] / "database", shell.folder / "db")
    queries = [f"SELECT * FROM {name}" for name in ("types", "codecs", "altered", "totals ORDER BY 1",
                                                    "counters ORDER BY cpu, ts", "by_day ORDER BY wide, day",
                                                    "timeless ORDER BY a", "expiring", *tables)]
    queries.append("SELECT count(*), sum(a * b), sum(c * d) FROM long")
    queries.append("SELECT * FROM sys.columns WHERE schema_name = 'public' ORDER BY table_name, position")
    expected = shell.output(*(f"\\i {fixture / 'contents.sql'}" for fixture in fixtures), *queries, options=["--csv"])
    assert shell.output(*queries, database="db", options=["--csv"]) == expected
    columns = shell.rows("SELECT codecs FROM sys.storage", database="db")
    codecs = {name for column in columns for name in column[0].split(", ")}
    assert codecs == {"constant", "stride", "bit-packed", "delta", "dictionary", "divisor", "decimal", "lz4",
                      "series key"}
    assert "duplicate key" in shell.error("INSERT INTO types (id, small) VALUES (1, 0)", database="db")
    assert "duplicate key" in shell.error("INSERT INTO timeless VALUES (7, -1, 'b')", database="db")
    assert stored_files(shell.folder / "db") == stored_files(fixtures[-1] / "database")
    shell.output("DROP INDEX named", database="db")
    assert {content[12] for content in stored_files(shell.folder / "db").values()} == {2}
    assert shell.output(*queries, database="db", options=["--csv"]) == expected


def test_a_database_of_format_1_opens_whole(shell, root):
    open_fixture(shell, root, 1)
    with Server(shell.folder / "db") as server:
        assert "is read-only" in server.refusal("DELETE FROM types", url=server.tcp_url("ann", "hunter2"))


def test_a_database_of_format_2_opens_whole(shell, root):
    open_fixture(shell, root, 2, "declared ORDER BY id", "fleet ORDER BY host, ms", "churn ORDER BY id, ts",
                 "(SELECT rate(total) FROM fleet WHERE host = 'host 1') r", "sys.formulas WHERE name LIKE '%switch'")
    assert shell.rows("INSERT INTO declared (id, cost) VALUES (4, 1.239) RETURNING cost", database="db")[0] == ["1.24"]
    with Server(shell.folder / "db") as server:
        assert "is read-only" in server.refusal("DELETE FROM types", url=server.tcp_url("ann", "hunter2"))
        assert server.psql("INSERT INTO churn VALUES (3, 1, 1)", url=server.tcp_url("bob", "hunter3")) == "INSERT 0 1\n"
        assert "insert-only" in server.refusal("TABLE churn", url=server.tcp_url("bob", "hunter3"))


def batch_rows(batch):
    return 20000 if batch % 4 == 0 else 1 + batch * 37 % 300


def batch_script(batch, folder):
    """Adds a batch of rows and deletes the tenth before it, in one transaction."""
    rows = f"SELECT {batch} * 100000::BIGINT + n, n % 70, {batch}, n FROM generate_series(1, {batch_rows(batch)}) s (n)"
    if batch % 2 == 0:
        file = f"'{folder}/rows.csv' (FORMAT csv, HEADER false)"
        add = f"COPY ({rows}) TO {file}; COPY t FROM {file}"
    else:
        add = f"INSERT INTO t {rows}"
    checkpoint = "CHECKPOINT;" if batch % 3 == 0 else ""
    return f"BEGIN; {add}; DELETE FROM t WHERE batch = {batch - 10}; COMMIT;\n\\echo done {batch}\n{checkpoint}\n"


def test_kills_lose_no_acknowledged_commit_and_leave_none_partial(shell):
    chance = random.Random(1)
    shell.output(TABLE, database="db")
    last = 0
    for _ in range(10 * ROUNDS):
        script = shell.folder / "script.sql"
        script.write_text("".join(batch_script(batch, shell.folder) for batch in range(last + 1, last + 500)))
        command = [shell.path, "--csv", "-f", script, shell.folder / "db"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.readline()
            time.sleep(chance.uniform(0, 0.03))
            process.kill()
            acknowledged = int((output + process.stdout.read()).split()[-1])
        found = shell.rows("SELECT batch, count(*), sum(n) FROM t GROUP BY 1 ORDER BY 1", database="db")
        last = int(found[-1][0])
        assert last in (acknowledged, acknowledged + 1)
        sizes = {batch: batch_rows(batch) for batch in range(max(last - 9, 1), last + 1)}
        assert found == [[str(batch), str(size), str(size * (size + 1) // 2)] for batch, size in sizes.items()]


def test_a_full_disk_fails_the_statement_and_keeps_what_was_committed(shell):
    script = f"""{TABLE}; INSERT INTO t VALUES (1, 1, 1, 1);
        INSERT INTO t SELECT n, 2, 2, n::BIGINT * n % 1000003 FROM generate_series(1, 200000) s (n);
        INSERT INTO t VALUES (2, 1, 1, 1);"""
    done = subprocess.run(["sh", "-c", 'trap "" XFSZ; exec "$0" "$@"', shell.path, "--csv", shell.folder / "db"],
                          input=script, text=True, capture_output=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000)))
    assert done.stderr.count("ERROR:") == 1 and "could not write file" in done.stderr
    assert shell.rows("SELECT ts, cpu FROM t", database="db") == [["1", "1"], ["2", "1"]]


def test_messages_to_closed_streams_do_not_land_in_the_files(shell):
    shell.output(TABLE, database="db")
    subprocess.run(["sh", "-c", 'exec "$0" "$@" <&- >&- 2>&-', shell.path, "-c", "INSERT INTO t VALUES (1, 1, 1, 1)",
                    "-c", "SELECT nonsense", shell.folder / "db"], timeout=120)
    assert shell.rows("SELECT ts FROM t", database="db") == [["1"]]

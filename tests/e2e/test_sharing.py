"""Several processes on one directory, and programs that fork or unload the library."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from servers import Server

NOBODY = 65534


class OpenShell:
    """A shell that stays open, and answers each statement with one line."""

    def __init__(self, shell):
        self.process = subprocess.Popen([shell.path, "-Atq", "db"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.STDOUT, text=True, cwd=shell.folder, env=shell.env)

    def ask(self, sql):
        self.process.stdin.write(sql + ";\n")
        self.process.stdin.flush()
        return self.process.stdout.readline().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


def test_a_shell_left_open_sees_what_others_commit(shell):
    with OpenShell(shell) as reader:
        assert reader.ask("SELECT 1") == "1"
        shell.output("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (1)", database="db")
        assert reader.ask("SELECT sum(n) FROM t") == "1"
        assert reader.ask("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(n) FROM t") == "1"
        shell.output(*["INSERT INTO t VALUES (10)", "CHECKPOINT"] * 3, database="db")
        assert reader.ask("SELECT sum(n) FROM t") == "1"
        assert "could not serialize" in reader.ask("DELETE FROM t")
    with OpenShell(shell) as reader:
        assert reader.ask("SELECT sum(n) FROM t") == "31"
        shell.output(*["INSERT INTO t VALUES (10)", "CHECKPOINT"] * 3, database="db")
        assert reader.ask("SELECT sum(n) FROM t") == "61"


def test_a_writer_waits_for_its_turn_and_one_that_is_killed_blocks_nobody(shell):
    with OpenShell(shell) as writer:
        assert writer.ask("CREATE TABLE t (n INTEGER); BEGIN; INSERT INTO t VALUES (1); SELECT sum(n) FROM t") == "1"
        assert shell.rows("SELECT count(*) FROM t", database="db") == [["0"]]
        assert "lock timeout" in shell.error("SET lock_timeout = '20ms'", "INSERT INTO t VALUES (2)", database="db")
        waiting = subprocess.Popen([shell.path, "-qc", "INSERT INTO t VALUES (4)", shell.folder / "db"])
    assert waiting.wait(60) == 0
    assert shell.rows("SELECT sum(n) FROM t", database="db") == [["4"]]


def test_parallel_jobs_record_into_one_new_directory(shell):
    record = [shell.path, "record", "-q", "--db", shell.folder / "db"]
    jobs = [subprocess.Popen([*record, "--name", f"job{n}", "--", "true"]) for n in range(8)]
    assert [job.wait(120) for job in jobs] == [0] * 8
    counts = "SELECT count(DISTINCT name), count(DISTINCT recording) FROM sys.recordings"
    assert shell.rows(counts, database="db") == [["8", "8"]]


def test_a_directory_that_cannot_be_written_can_be_queried(shell):
    shell.output("CREATE TABLE t AS SELECT 7 AS n", database="db")
    with tempfile.TemporaryDirectory() as folder:
        database = Path(shutil.copytree(shell.folder / "db", f"{folder}/db", ignore=shutil.ignore_patterns("*.lock")))
        program = shutil.copy(shell.path, folder)
        for path in [*database.iterdir(), database, database.parent]:
            path.chmod(0o555)
        done = subprocess.run([program, "-At", "-c", "SELECT n FROM t", "-c", "DELETE FROM t", database], text=True,
                              capture_output=True, user=NOBODY if os.geteuid() == 0 else None, cwd=folder, timeout=120)
    assert done.stdout == "7\n" and "cannot write to database" in done.stderr


def test_a_server_keeps_its_directory_to_itself(shell):
    with Server(shell.folder / "db") as server:
        assert f"in use by process {server.process.pid}" in shell.error("SELECT 1", database="db")


@pytest.fixture(scope="module")
def host(root, build, tmp_path_factory):
    if os.environ.get("SANITIZE"):
        pytest.skip("plain programs cannot load such a build")
    program = tmp_path_factory.mktemp("host") / "host"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-I", root, root / "tests/e2e/host.c", "-o", program, "-ldl"], check=True)

    def run(case, folder):
        done = subprocess.run([program, build / "libcounterdb.so", case], cwd=folder, capture_output=True, text=True,
                              timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
    return run


def test_a_forked_child_cannot_harm_its_parents_database(shell, host):
    assert host("fork", shell.folder).count("cannot be used after a fork") == 3
    assert shell.rows("SELECT sum(n) FROM t", database="db") == [["111"]]


def test_a_forked_child_does_not_keep_the_turn_of_a_parent_that_died(shell, host):
    assert host("orphan", shell.folder) == "written\n"


def test_no_signal_of_the_librarys_making_kills_the_host(shell, host):
    output = host("signals", shell.folder)
    assert output.count("File too large") == 2 and "Broken pipe" in output


def test_unloading_the_library_returns_its_memory(shell, host):
    assert int(host("unload", shell.folder)) < 4 << 20

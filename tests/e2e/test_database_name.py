"""A database's directory is created by its first write, so a name that was mistyped leaves nothing behind."""

import pytest
from servers import Server
from test_sharing import OpenShell

ABSENT = 'database "typo" does not exist'


@pytest.mark.parametrize("command, fails", [
    ("SELECT * FROM updates", True), ("\\summary", True), ("EXPLAIN TABLE t", True), ("COPY t TO STDOUT", True),
    ("INSERT INTO t VALUES (1)", True), ("DELETE FROM t", True), ("DROP TABLE t", True), ("\\dt", False),
    ("\\recordings", False), ("CREATE TEMP TABLE t AS SELECT 1; TABLE t", False)])
def test_a_read_or_a_write_that_must_fail_says_that_there_is_no_database(shell, command, fails):
    (shell.folder / "script").write_text(command + "\n")
    for done in (shell.run("-c", command, "typo"), shell.run("-f", "script", "typo"),
                 shell.run("typo", input=command + "\n"), shell.run("-c", "\\connect typo", "-c", command)):
        assert (done.returncode != 0, done.stderr.count(ABSENT)) == (fails, 1), done.stderr
        assert not (shell.folder / "typo").exists()


@pytest.mark.parametrize("commands", [
    ["CREATE TABLE t AS SELECT 7 AS n"], ["DROP TABLE IF EXISTS t", "CREATE TABLE t AS SELECT 7 AS n"],
    ["BEGIN ISOLATION LEVEL SERIALIZABLE", "TABLE sys.tables", "CREATE TABLE t AS SELECT 7 AS n", "COMMIT"]])
def test_the_first_write_creates_the_database(shell, commands):
    shell.output(*commands, database="new/")
    assert shell.rows("SELECT n FROM t", database="new") == [["7"]]


def test_a_checkpoint_creates_an_empty_database(shell):
    shell.output("CHECKPOINT", database="new")
    assert shell.run("check", "new").returncode == 0


def test_a_directory_that_cannot_be_made_is_refused_at_once(shell):
    assert "could not create directory" in shell.error("SELECT 1", database="no/such")


def test_the_directory_is_made_where_the_name_first_led(shell):
    (shell.folder / "elsewhere").mkdir()
    shell.output("\\cd elsewhere", "CREATE TABLE t (n INTEGER)", database="db")
    assert (shell.folder / "db").is_dir() and not (shell.folder / "elsewhere/db").exists()


def test_a_database_that_appears_is_loaded_once_it_can_be(shell):
    with OpenShell(shell) as waiting:
        assert waiting.ask("SELECT 1") == "1"
        with Server(shell.folder / "db") as server:
            server.psql("CREATE TABLE t AS SELECT 7 AS n")
            assert "is in use" in waiting.ask("TABLE t")
            assert "HINT" in waiting.process.stdout.readline()
        assert waiting.ask("INSERT INTO t VALUES (1); SELECT sum(n) FROM t") == "8"

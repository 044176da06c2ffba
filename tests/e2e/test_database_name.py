"""What the shell leaves on disk."""

import pytest


@pytest.mark.parametrize("command", ["SELECT * FROM samples", "show threads; (select 1)", "\\summary", "\\dt"])
def test_a_command_that_only_reads_creates_no_database(shell, command):
    done = shell.run("-c", command, "typo")
    assert done.returncode != 0 and 'database "typo" does not exist' in done.stderr
    assert not (shell.folder / "typo").exists()


def test_a_command_that_writes_creates_the_database(shell):
    shell.output("SELECT 1; CREATE TABLE t AS SELECT 7 AS n", database="new")
    assert shell.rows("SELECT n FROM t", database="new") == [["7"]]

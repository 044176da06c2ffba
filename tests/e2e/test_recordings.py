"""Runs' commands, exit statuses and tags, from the recorder to \\recordings, \\summary and \\compare."""


def record(shell, *arguments):
    return shell.run("record", "-q", "--db", "db", *arguments).returncode


def test_each_run_keeps_its_command_status_and_tags(shell):
    flaky = ["sh", "-c", "test -e once && exit 3; touch once"]
    assert record(shell, "--name", "flaky", "--tag", "os=linux", "--tag", "commit=a,b", "-r", "2", "--", *flaky) == 3
    runs = "SELECT run, command, exit_status, source, label(tags, 'commit') FROM recordings('os=linux')"
    assert shell.rows(runs, database="db") == [
        ["1", " ".join(flaky), "0", "record", "a,b"], ["2", " ".join(flaky), "3", "record", "a,b"]]
    assert "1 of 2 runs failed. Run 2 ended with exit status 3." in shell.output("\\summary", database="db")
    assert 'commit="a,b",os="linux"' in shell.output("\\recordings", database="db")


def test_runs_that_failed_are_not_compared_with_runs_that_did_not(shell):
    assert [record(shell, "-r", "2", "--", command) for command in ["true", "false"]] == [0, 1]
    done = shell.run("-c", "\\compare true false", "db")
    assert "after failed" in done.stdout and "%" not in done.stdout and "2 of 2 runs of false failed" in done.stderr
    assert "significant" in shell.output("\\compare false false", database="db")


def test_a_bad_tag_is_reported_before_the_command_runs(shell):
    assert record(shell, "--tag", "commit", "--", "touch", "ran") != 0 and not (shell.folder / "ran").exists()


def test_a_summary_fits_80_columns_and_keeps_users_text_harmless(shell):
    event, cgroup = "fp_arith_inst_retired.512b_packed_double_and_more", "system.slice/" + "x" * 90
    (shell.folder / "wide.csv").write_text(
        2 * f"1.000000000,503507616158,,{event},{cgroup},1000,67.00,,\n0.500000000,1,,cycles,{cgroup},9,100.00,,\n")
    text = shell.output("IMPORT 'wide.csv' WITH (name = 'a\033[2J')", "\\summary")
    assert max(map(len, text.splitlines())) <= 80 and event in text and "503.5 G" in text and "\033" not in text

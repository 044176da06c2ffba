"""The shell as scripts use it: options, pipes, formats and backslash commands."""

import fcntl
import json
import re
import signal
import subprocess
import termios
import time
from xml.etree import ElementTree

import pytest

PMU = ("CREATE TABLE pmu (ts TIMESTAMP, cpu INTEGER, event TEXT, value BIGINT DELTA) "
       "WITH (series = 'event, cpu', time = 'ts'); "
       "INSERT INTO pmu SELECT TIMESTAMP '2025-01-01' + i * INTERVAL '1 second', cpu, event, 100 * (cpu + 1) "
       "FROM generate_series(1, 600) AS s(i), generate_series(0, 1) AS c(cpu), "
       "(VALUES ('cycles'), ('instructions')) AS e(event)")
ENDLESS = "SELECT i FROM generate_series(1, 1000000000000) AS g(i)"


def last(shell, *commands, options=()):
    return shell.output(*commands[:-1], "\\echo ---8<", commands[-1], options=options).partition("---8<\n")[2]


def test_csv_is_a_header_and_rows_and_nothing_else(shell):
    text = shell.output("CREATE TABLE t (a text); INSERT INTO t VALUES (NULL), (''), ('x,\"y\"')", "\\x on",
                        "SELECT 1 AS n, a FROM t", "SELECT a FROM t WHERE false", options=["--csv"])
    assert text == 'n,a\n1,\n1,""\n1,"x,""y"""\na\n'


@pytest.mark.parametrize("start", ["1969-12-30", "2024-02-28", "9999-12-30", "0001-01-01"])
def test_csv_spells_a_run_of_timestamps_as_a_cast_does(shell, start):
    rows = shell.rows(f"SELECT ts, ts::text FROM (SELECT TIMESTAMP '{start}' + (nullif(i % 97, 5) * 0 + i) * "
                      "INTERVAL '337.5 seconds' AS ts FROM generate_series(-300, 1200) AS g(i)) AS t")
    assert len(rows) == 1501 and all(written == cast for written, cast in rows)


@pytest.mark.parametrize("rows", [0, 1, 3000])
def test_json_is_one_array(shell, rows):
    text = shell.output(f"SELECT i, E'a\\nb' AS s, NULL AS n FROM generate_series(1, {rows}) AS g(i)",
                        options=["--json"])
    assert json.loads(text) == [{"i": i + 1, "s": "a\nb", "n": None} for i in range(rows)]


def test_a_table_aligns_numbers_on_their_point_and_wide_characters_by_width(shell):
    assert shell.output("SELECT * FROM (VALUES ('日本', 1.5), (E'a\\nb', 120.25), (NULL, 7)) AS t(name, x)") == (
        " name |      x\n"
        "------+--------\n"
        " 日本 |   1.5\n"
        " a    | 120.25\n"
        " b    |\n"
        "      |   7\n"
        "(3 rows)\n\n")


def test_records_and_markdown(shell):
    assert shell.output("SELECT 1 AS one, 'x' AS longer", options=["-x"]).startswith(
        "-[ RECORD 1 ]\none    | 1\nlonger | x\n")
    assert shell.output("\\format markdown", "SELECT 'a|<b>' AS s_t, 10 AS n") == (
        "| s_t      |  n |\n|----------|---:|\n| a\\|\\<b\\> | 10 |\n\n")


def test_an_error_shows_its_line_and_a_caret(shell):
    assert re.match('ERROR: column "nope" does not exist\nLINE 2: \'日本\', nope\n {16}\\^\n',
                    shell.error("SELECT 1,\n'日本', nope"))
    lines = shell.error("\\profile SELECT " + "1, " * 100 + "nope").splitlines()
    assert lines[1][len(lines[2]) - 1:] == "nope" and len(lines[1]) < 100


def test_commands_and_files_stop_at_an_error_but_a_pipe_goes_on(shell, tmp_path):
    script = "SELECT 1 AS a;\n\nSELECT nope;\nSELECT 2 AS b"
    (tmp_path / "script.sql").write_text(script)
    for arguments, expected in [(["-c", script], "a\n1\n"), (["-f", "script.sql", "-c", "SELECT 3"], "a\n1\n"),
                                ([], "a\n1\nb\n2\n")]:
        done = shell.run("--csv", *arguments, input=script)
        assert (done.returncode, done.stdout) == (1, expected) and done.stderr.startswith("ERROR:")
    assert "script.sql, line 3" in shell.run("-f", "script.sql").stderr


@pytest.mark.parametrize("text, kept", [
    ("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); -- done", "1,2"),
    ("INSERT INTO t VALUES (1); SELECT 1; INSERT INTO t VALUES ('x')", ""),
    ("INSERT INTO t VALUES (1); SELCT", ""),
    ("INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2); SELECT nope", "1"),
    ("INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2); ROLLBACK; INSERT INTO t VALUES (3)", "1,3"),
    ("BEGIN; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)", ""),
    ("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); \\q", "1,2")])
def test_the_statements_of_one_command_commit_together(shell, text, kept):
    shell.commands(["CREATE TABLE t (a int)", text], "db")
    assert shell.rows("SELECT string_agg(a::text, ',') FROM t", database="db") == [[kept]]


def test_a_backup_and_a_closed_pipe_lose_nothing_of_their_command(shell):
    shell.output("CREATE TABLE t AS SELECT 1 AS a; BACKUP TO 'copy'", database="db")
    assert shell.rows("TABLE t", database="copy") == [["1"]]
    process = subprocess.Popen([shell.path, "--csv", "-c", f"DELETE FROM t; {ENDLESS}; INSERT INTO t VALUES (2)",
                                shell.folder / "db"], stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(60) == 0 and shell.rows("TABLE t", database="db") == [["2"]]


def test_only_a_bare_semicolon_or_backslash_ends_a_statement(shell):
    script = ("\ufeff-- it's; a comment\r\nSELECT ';\n\\q' AS \"a;\", /* ; /* \\q */ ; */ $x$;$$$x$ AS b,\r\n"
              "E'\\';' AS c; ;\nSELECT 2 AS d \\g\n\\echo 'two  spaces' and  one\n\\q\nSELECT 3;")
    done = shell.run("--csv", input=script)
    assert (done.stdout, done.stderr) == ("a;,b,c\n\";\n\\q\",;$$,';\nd\n2\ntwo  spaces and one\n", "")


@pytest.mark.parametrize("script", ["SELECT 'open", "/* open", "SELECT 1\0;", "\\nope", "\\i missing.sql"])
def test_broken_input_is_an_error(shell, script):
    done = shell.run(input=script)
    assert done.returncode == 1 and done.stderr.startswith("ERROR:") and done.stdout == ""


def test_a_script_that_includes_itself_is_stopped(shell, tmp_path):
    (tmp_path / "loop.sql").write_text("\\i loop.sql\n")
    assert "deep" in shell.error("\\i loop.sql")


def test_rows_follow_copy_from_stdin_and_are_never_run_as_sql(shell):
    script = ("CREATE TABLE t (a int);\nCOPY t FROM STDIN;\n1\n2\n\\.\n"
              "COPY missing FROM stdin;\nDROP TABLE t;\n\\.\nSELECT sum(a) FROM t;\n")
    done = shell.run("--csv", input=script)
    assert done.stdout == "sum\n3\n" and done.stderr.count("ERROR:") == 1
    done = shell.run("--csv", "-c", "CREATE TABLE t (a int); COPY t FROM STDIN; COPY t TO STDOUT", input="5\n")
    assert done.stdout == "5\n"


@pytest.mark.parametrize("options", ["", "(FORMAT csv)"])
@pytest.mark.parametrize("gap", [0, 20 << 20])
def test_rows_after_the_end_marker_are_neither_loaded_nor_dropped_in_silence(shell, options, gap):
    commands = ["--csv", "--threads=2", "-c", f"CREATE TABLE t (a text); COPY t FROM STDIN {options}; TABLE t"]
    ended = "x\n\\.\r\n" + "\n" * gap
    assert shell.run(*commands, input=ended).stdout == "a\nx\n"
    assert "the data goes on after its end marker" in shell.run(*commands, input=ended + "y").stderr


def test_output_goes_to_files_and_commands(shell, tmp_path):
    assert shell.output("\\o 'a b.csv'", "SELECT 1 AS a", "\\o", "SELECT 2 AS b \\g |tr b B",
                        "\\copy (SELECT 3 AS c) TO c.csv (FORMAT csv, HEADER)", options=["--csv"]) == "B\n2\n"
    assert (tmp_path / "a b.csv").read_text() == "a\n1\n"
    assert shell.rows("CREATE TABLE t (c int)", "\\copy t from '~/c.csv' csv header", "SELECT c FROM t") == [["3"]]
    assert "No space left" in shell.error("\\o /dev/full", "SELECT 1")


@pytest.mark.parametrize("command", [ENDLESS, f"COPY ({ENDLESS}) TO STDOUT"])
@pytest.mark.parametrize("options", [[], ["--csv"]])
def test_an_endless_result_streams_and_a_closed_pipe_ends_it_quietly(shell, command, options):
    process = subprocess.Popen([shell.path, *options, "-c", command], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert len(process.stdout.read(500000)) == 500000
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_an_interrupt_ends_a_script(shell):
    process = subprocess.Popen([shell.path, "-c", "\\echo started", "-c", f"SELECT sum(i % 7) FROM ({ENDLESS}) AS t",
                                "-c", "\\echo never"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout.readline() == b"started\n"
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(0.2)
        except subprocess.TimeoutExpired:
            continue
    assert (process.returncode, process.stdout.read()) == (130, b"")


@pytest.mark.parametrize("interrupts, expected", [(1, b"count\n1\n"), (2, b"")])
def test_the_first_interrupt_of_a_live_import_keeps_its_samples(shell, interrupts, expected):
    commands = ["-c", "\\echo started", "-c", "\\import -", "-c", "SELECT count(*) FROM samples"]
    process = subprocess.Popen([shell.path, "--csv", *commands], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE, bufsize=0)
    assert process.stdout.readline() == b"started\n"
    process.stdin.write(b"0.1,100,,cycles,1000,100.00,,\n")
    while fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4)) != bytes(4):
        time.sleep(0.01)
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert process.stderr.readline() == b"\n" and b"Ctrl-C again" in process.stderr.readline()
    if interrupts == 2:
        process.send_signal(signal.SIGINT)
        process.wait(60)
    assert process.communicate(timeout=60)[0] == expected


def test_bare_values(shell):
    query = "SELECT 'a,b' AS \"x\ny\", NULL, 2 FROM generate_series(1, 2)"
    assert shell.output(query, options=["-At"]) == "a,b||2\n" * 2
    assert shell.output(query, options=["--csv", "-t"]) == '"a,b",,2\n' * 2
    assert shell.output("SELECT 1 AS a, 2 AS b", options=["-A"]) == "a|b\n1|2\n"
    assert shell.output("SELECT 1", options=["-t"]).split() == ["1"]


def test_variables_are_quoted_as_asked_and_only_outside_quotes(shell):
    script = ("\\set text 2\nSELECT :'v' AS :\"v\", :text::text AS n, ':v' AS s;\n"
              "\\set ON_ERROR_STOP on\nSELECT :unset;\nSELECT 3;")
    done = shell.run("-A", "-v", "v=a'\"b", input=script)
    assert (done.returncode, done.stdout) == (1, "a'\"b|n|s\na'\"b|2|:v\n")


def test_options(shell, tmp_path):
    assert re.fullmatch(r"counterdb \d+\.\d+\.\d+\n", shell.run("--version").stdout)
    assert "--memory-limit" in shell.run("--help").stdout
    for option in ["--nope", "--threads=0", "-c", "--memory-limit=lots", "missing.csv"]:
        done = shell.run(option)
        assert done.returncode != 0 and done.stderr.startswith("ERROR:"), option
    assert list(tmp_path.iterdir()) == []


def test_a_file_is_imported_into_memory(shell, tmp_path):
    (tmp_path / "run.csv").write_text("0.1,100,,cycles,1000,100.00,,\n0.2,300,,cycles,1000,100.00,,\n")
    assert shell.run("--csv", "-c", "SELECT sum(value) AS total FROM samples", "run.csv").stdout == "total\n400\n"


def test_check_finds_damage_and_salvages(shell, tmp_path):
    shell.output(PMU, "CHECKPOINT", database="db")
    assert shell.run("check", "db").stdout == "No damage found: 1 table with 2400 rows.\n"
    assert shell.run("check", "db", "--salvage", "copy").returncode == 0
    assert shell.rows("SELECT count(*) FROM pmu", database="copy") == [["2400"]]
    largest = max((tmp_path / "db").iterdir(), key=lambda path: path.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[len(data) // 2] ^= 1
    largest.write_bytes(data)
    done = shell.run("check", "db")
    assert done.returncode == 1 and largest.name in done.stderr


def test_describing(shell):
    assert shell.rows(PMU, "CREATE VIEW v AS SELECT 1", "\\d") == [["pmu", "table", "2400"], ["v", "view", ""]]
    assert shell.rows(PMU, "\\d PMU")[2:] == [["event", "text", "series key"], ["value", "bigint", "delta"]]
    name, rows, series, size, per_sample, _ = shell.rows(PMU, "\\dt+ p*")[0]
    assert (name, rows, series) == ("pmu", "2400", "4") and float(per_sample) == round(int(size) / 2400, 2)
    assert ["cpu_ns", "bigint", ""] in shell.rows("\\d sys.profile")
    assert [row[0][:9] for row in shell.rows("\\df regr_s?y")] == ["regr_sxy(", "regr_syy("]
    assert "no table" in shell.error("\\d '; DROP")


def test_every_example_in_the_help_runs(shell):
    topics = re.split(r"\s{2,}", shell.output("\\h").split("\n\n")[0].partition("\n")[2].strip())
    assert "CREATE TABLE" in topics and "increase" in shell.output("\\h counters")
    examples = [shell.output(f"\\h {topic}").split("Example:\n")[1].split("\n\n")[0]
                for topic in topics if "USER" not in topic]
    shell.output(*examples)
    assert "Example:" in shell.output("\\h time_bucket")
    assert shell.rows("SELECT DISTINCT name FROM sys.functions WHERE kind <> 'operator' AND example IS NULL") == []


@pytest.mark.parametrize("command", ["record", "compare", "doctor", "check"])
def test_each_subcommand_has_help(shell, command):
    done = shell.run(command, "--help")
    assert done.returncode == 0 and f"counterdb {command}" in done.stdout


def test_help_finds_a_clause_or_a_command_by_its_words(shell):
    for wanted, start in [("on conflict", "INSERT\n"), ("ASOF", "JOIN\n"), ("locf", "GAPS\n"), ("coalesce", "CASE\n"),
                          ("plot", "  \\plot "), ("\\watch", "  \\watch ")]:
        assert shell.output(f"\\h {wanted}").startswith(start)
    assert "no help" in shell.error("\\h conflic")


def test_crosstab(shell):
    query = "SELECT cpu, event, sum(value) FROM pmu WHERE cpu = 0 OR event = 'cycles' GROUP BY 1, 2 ORDER BY 1, 2"
    assert last(shell, PMU, f"{query} \\crosstabview", options=["--csv"]) == (
        "cpu,cycles,instructions\n0,60000,60000\n1,120000,\n")
    assert shell.rows(PMU, f"{query} \\crosstabview event cpu")[0] == ["cycles", "60000", "120000"]
    assert "more than one row" in shell.error(PMU, "SELECT cpu, event, value FROM pmu \\crosstabview")


def test_profile_and_watch_take_the_query_so_far_or_the_last(shell):
    text = shell.output("SET profile_source = software", "SELECT count(*) FROM generate_series(1, 9) \\profile",
                        "SELECT 42 AS answer", "\\profile", "SELECT count(*) AS n FROM sys.last_profile")
    assert "Aggregate" in text and "QUERY PLAN" not in text
    assert shell.output("SELECT 1 AS a \\watch 0 c=3", options=["--csv"]) == "a\n1\n" * 3


def test_edit_runs_what_was_saved(shell):
    for editor, expected in [("sed -i s/1/2/", "a\n1\na\n2\n"), ("true", "a\n1\n")]:
        assert shell.run("--csv", input="SELECT 1 AS a;\n\\e\n", env={"VISUAL": editor}).stdout == expected


def test_a_plot_splits_series_and_labels_its_axes(shell):
    text = last(shell, PMU, "\\plot SELECT ts, event, cpu, value * 1e7 AS rate FROM pmu")
    assert all(part in text for part in ["2.0G", "00:05", "ts (from 2025-01-01, UTC)", "instructions cpu 1"])
    bars = last(shell, PMU, "\\plot SELECT 'cpu' || cpu, sum(value) FROM pmu GROUP BY 1 ORDER BY 1").splitlines()
    assert bars[1].endswith(" 120k") and abs(2 * bars[1].count("█") - bars[2].count("█")) <= 1
    runs = "SELECT r * 0.1 + i AS x, r::int AS run, i FROM generate_series(1, 2) AS a(r), generate_series(1, 5) AS b(i)"
    assert shell.output(f"\\plot {runs} ORDER BY r, i").endswith("• run 1  × run 2\n\n")
    assert shell.output("\\plot SELECT i, i::int % 2 AS odd, i AS y FROM generate_series(1, 9) AS g(i)").endswith(
        "• odd  × y\n\n")
    assert "numbers" in shell.error("\\plot SELECT 1, 'a'")


def test_thinning_keeps_a_spike(shell, tmp_path):
    query = "SELECT i, CASE i WHEN 123457 THEN 1000 ELSE i % 10 END AS \"<y>\" FROM generate_series(1, 300000) AS g(i)"
    top = shell.output(f"\\plot {query}").splitlines()[1]
    assert top.startswith("1000") and len(re.findall("[\u2801-\u28ff]", top)) == 1
    shell.output(f"\\plot > spike.svg {query}")
    svg = ElementTree.parse(tmp_path / "spike.svg").getroot()
    line = max((element.get("d", "") for element in svg), key=len)
    heights = sorted(float(point.split()[1]) for point in re.split("[ML]", line)[1:])
    assert len(heights) < 3000 and heights[1] - heights[0] > 300 and "<y> by i" in list(svg.itertext())


@pytest.mark.parametrize("rows", ["(1, NULL::int)", "(1, 0)", "(0, 5), (0, 5)", "(-1e308, 1e308), (1e-320, 'NaN')",
                                  "(1, 1e-300), (2, 2e-300)", "(9e18, 1e18), (9e18 + 1024, 1e18 + 128)",
                                  "('a', 0), (NULL, NULL)", "('a', -5), ('b', 2)",
                                  "(DATE '0001-01-01', INTERVAL '1 ms'), (DATE '9999-01-01', INTERVAL '900 years')"])
def test_a_plot_copes_with_odd_values(shell, rows):
    query = f"SELECT * FROM (VALUES {rows}) AS t(x, y)"
    text = shell.output(f"\\plot {query}", "\\plot > odd.svg") + (shell.folder / "odd.svg").read_text()
    assert text.startswith(" y\n") and not re.search(r"\b(nan|inf)\b", text)


def test_what_the_tutorial_types_at_the_prompt_runs(shell, root):
    typed = re.findall(r"^counterdb[=-]> (.*\n)", (root / "docs/tutorial.md").read_text(), re.MULTILINE)
    script = "SET profile_source = software;\n\\record --name slow --repeat 2 -- true\n" + "".join(typed)
    done = shell.run(input=script.replace("build/frames", "true"))
    assert done.returncode == 0 and "mb_per_large_frame" in done.stdout, done.stderr


def test_commands_take_variables_as_whole_words(shell, tmp_path):
    (tmp_path / "it's a.csv").write_text("0.1,100,,cycles,1000,100.00,,\n")
    text = shell.output("\\import :file", "\\set copy :u", "\\echo :copy/2 ':u' cycles:u :unset",
                        "SELECT sum(value) FROM samples", options=["-At", "-v", "file=it's a.csv", "-v", "u=7"])
    assert text == "7/2 :u cycles:u :unset\n100\n"


@pytest.mark.parametrize("command", ["profile", "plot"])
def test_a_command_runs_one_statement_or_none(shell, command):
    done = shell.run("--csv", input=f"CREATE TABLE t (a int);\n\\{command} SELECT 1, 2; DROP TABLE t\nTABLE t;")
    assert "one statement" in done.stderr and done.stdout == "a\n"
    shell.output("SET profile_source = software", f"\\{command} SELECT ';', 2;; -- one; two")


def test_no_file_takes_the_place_of_a_closed_stream(shell, tmp_path):
    script = '"$0" --csv -o out.csv -c "SELECT 1 AS a" -c "SELECT nope" 2>&-'
    assert subprocess.run(["sh", "-c", script, shell.path], cwd=tmp_path, timeout=60).returncode == 1
    assert (tmp_path / "out.csv").read_text() == "a\n1\n"


def test_a_summary_shows_running_pct_only_if_a_counter_was_shared(shell, tmp_path):
    for percent, shown in [("100.00", False), ("50.00", True)]:
        (tmp_path / "run.csv").write_text(f"0.1,1,,cycles,1000,{percent},,\n0.1,2,,instructions,1000,100.00,,\n")
        assert ("running_pct" in shell.output("\\import run.csv", "\\summary")) == shown

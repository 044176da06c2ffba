"""Files that are too large, too binary or too random for the SQL tests."""

import csv
import gzip
import os
import random
import subprocess
import threading

import pytest

PERF = "".join(f"{second}.000000000,{second},,cycles,10,100.00,,\n" for second in range(1, 50001))
TOTAL = [["50000", "1250025000"]]


def test_quoted_line_breaks_survive_being_read_in_parallel(shell):
    generator = random.Random(1)
    pieces = ["\n", "\r\n", '"', ",", "1,2\n", "é", "x" * 90]
    texts = ["".join(generator.choices(pieces, k=generator.randrange(1, 12))) for _ in range(500)]
    rows = [[str(n), generator.choice(texts)] for n in range(100000)]
    rows[40000][1] = "7,long\n" * 700000
    with open(shell.folder / "in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    csv.field_size_limit(1 << 30)
    for count in 1, 4:
        shell.output("CREATE TABLE t (n INTEGER, s TEXT)", "COPY t FROM 'in.csv'", "COPY t TO 'out.csv' (HEADER false)",
                     options=[f"--threads={count}"])
        with open(shell.folder / "out.csv", newline="", encoding="utf-8") as file:
            assert list(csv.reader(file)) == rows


def test_the_first_fault_is_reported_whatever_the_threads(shell):
    lines = [f'{n},"a\nb",{n}\n' for n in range(500000)]
    lines[400000:400003] = ["1,a,x\n", "x,a,1\n", "1\n"]
    lines[490000] = "x,a,1\n"
    (shell.folder / "bad.csv").write_text("".join(lines))
    for count in 1, 2, 5:
        done = shell.commands(["CREATE TABLE t (a INTEGER, s TEXT, b INTEGER)", "COPY t FROM 'bad.csv'"], None,
                              f"--threads={count}")
        assert "bad.csv, line 800001, column 3 (b)" in done.stderr


@pytest.mark.parametrize("last, kind", [("0.5", "double precision"), ("007", "text"), ("many", "text")])
def test_a_value_far_down_widens_its_column(shell, last, kind):
    (shell.folder / "late.csv").write_text("k,v\n" + "a,1\n" * 1500000 + f"b,{last}\n")
    assert shell.rows("SELECT v, pg_typeof(v) FROM read_csv('late.csv') WHERE k = 'b'") == [[last, kind]]


def test_a_value_past_the_sample_is_an_error(shell):
    (shell.folder / "late.csv").write_text("k,v\n" + "a,1\n" * 1500000 + "b,0.5\n")
    message = shell.error("SELECT sum(v) FROM read_csv('late.csv', sample_mb => 1)")
    assert "line 1500002, column 2 (v)" in message and "sample_mb" in message


def test_a_date_far_down_settles_the_order(shell):
    (shell.folder / "days.csv").write_text("01/02/2026,1\n" * 100000 + "13/02/2026,1\n")
    assert shell.rows("CREATE TABLE t (d DATE, n INTEGER)", "COPY t FROM 'days.csv'",
                      "SELECT min(d) FROM t") == [["2026-02-01"]]


@pytest.mark.parametrize("data", [b"\xef\xbb\xbfa,b\r\n1,x\r\n\r\n2,y", b"a,b\r1,x\r2,y\r", b"sep=;\na;b\n1;x\n2;y\n",
                                  b"Title\n\nA\tB\n1\tx\n2\ty\n", b'"a","b"\n"1","x"\n"2","y"\n'])
def test_saved_forms_read_alike(shell, data):
    (shell.folder / "saved").write_bytes(data)
    assert shell.rows("SELECT a + 1, b FROM read_csv('saved')") == [["2", "x"], ["3", "y"]]


@pytest.mark.parametrize("data, cause", [(b"a,b\n1,caf\xe9\n", "line 2, column 2 (b): invalid byte 0xe9"),
                                         ("a,b\n1,2\n".encode("utf-16"), "UTF-16"), (b"", "empty"),
                                         (gzip.compress(b"a\n1\n" * 100)[:-6], "cut short")])
def test_what_is_not_text_is_named(shell, data, cause):
    (shell.folder / "odd").write_bytes(data)
    assert cause in shell.error("SELECT * FROM read_csv('odd')")


def test_compressed_streams_may_follow_one_another(shell):
    (shell.folder / "p.gz").write_bytes(gzip.compress(PERF[:1000].encode()) + gzip.compress(PERF[1000:].encode()))
    assert shell.rows("SELECT count(*), sum(value) FROM read_perf('p.gz')") == TOTAL


def test_import_from_standard_input_refuses_the_same_text_in_a_file(shell):
    done = shell.run("-c", "\\import -", "db", input=PERF)
    assert done.returncode == 0 and "50000 perf stat samples" in done.stdout + done.stderr
    (shell.folder / "p.gz").write_bytes(gzip.compress(PERF.encode()))
    assert "already imported" in shell.error("\\import p.gz", database="db")
    assert shell.rows("SELECT count(*), sum(value) FROM samples", database="db") == TOTAL


def test_import_finds_counters_after_much_other_output(shell):
    (shell.folder / "log").write_text("step,1,done\n" * 100000 + "5,,cycles,10,100.00,,\n")
    assert shell.rows("\\import log", "SELECT event, value FROM samples") == [["cycles", "5"]]


def test_a_named_pipe_is_read_once(shell):
    pipe = shell.folder / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_text, args=["n\n" + "2\n" * 300000], daemon=True)
    writer.start()
    assert shell.rows("SELECT sum(n) FROM read_csv('pipe')") == [["600000"]]


def test_a_failed_export_leaves_no_file(shell):
    shell.error("COPY (SELECT (n * 1000)::integer FROM generate_series(1, 3000000) AS n) TO 'out.csv'")
    assert [path.name for path in shell.folder.iterdir() if path.name != "history"] == []


def test_a_killed_export_leaves_no_file(shell):
    os.mkfifo(shell.folder / "pipe")
    command = [shell.path, "-c", "COPY (SELECT * FROM read_perf('pipe')) TO 'out.csv'"]
    with subprocess.Popen(command, cwd=shell.folder, env=shell.env) as process, open(shell.folder / "pipe", "w"):
        process.kill()
    assert [path.name for path in shell.folder.iterdir()] == ["pipe"]


def write_runs(path, generator, scale):
    means = {"cycles": 1e9 * scale, "instructions": 2e9, "branches": 3e8, "page-faults": 500, "cs": 3}
    path.write_text("".join(f"{round(abs(generator.gauss(mean, mean * 0.03 + 1)))},,{event},10,100.00,,\n"
                            for _ in range(10) for event, mean in means.items()))


def test_compare_finds_a_planted_change_and_seldom_any_other(shell):
    pairs = 300
    generator = random.Random(7)
    for n in range(pairs * 2):
        write_runs(shell.folder / f"run{n}.csv", generator, 1)
    write_runs(shell.folder / "slow.csv", generator, 1.1)
    script = "IMPORT '*.csv';\n" + "".join(
        f"SELECT bool_or(significant) AS flagged FROM compare('run{2 * n}', 'run{2 * n + 1}');\n" for n in range(pairs))
    flags = shell.run("--csv", "db", input=script).stdout.split()[1::2]
    assert len(flags) == pairs and flags.count("t") <= 0.075 * pairs
    [[event, low, high]] = shell.rows("SELECT event, low_pct, high_pct FROM compare('run0', 'slow')"
                                      " WHERE significant AND kind = 'event'",
                                      database="db")
    assert event == "cycles" and float(low) < 10 < float(high)


def test_a_scrape_keeps_the_types_of_thousands_of_families(shell):
    types = "".join(f"# TYPE m{n} {'gauge' if n % 3 else 'counter'}\n" for n in range(3000))
    (shell.folder / "many.prom").write_text(types + "".join(f"m{n} {n} 1700000000000\n" for n in range(3000)))
    assert shell.rows("SELECT type, sum(value) FROM read_prometheus('many.prom') GROUP BY 1 ORDER BY 1") == [
        ["counter", "1498500"], ["gauge", "3000000"]]


@pytest.mark.parametrize("data, name", [
    (b"PAR1\x15\x04\x15,a\n1,2\nPAR1", "Parquet"), (gzip.compress(b"ARROW1\0\0a,b\n"), "Arrow"),
    (b"SQLite format 3\0a,b\n", "SQLite"), (b"BZh51AY&SY\x01", "bzip2"),
    (b'{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "JSON"),
    (b'[\n  {"a": 1},\n  {"a": 2}\n]\n', "JSON"), (b'<?xml version="1.0"?>\n<a>1,2</a>\n', "XML"),
    (b"cpu,host=a busy=1.5,irq=10i 1\ncpu,host=a busy=2.5,irq=12i 2\n", "line protocol"),
    (b"| a | b |\n|---|---|\n| 1 | 2 |\n", "drawn"), (b"INSERT INTO t VALUES (1,2);\n", "SQL")])
def test_another_format_is_refused_by_name(shell, data, name):
    (shell.folder / "data.csv").write_bytes(data)
    assert name in shell.error("IMPORT 'data.csv'") and name in shell.error("SELECT * FROM read_csv('data.csv')")


@pytest.mark.parametrize("header", ["PAR1,PAR2", "ORCID,n", "[s],[ms]", "<a>,b", "x = 1,y"])
def test_a_header_may_look_like_a_signature(shell, header):
    (shell.folder / "data.csv").write_text(header + "\n1,2\n")
    assert shell.rows("SELECT * FROM read_csv('data.csv')") == [["1", "2"]]


@pytest.mark.parametrize("command", ["COPY (SELECT 1) TO 'a.parquet' (FORMAT csv)", "COPY (SELECT 1) TO 'a.XLSX'",
                                     "COPY (SELECT 1) TO 'a.csv.zst'", "\\copy (SELECT 1) TO a.arrow", "\\o a.parquet",
                                     "\\o a.csv.gz"])
def test_text_is_not_written_under_a_binary_formats_name(shell, command):
    assert "says that the file is" in shell.error(command)
    assert not list(shell.folder.glob("a.*"))


def test_padding_and_skippable_frames_are_passed_over(shell):
    shell.output("COPY (SELECT 7 AS n) TO 'a.csv.lz4'")
    (shell.folder / "skips").write_bytes(b"\x53\x2a\x4d\x18\x03\0\0\0abc" + (shell.folder / "a.csv.lz4").read_bytes())
    (shell.folder / "padded").write_bytes(gzip.compress(b"n\n7\n") + bytes(200000))
    assert shell.rows("SELECT n FROM read_csv('skips') UNION ALL SELECT n FROM read_csv('padded')") == [["7"], ["7"]]


def test_a_large_integer_far_down_stays_exact(shell):
    (shell.folder / "late.csv").write_text("k,v\n" + "a,-1.0\n" * 300000 + "b,135217135789158403\n")
    assert shell.rows("SELECT min(v), max(v) FROM read_csv('late.csv')") == [["-1", "135217135789158403"]]


def test_a_second_table_far_down_is_refused(shell):
    (shell.folder / "two.csv").write_text("k,user,idle\n" + "a,1,2\n" * 300000 + "k,tps,rtps\na,3,4\n")
    assert "line 300002: a second table" in shell.error("IMPORT 'two.csv'")

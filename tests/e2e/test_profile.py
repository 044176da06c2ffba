"""EXPLAIN ANALYZE through the shell: the tree, the simulation, and what is said when there is none."""

import contextlib
import csv
import ctypes
import errno
import io
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from servers import Server

TABLE = "CREATE TABLE t AS SELECT i AS id, i % 16 AS k, i * 7919 % 1000003 AS v FROM generate_series(1, 50000) g(i)"
SIMULATED = "SET profile_source = 'simulated'"
SOFTWARE = "SET profile_source = 'software'"
ENDLESS = "SELECT sum(length(i::TEXT)) FROM generate_series(1, 5000000) g(i)"
PR_SET_THP_DISABLE = 41

simulates = pytest.mark.skipif(bool(os.environ.get("SANITIZE")) or not shutil.which("valgrind"),
                               reason="needs valgrind, and a build without sanitizers")


def words(text):
    return " ".join(text.split())


def children_of(pid):
    return [child for tasks in Path(f"/proc/{pid}/task").glob("*/children") for child in tasks.read_text().split()]


@pytest.mark.measured
def test_hardware_counts_add_up_where_there_is_a_pmu(build):
    done = subprocess.run([build / "tests/pmu/pmu"], capture_output=True, text=True, timeout=250)
    if done.returncode == 77 or os.environ.get("SANITIZE"):
        pytest.skip(done.stdout)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("width", [80, 100])
def test_tree_fits_its_width_and_marks_the_hottest(shell, width):
    joins = " ".join(f"JOIN t t{i} ON t{i}.id = t{i - 1}.id + 1" for i in range(1, 30))
    for query in [f"SELECT count(*) FROM t t0 {joins}",
                  "SELECT k FROM t WHERE v::TEXT <> E'\\x1b[2J\\n" + "漢字 " * 200 + "' GROUP BY k"]:
        tree = shell.output(TABLE, SOFTWARE, f"EXPLAIN (ANALYZE, WIDTH {width}) {query}", options=["--csv"])
        tree = "\n".join(row[0] for row in csv.reader(io.StringIO(tree)) if row)
        assert max(len(line) + line.count("漢") * 2 for line in tree.splitlines()) <= width
        assert tree.count("◀") == 1 and "\x1b" not in tree and "Total" in tree


@pytest.mark.measured
@simulates
def test_many_groups_miss_caches_in_the_aggregate(shell):
    rows = shell.rows(
        "CREATE TABLE t AS SELECT i * 2654435761 % 4294967311 AS many, i % 16 * 2654435761 AS few "
        "FROM generate_series(1, 1000000) g(i)", SIMULATED,
        "\\profile SELECT few, count(*) FROM t GROUP BY few", "\\profile SELECT many, count(*) FROM t GROUP BY many",
        "SELECT l1d_misses, llc_misses, cycles, source FROM sys.profile "
        "WHERE operator = 'Aggregate' ORDER BY query_id")
    few, many = rows
    assert few[2:] == many[2:] == ["", "simulated"]
    assert all(int(after) > 5 * int(before) + 1000 for before, after in zip(few[:2], many[:2])), rows


@simulates
def test_simulation_sees_views_files_and_uncommitted_rows_and_leaves_nothing(shell):
    (shell.folder / "keys.csv").write_text("k\n1\n2\n")
    tree = shell.output(TABLE, SIMULATED, "BEGIN", "CREATE VIEW recent AS SELECT * FROM t WHERE id < 0",
                        "INSERT INTO t SELECT -i, i % 4, i FROM generate_series(1, 100) g(i)",
                        "\\profile SELECT id, now() FROM recent JOIN read_csv('keys.csv') USING (k) "
                        "WHERE v > (SELECT min(v) FROM t u WHERE u.id < recent.k - 90 AND u.id > -200 LIMIT 1) - 90")
    assert "Counts are simulated" in tree and "another number of rows" not in tree, tree
    assert {path.name for path in shell.folder.iterdir()} <= {"keys.csv", "history"}


@simulates
@pytest.mark.parametrize("relation", ["metrics", "summary()"])
def test_simulation_sees_the_table_that_a_function_reads(shell, relation):
    (shell.folder / "perf.csv").write_text("100,,cycles,1000,100.00,,\n")
    tree = shell.output("IMPORT 'perf.csv'", SIMULATED, f"\\profile SELECT * FROM {relation}")
    assert "Counts are simulated" in tree and "another number of rows" not in tree, tree


@pytest.mark.measured
@simulates
def test_copying_memory_is_not_an_instruction_for_each_byte(shell):
    [[instructions]] = shell.rows(
        "CREATE TABLE t AS SELECT repeat('x', 100000) AS s", SIMULATED, "SET profile_events = 'instructions'",
        "\\profile SELECT s || i FROM t, generate_series(1, 50) g(i)", "SELECT sum(instructions) FROM sys.last_profile")
    assert int(instructions) < 50 * 100000 / 2


@simulates
def test_only_the_chosen_events_are_counted(shell):
    assert shell.rows(TABLE, SIMULATED, "SET profile_events = 'Branches, minor-faults, ref-cycles'",
                      "\\profile SELECT sum(v * k) FROM t",
                      "SELECT event, source, count(value) > 0 FROM sys.profile_events GROUP BY 1, 2 ORDER BY 1") == [
        ["Branches", "simulated", "t"], ["context-switches", "software", "t"], ["minor-faults", "software", "t"],
        ["page-faults", "software", "t"], ["ref-cycles", "software", "f"], ["task-clock", "software", "t"]]


@simulates
def test_a_kernel_event_is_not_given_simulated_user_counts(shell):
    assert shell.rows(SIMULATED, "SET profile_events = 'instructions:k, branches:u'", "\\profile SELECT 1",
                      "SELECT event, count(value) > 0 FROM sys.profile_events WHERE event LIKE '%:%' "
                      "GROUP BY 1 ORDER BY 1") == [["branches:u", "t"], ["instructions:k", "f"]]


def test_a_write_runs_once(shell):
    text = shell.output(TABLE, SIMULATED, "\\profile INSERT INTO t SELECT * FROM t", "SELECT count(*) FROM t")
    assert "never run twice" in words(text) and "100000" in text


@pytest.mark.parametrize("source", ["sys.queries", "read_csv('-')"])
def test_rows_that_cannot_be_had_again_are_not_simulated(shell, source):
    done = shell.run("-c", SIMULATED, "-c", f"\\profile SELECT * FROM {source}", input="a\n1\n")
    assert "Not simulated: a second run would not get the same rows" in words(done.stdout), done.stderr


def test_without_valgrind_it_says_how_to_get_it(shell):
    done = shell.run("-c", SIMULATED, "-c", "\\profile SELECT 1", env={"PATH": str(shell.folder)})
    assert "apt install valgrind" in words(done.stdout)


@simulates
def test_the_time_limit_keeps_the_native_profile(shell):
    text = shell.output(SIMULATED, "SET profile_simulation_timeout = '20ms'", "\\profile SELECT 1",
                        "SELECT DISTINCT source FROM sys.last_profile")
    assert "longer than 20.0 ms" in words(text) and "software" in text


@simulates
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_simulation_ends_with_the_statement_or_the_program(shell, number):
    process = subprocess.Popen([shell.path, "-c", SIMULATED, "-c", "SET profile_simulation_timeout = 0",
                                "-c", "\\profile " + ENDLESS], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while len(simulators := children_of(process.pid)) < 2 and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(number)
    output, _ = process.communicate(timeout=60)
    assert len(simulators) == 2 and (number == signal.SIGKILL or b"Not simulated: that was cancelled" in output)
    for _ in range(3000):
        if not (running := [pid for pid in simulators if Path(f"/proc/{pid}/exe").exists()]):
            break
        time.sleep(0.01)
    assert not running


def test_with_perf_event_blocked_there_are_still_times_memory_and_faults(shell, build):
    done = subprocess.run(
        [build / "tests/pmu/workload", "deny", str(errno.EPERM), shell.path, "-c", "SET profile_source = 'hardware'",
         "-c", "\\profile SELECT count(DISTINCT i::TEXT) FROM generate_series(1, 200000) g(i)",
         "-c", "SELECT 'all ' || (sum(cpu_ns) > 0 AND max(peak_bytes) > 1e6 AND sum(page_faults) > 0 AND "
               "count(instructions) = 0 AND min(source) = 'software') FROM sys.last_profile"],
        capture_output=True, text=True, timeout=120)
    assert "seccomp" in done.stdout and "--cap-add" in done.stdout and "all true" in done.stdout, done.stderr


def test_diff_lines_up_the_operators_that_two_profiles_share(shell):
    text = shell.output(TABLE, SOFTWARE, "\\profile SELECT k, sum(v) FROM t GROUP BY k",
                        "\\profile SELECT id, sum(v) FROM t GROUP BY id ORDER BY 2", "\\echo DIFF", "\\profile diff")
    diff = text.partition("DIFF\n")[2]
    assert diff.count("Aggregate") == diff.count("Sort") == 1 and "×3.1" in diff, diff
    assert "there is no profile 999" in shell.error("\\profile diff 999 1")


def test_a_profile_joins_its_query(shell):
    assert shell.rows(SOFTWARE, "EXPLAIN ANALYZE SELECT 42", "SELECT DISTINCT sql FROM sys.last_profile "
                      "JOIN sys.queries USING (query_id)") == [["EXPLAIN ANALYZE SELECT 42"]]


def test_the_history_is_bounded(shell):
    assert shell.rows(SOFTWARE, "EXPLAIN ANALYZE SELECT 1;" * 300,
                      "SELECT count(DISTINCT query_id) FROM sys.profile") == [["256"]]


def test_events_lists_names_by_pattern(shell):
    rows = shell.rows("\\events dtlb")
    assert ["dtlb_misses", "metric"] in [row[:2] for row in rows] and all("dtlb" in row[0].lower() for row in rows)


def test_rows_add_up_and_ctes_and_subqueries_have_their_own_names(shell):
    write = ("\\profile INSERT INTO t WITH c AS (SELECT k FROM t GROUP BY k) "
             "SELECT a.k, b.k, (SELECT max(v) FROM t) FROM c a JOIN c b ON a.k = b.k + 1")
    assert shell.rows(TABLE, SOFTWARE, write, "SELECT operator, rows_out FROM sys.last_profile "
                      "WHERE operator IN ('Insert', 'Materialize', 'Subquery', 'Result') ORDER BY 1") == [
        ["Insert", "15"], ["Materialize", "16"], ["Subquery", "1"]]
    assert shell.rows(TABLE, SOFTWARE, write, "SELECT bool_and(p.rows_in = given) FROM sys.last_profile p JOIN "
                      "(SELECT parent_id, sum(rows_out) AS given FROM sys.last_profile WHERE operator NOT IN "
                      "('Materialize', 'Subquery') GROUP BY 1) c ON c.parent_id = p.op_id") == [["t"]]


def test_a_series_column_goes_by_its_alias(shell):
    assert "Filter n > 1" in shell.output("EXPLAIN SELECT n FROM generate_series(1, 3) g(n) WHERE n > 1")


@pytest.mark.measured
@simulates
def test_a_sample_gives_nearly_the_counts_of_a_whole_simulation(shell):
    def profile(rows):
        return f"\\profile SELECT sum(length(i::TEXT)) FROM generate_series(100000001, {100000000 + rows}) g(i)"

    output = shell.output(SIMULATED, "SET profile_events = 'instructions'", profile(50000000),
                          "SET profile_simulation_timeout = 0", profile(500000),
                          "SELECT 'sum ' || sum(instructions) FROM sys.profile GROUP BY query_id ORDER BY query_id")
    sampled, whole = map(int, re.findall(r"sum (\d+)", output))
    assert output.count("scaled from a sample") == 1 and abs(sampled / (100 * whole) - 1) < 0.03, output


@pytest.mark.measured
@simulates
def test_huge_pages_spare_the_tlb_if_the_query_got_them(shell):
    if "[never]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        pytest.skip("this kernel gives no huge pages")

    def misses_and_faults(is_disabled):
        def choose_pages():
            ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, is_disabled, 0, 0, 0)

        return map(int, subprocess.run(
            [shell.path, "-At", "-c", SIMULATED, "-c", "SET profile_events = 'dtlb_misses'",
             "-c", "\\profile SELECT i FROM generate_series(1, 1000000) g(i) ORDER BY i * 2654435761 % 4294967311",
             "-c", "SELECT dtlb_misses, page_faults FROM sys.last_profile WHERE operator = 'Sort'"],
            preexec_fn=choose_pages, capture_output=True, text=True, timeout=120).stdout.split()[-1].split("|"))

    (small_misses, small_faults), (misses, faults) = misses_and_faults(1), misses_and_faults(0)
    if faults > small_faults / 4:
        pytest.skip("no huge pages were free")
    assert misses < small_misses / 2


@simulates
@pytest.mark.parametrize("is_remote", [False, True])
def test_the_native_profile_comes_first_and_ctrl_c_keeps_it(shell, is_remote):
    with Server() if is_remote else contextlib.nullcontext() as server:
        process = subprocess.Popen([shell.path, *([server.url] if server else []), "-c", SIMULATED,
                                    "-c", "SET profile_simulation_timeout = 0", "-c", "\\profile " + ENDLESS],
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert any(line.startswith("Total") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert "Aggregate" in output and "Not simulated: that was cancelled" in output and "ERROR" not in errors


@pytest.mark.measured
def test_diff_tells_noise_from_change(shell):
    query = "\\profile SELECT k, sum(v) FROM t GROUP BY k"
    text = shell.output(TABLE, SOFTWARE, query, query, query, "\\echo DIFF", "\\profile diff",
                        "\\profile SELECT k, sum(length(repeat(v::TEXT, 500))) FROM t GROUP BY k", "\\profile diff")
    changes = [line.split()[1:] for line in text.partition("DIFF\n")[2].splitlines() if line.split()[:1] == ["change"]]
    # The first lines are Result's; the fourth is the total of the repeated query.
    assert changes[0][0] in "≈=" and changes[3][1:] in (["=", "="], ["=", "≈"]) and changes[-1][0][0] == "×", text


@pytest.mark.measured
@simulates
def test_a_sample_may_run_a_pattern_that_a_skipped_morsel_met_first(shell):
    assert "scaled from a sample" in shell.output(
        SIMULATED, "SET profile_events = 'instructions'", "\\profile SELECT count(*) FROM generate_series(1, 30000000) "
        "g(i) WHERE CASE WHEN i BETWEEN 1000000 AND 2500000 AND i % 8192 < 1024 THEN i::TEXT ~ '7[05]$' END")

"""`record --simulate`, regions within recordings, and the files of callgrind and cachegrind."""

import os
import platform
import re
import subprocess

import pytest

WALK = "tests/e2e/programs/walk.c"
CELLS = 1024 * 1024


@pytest.fixture(scope="module")
def walk(root, tmp_path_factory):
    program = tmp_path_factory.mktemp("walk") / "walk"
    subprocess.run(["cc", "-O1", "-gdwarf-4", "-pthread", root / WALK, "-o", program], check=True)
    return program


def simulate(shell, *command, option="--simulate", **options):
    return shell.run("record", "--db", "db", option, "--", *command, **options)


def totals(shell, name=""):
    rows = shell.rows(f"SELECT event, total FROM summary({name}) WHERE region IS NULL", database="db")
    return {event: float(total) if total else None for event, total in rows}


def line_of(root, comment):
    lines = (root / WALK).read_text().splitlines()
    return str(next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line))


def test_counts_are_cachegrinds_and_fall_on_the_line(shell, root, walk):
    done = simulate(shell, walk, "rows", "columns")
    assert done.returncode == 0, done.stderr
    sizes = [(int(size) << 10, ways) for size, ways in re.findall(r"(\d+) KiB \w+ \((\d+)-way\)", done.stderr)]
    subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", "--cachegrind-out-file=cg",
                    "--D1=%d,%s,64" % sizes[0], "--LL=%d,%s,64" % sizes[1], walk, "rows", "columns"],
                   cwd=shell.folder, env=shell.env, check=True, capture_output=True)
    lines = (shell.folder / "cg").read_text().splitlines()
    events = next(line for line in lines if line.startswith("events:")).split()[1:]
    theirs = dict(zip(events, map(int, lines[-1].split()[1:])))
    expected = {"instructions": theirs["Ir"], "l1d_misses": theirs["D1mr"] + theirs["D1mw"],
                "llc_misses": theirs["DLmr"] + theirs["DLmw"], "branch_misses": theirs["Bcm"] + theirs["Bim"]}
    assert totals(shell) == pytest.approx(expected, rel=0.02)
    assert shell.rows("SELECT function, line, value FROM hotspots() WHERE event = 'l1d_misses' LIMIT 1",
                      database="db") == [["by_columns", line_of(root, "by columns"), str(CELLS)]]
    assert shell.rows("SELECT count(duration) + count(elapsed), min(source) FROM samples, sys.recordings",
                      database="db") == [["0", "simulated"]]
    assert f"walk.c:{line_of(root, 'by columns')}" in shell.output("\\hotspots", database="db")
    assert shell.run("db", "-c", "\\import cg").stderr.count("NOTICE") == 1
    assert totals(shell) == expected
    assert dict((event, float(total)) for event, total in
                shell.rows("SELECT event, sum(value) FROM hotspots() GROUP BY 1", database="db")) == expected


def test_threads_forks_and_execs_each_count_once(shell, root, walk):
    done = simulate(shell, walk, "rows", "thread", "fork", "rows", "exec", "rows", "fork")
    assert done.returncode == 0, done.stderr
    [[misses]] = shell.rows("SELECT sum(value) FROM hotspots() WHERE event = 'l1d_misses' AND function = 'by_rows'",
                            database="db")
    assert float(misses) == pytest.approx(4 * CELLS / 16, rel=0.02)


def test_tlb_misses_come_from_a_second_run_and_the_streams_and_status_are_kept(shell, walk):
    done = simulate(shell, walk, "columns", "echo", "fail", option="--simulate=tlb", input="x")
    assert done.returncode == 7 and done.stdout.startswith("x"), done.stderr
    assert totals(shell)["dtlb_misses"] >= 1024 * 4096 // os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("words, status, message", [
    ("crash", 139, "ended by SIGSEGV"), ("fork kill", 1, "was killed"),
    pytest.param("fork avx512", 1, "instruction that valgrind does not know, in main (walk.c:",
                 marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="an x86 instruction"))])
def test_counts_that_are_not_whole_are_null(shell, walk, words, status, message):
    done = simulate(shell, walk, *words.split())
    assert done.returncode == status and message in done.stderr, done.stderr
    assert set(totals(shell).values()) == {None}
    assert "not whole" in shell.error("\\hotspots", database="db")


def test_a_stripped_program_has_whole_totals_and_a_warning(shell, walk):
    subprocess.run(["strip", walk, "-o", shell.folder / "bare"], check=True)
    done = simulate(shell, "./bare", "rows")
    assert done.returncode == 0 and "bare is stripped" in done.stderr
    assert totals(shell)["instructions"] > 3 * CELLS


def test_forks_and_execs_that_callgrind_cannot_see_spoil_the_counts(shell, root):
    subprocess.run(["cc", "-static", "-s", "-pthread", root / WALK, "-o", shell.folder / "static"], check=True)
    for word in ("fork", "exec"):
        done = simulate(shell, "./static", word)
        assert done.returncode == 1 and f"{word} that callgrind could not see" in done.stderr


def test_what_cannot_be_simulated_is_refused(shell):
    done = simulate(shell, "/bin/true", env={"PATH": str(shell.folder)})
    assert done.returncode == 1 and "valgrind is not installed" in done.stderr
    assert simulate(shell, "no-such-program").returncode == 127
    for option in ("-a", "--topdown", "-ecycles", "--simulate=all"):
        assert shell.run("record", "--simulate", option, "true").returncode == 2


def test_warmup_runs_are_not_recorded(shell):
    assert shell.run("record", "--db", "db", "--warmup", 2, "-r", 3, "sh", "-c", "echo x").stdout == "x\n" * 5
    assert shell.rows("SELECT count(*) FROM sys.recordings", database="db") == [["3"]]


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="plain programs cannot load such a build")
def test_regions_belong_to_the_recording(shell, root, build):
    subprocess.run(["cc", "-O1", "-I", root / "client", root / "client/examples/regions.c", "-o", "regions",
                    f"-L{build}", f"-Wl,-rpath,{build}", "-lcounterdb"], cwd=shell.folder, check=True)
    for name in "ab":
        assert shell.run("record", "--db", "db", "--name", name, "-r", 2, "./regions").returncode == 0
    clocks = shell.rows("SELECT region, unit, runs, total FROM summary('a') WHERE event = 'task-clock'", database="db")
    assert [row[:3] for row in clocks] == [[region, "msec", "2"] for region in ("", "first touch", "second touch")]
    assert 0 < float(clocks[1][3]) < float(clocks[0][3])
    assert "region first touch" in shell.output("\\compare a b", database="db")
    assert shell.rows("SELECT count(*) FROM sys.recordings", database="db") == [["4"]]
    done = simulate(shell, "./regions")
    assert done.returncode == 0 and "touch" not in done.stdout, "the program kept slowed figures of its own"
    for event, least in (("instructions", 3 * 4096), ("l1d_misses", 4096)):
        rows = shell.rows(f"SELECT total FROM summary() WHERE event = '{event}' AND region IS NOT NULL", database="db")
        assert len(rows) == 2 and all(least <= float(total) < 3 * least for [total] in rows)
    assert shell.run("compare", "db", "regions", "regions", "--fail-above", "l1d_mpki@first touch=1%").returncode == 0


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="plain programs cannot load such a build")
def test_a_simulated_region_has_its_own_threads_counts_alone(shell, root, build):
    subprocess.run(["cc", "-O1", "-pthread", "-I", root / "client", root / "tests/e2e/programs/threads.c", "-o", "own",
                    f"-L{build}", f"-Wl,-rpath,{build}", "-lcounterdb"], cwd=shell.folder, check=True)
    done = simulate(shell, "./own")
    assert done.returncode == 0 and 'Region "forks among threads" is NULL' in done.stderr, done.stderr
    counts = dict(shell.rows("SELECT region, total FROM summary() WHERE event = 'instructions' AND region IS NOT NULL",
                             database="db"))
    assert counts.pop("forks among threads") == ""
    unit = float(counts["alone"])
    assert {region: round(float(total) / unit, 1) for region, total in counts.items()} == {
        "alone": 1, "forks": 2, "in the child": 1, "waits": 1, "other thread": 3, "after exec": 1}


CALLGRIND = """# callgrind format
cmd: ./app
part: 1
desc: Trigger: Program termination
positions: instr line
events: Ir Dr D1mr D1mw
summary: 99
fl=(1) a.c
fn=(1) main
0x10 5 10 3 1 1
cfi=(2) b.h
cfn=(2) f<a, b>(int)'2
calls=1 0x40 20
+2 +1 70 0 7
* * 20
fl=(2)
fn=(2)
0x40 20 30 . 7
jump=1 +4 +2
* *
fi=(1)
+4 -15 40
totals: 100 3 8 1
"""


def test_a_callgrind_file_gives_each_line_its_own_cost(shell):
    (shell.folder / "out").write_text(CALLGRIND)
    assert shell.rows("\\import out", "SELECT * FROM hotspots()") == [
        ["f<a, b>(int)", "a.c", "5", "instructions", "40"], ["f<a, b>(int)", "b.h", "20", "instructions", "30"],
        ["main", "a.c", "6", "instructions", "20"], ["main", "a.c", "5", "instructions", "10"],
        ["f<a, b>(int)", "b.h", "20", "l1d_misses", "7"], ["main", "a.c", "5", "l1d_misses", "2"]]


@pytest.mark.parametrize("old, new, message", [
    ("totals: 100 3 8 1\n", "", "cut short"), ("* * 20\n", "", "do not add up"),
    ("fn=(2)\n0x40", "fn=(9)\n0x40", "line 17"),
    ("+4 -15 40", "+4 -15 4o", 'not "4o"'), ("events: Ir", "events: Time", "do not include Ir")])
def test_a_damaged_callgrind_file_is_refused(shell, old, new, message):
    (shell.folder / "out").write_text(CALLGRIND.replace(old, new))
    assert message in shell.error("\\import out")

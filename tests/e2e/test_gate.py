"""`counterdb compare`, `history()`, and the workflow in docs/ci.md. Most recordings here are imported, to be quick."""

import random
import re
import subprocess
import textwrap


def add_simulated(shell, name, work, *, misses=1000, function="work", options=""):
    path = shell.folder / f"{len(list(shell.folder.iterdir()))}.out"
    path.write_text(f"cmd: ./app\nevents: Ir D1mr\nfl=a.c\nfn=main\n1 50000\nfn={function}\n9 {work} {misses}\n"
                    f"summary: {50000 + work} {misses}\n")
    shell.output(f"IMPORT '{path}' WITH (name = '{name}', force{options})", database="db")


def add_counted(shell, name, runs):
    (shell.folder / name).write_text("".join(
        f"# started on Mon Jan  5 10:00:0{run} 2026\n\n{cycles},,cycles,1000000000,100.00,,\n"
        "1000000,,instructions,1000000000,100.00,,\n" for run, cycles in enumerate(runs)))
    shell.output(f"IMPORT '{name}' WITH (force)", database="db")


def gate(shell, before, after, *limits, options=()):
    return shell.run("compare", "db", before, after, *(f"--fail-above={limit}" for limit in limits), *options)


def test_one_simulated_run_a_side_is_judged(shell):
    for name, work in (("a", 50000), ("b", 53000), ("c", 50050)):
        add_simulated(shell, name, work)
    done = gate(shell, "a", "b", "instructions=2%", "L1-dcache-load-misses=0")
    assert done.returncode == 3 and "FAILED instructions: +3.00% ±0.10, over the limit of 2%" in done.stdout
    assert "passed l1d_misses" in done.stdout
    assert [gate(shell, *sides).returncode for sides in (
        ("a", "b", "instructions=4%"), ("b", "a", "instructions=0%"), ("a", "c", "instructions=0%"), ("a", "b"),
        ("b", "a", "l1d_mpki=2%"))] == [0, 0, 0, 0, 3]
    assert shell.rows("\\hotspots a b", database="db") == [["instructions", "work", "50000", "53000", "3000", "6"]]


def test_a_rise_from_nothing_is_over_any_limit(shell):
    add_simulated(shell, "a", 1, misses=0)
    add_simulated(shell, "b", 1, misses=500)
    assert gate(shell, "a", "b", "l1d_misses=1000%").returncode == 3


def test_counted_runs_must_be_worse_by_more_than_their_noise(shell):
    for name, runs in (("a", [1000, 1010, 990]), ("slow", [1100, 1110, 1090]),
                       ("noisy", [800, 1100, 1400]), ("one", [1])):
        add_counted(shell, name, [1000 * cycles for cycles in runs])
    assert [gate(shell, *sides).returncode for sides in (
        ("a", "slow", "cycles=5%"), ("a", "slow", "ipc=5%"), ("slow", "a", "ipc=5%"), ("a", "noisy", "cycles=5%"),
        ("a", "one", "cycles=5%"))] == [3, 3, 0, 0, 1]


def test_what_cannot_be_judged_is_an_error(shell):
    add_simulated(shell, "a", 1, options=", cpu_model = 'One'")
    add_simulated(shell, "b", 1, options=", cpu_model = 'Two'")
    add_counted(shell, "counted", [1, 2])
    done = gate(shell, "a", "b", "instructions=1%")
    assert done.returncode == 0 and "different CPUs: One and Two" in done.stderr
    for sides, message in (
            (("a", "b", "l1d_misses=1%"), "other caches"), (("a", "a", "cycles=1%"), "neither recording"),
            (("a", "counted"), "which is simulated"), (("a", "nothing"), "no recording"),
            (("a", "a", "instructions"), "a limit such as"), (("a", "a", "instructions=-1%"), "a limit such as")):
        done = gate(shell, *sides)
        assert done.returncode == 1 and message in done.stderr
    assert shell.run("compare", "typo", "a", "b").returncode == 1 and not (shell.folder / "typo").exists()


def test_markdown_keeps_names_as_text(shell):
    function = "operator|<`a`>(@all) [x](y)\x1b"
    add_simulated(shell, "a", 50000, function=function)
    add_simulated(shell, "<b>", 53000, function=function)
    done = gate(shell, "a", "<b>", "instructions=2%", options=["--markdown"])
    assert done.returncode == 3 and done.stdout.startswith("### Over a limit: `<b>` against `a`\n")
    assert "| `instructions` | 100,000 | 103,000 | +3.00% ±0.10 | **over the limit of 2%** |\n" in done.stdout
    assert done.stdout.endswith(
        "| `` operator\\|<`a`>(@all) [x](y)\\x1B `` | `instructions` | 50,000 | 53,000 | +3,000 |\n")


def test_history_marks_a_step_and_not_an_outlier_or_another_machine(shell):
    noise = random.Random(1)
    for number in range(1, 19):
        misses = 2000 if number > 12 else 1000
        (shell.folder / f"{number}.out").write_text(
            "events: Ir D1mr\nfn=f\n1 {0} {1}\nsummary: {0} {1}\n".format(
                noise.randint(0, 9) + (103000 if number > 8 else 150000 if number == 4 else 100000), misses))
    shell.output(*(f"IMPORT '{number}.out' WITH (name = 'app', force, tags = 'commit=c{number}', "
                   f"cpu_model = '{number > 12}')" for number in range(1, 19)), database="db")
    marks = "SELECT label(tags, 'commit'), round(change_pct) FROM history('app', '{}') WHERE change_pct IS NOT NULL"
    assert shell.rows(marks.format("instructions"), database="db") == [["c9", "3"]]
    assert shell.rows(marks.format("l1d_misses"), database="db") == []
    assert shell.rows(marks.format("l1d_mpki"), database="db") == [["c9", "-3"]]
    assert 'commit="c9"' in shell.output("\\history app", database="db")
    assert 'has "cycles"' in shell.error("\\history app cycles", database="db")


def test_history_finds_steps_in_noise(shell):
    histories, noise = 100, random.Random(2)
    steps = {name: noise.randrange(10, 90) if name < histories else 100 for name in range(2 * histories)}
    (shell.folder / "points.csv").write_text("recording,name,value\n" + "".join(
        f"{100 * name + point},h{name},{noise.gauss(1e6, 1e4) + 3e4 * (point >= step):.0f}\n"
        for name, step in steps.items() for point in range(100)))
    add_counted(shell, "first", [1])
    marks = {name: [] for name in steps}
    rows = shell.rows(
        "INSERT INTO samples (recording, name, run, ts, event, slot, value)"
        " SELECT recording + 100, name, 1, TIMESTAMP '2026-01-01', 'cycles', 1, value FROM read_csv('points.csv')",
        " UNION ALL ".join(f"SELECT recording - 100 FROM history('h{name}', 'cycles') WHERE change_pct <> 0"
                           for name in steps), database="db")
    for [recording] in rows:
        marks[int(recording) // 100].append(int(recording) % 100)
    found = sum(any(abs(mark - steps[name]) <= 1 for mark in marks[name]) for name in range(histories))
    assert found >= 0.9 * histories
    assert sum(bool(marks[name]) for name in range(histories, 2 * histories)) <= 0.05 * histories


def test_the_workflow_in_the_docs_fails_a_regression_and_comments(shell, root, build):
    workflow = re.search(r"```yaml\n(.*?)```", (root / "docs/ci.md").read_text(), re.S)[1]
    steps = {name: textwrap.dedent(script) for name, script in
             re.findall(r"- name: (.*)\n(?: {8}.*\n)*? {8}run: \|\n((?: {10}.*\n)+)", workflow)}
    project, temporary = shell.folder / "project", shell.folder / "temporary"
    project.mkdir()
    temporary.mkdir()
    (temporary / "gh").write_text('#!/bin/sh\necho "$1 $2 $3" && cat "$5"\n')
    (temporary / "gh").chmod(0o755)
    env = {**shell.env, "PATH": f"{build}:{temporary}:{shell.env['PATH']}", "RUNNER_TEMP": str(temporary),
           "PULL_REQUEST": "7", "MAKEFLAGS": ""}

    def run(script):
        return subprocess.run(["bash", "-e", "-c", script], cwd=project, env=env, capture_output=True, text=True)

    (project / "Makefile").write_text("bench: bench.c\n\tcc -O1 -gdwarf-4 bench.c -o bench\n")
    for count in (1000000, 1030000):
        (project / "bench.c").write_text(f"int main(void) {{ for (volatile int i = 0; i < {count}; i++) {{}} }}\n")
        assert run("git init -q; git add .; git -c user.name=t -c user.email=t@t commit -qm change").returncode == 0
    done = [run(script) for name, script in steps.items() if name != "Install counterdb"]
    assert [step.returncode for step in done] == [0, 3, 0], [step.stderr for step in done]
    assert done[2].stdout.startswith("pr comment 7\n### Over a limit")
    assert "| `main` | `instructions` |" in done[2].stdout

"""counterdb record, with perf_event and with it blocked."""

import errno
import shutil
import signal
import subprocess

import pytest

PAGES = 50000
FAULTS = "SELECT increase(value) FROM samples WHERE event = 'page-faults'"


@pytest.fixture
def workload(build):
    return str(build / "tests/pmu/workload")


@pytest.fixture(params=["allowed", "blocked"])
def record(request, shell, workload):
    """Starts `counterdb record --db db` with more arguments."""
    prefix = [workload, "deny", str(errno.EPERM)] if request.param == "blocked" else []
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([*prefix, shell.path, "record", "--db", "db", *map(str, arguments)],
                                        cwd=shell.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process, status=0):
    output, errors = process.communicate(timeout=60)
    assert process.returncode == status, errors
    return output, errors


def number(shell, sql):
    return float(shell.rows(sql, database="db")[0][0])


def wait_until_recording(process):
    while "Ctrl-C" not in (line := process.stderr.readline()):
        assert line


@pytest.mark.measured
def test_counts_the_faults_of_threads_and_children(shell, record, workload):
    _, errors = finish(record("-I", 5, "--", workload, "touch", PAGES))
    assert PAGES <= number(shell, FAULTS) <= PAGES * 1.02
    assert number(shell, "SELECT min(value) FROM samples") >= 0
    assert number(shell, "SELECT sum(value) FROM samples WHERE event = 'task-clock' AND unit = 'msec'") > 1
    assert "seccomp" not in errors or "from /proc" in errors


@pytest.mark.measured
@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_agrees_with_perf_stat(shell, record, workload):
    perf = subprocess.run(["perf", "stat", "-x,", "-e", "page-faults", workload, "touch", str(PAGES)],
                          capture_output=True, text=True)
    if perf.returncode != 0:
        pytest.skip(perf.stderr)
    finish(record(workload, "touch", PAGES))
    assert number(shell, FAULTS) == pytest.approx(int(perf.stderr.split(",")[0]), rel=0.02)


@pytest.mark.measured
def test_a_process_is_recorded_until_ctrl_c(shell, record, workload):
    with subprocess.Popen([workload, "cued", "8000"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as subject:
        recorder = record("-p", subject.pid, "-I", 1)
        wait_until_recording(recorder)
        subject.stdin.write(b"\n")
        subject.stdin.flush()
        subject.stdout.readline()
        recorder.send_signal(signal.SIGINT)
        finish(recorder)
    assert 8000 <= number(shell, FAULTS) <= 8400


@pytest.mark.measured
def test_every_cpu_and_the_kernels_own_figures(shell, record, workload):
    finish(record("-a", "--system", "-I", 10, workload, "touch", 10000))
    assert number(shell, FAULTS) >= 10000
    assert number(shell, "SELECT count(*) FROM samples WHERE scope = 'CPU' || cpu AND unit = 'msec'") > 0
    assert number(shell, "SELECT increase(counter) FROM system_samples WHERE metric = 'vmstat.pgfault'") >= 10000
    assert shell.rows("SELECT count(counter), count(gauge) = count(*) FROM system_samples "
                      "WHERE metric = 'vmstat.nr_free_pages'", database="db") == [["0", "t"]]


def test_passes_on_the_streams_and_the_exit_status(shell):
    done = shell.run("record", "sh", "-c", "cat; echo oops >&2; ls /proc/$$/fd; exit 3", input="in\n")
    assert (done.returncode, done.stdout.split()) == (3, ["in", "0", "1", "2"])
    assert "oops" in done.stderr and "page-faults" in done.stderr.partition("samples.")[2]
    assert shell.run("record", "sh", "-c", "kill -9 $$").returncode == 137
    missing = shell.run("record", "no-such-program")
    assert missing.returncode == 127 and 'could not run "no-such-program"' in missing.stderr


def test_ctrl_c_ends_the_command_and_keeps_the_samples(shell, record):
    recorder = record("--repeat", 3, "sh", "-c", "echo ready; exec sleep 100")
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGINT)
    finish(recorder, 130)
    assert shell.rows("SELECT DISTINCT recording, run FROM samples", database="db") == [["1", "1"]]


def test_recordings_are_numbered_and_their_intervals_tile_each_run(shell):
    assert shell.run("record", "--db", "db", "--name", "it's", "-r", 2, "-I", 1, "sleep", 0.05).returncode == 0
    shell.output("\\record -e page-faults true", database="db")
    assert shell.rows("SELECT recording, name, run, abs(sum(duration) - max(elapsed)) < 1e-9 FROM samples "
                      "WHERE event = 'page-faults' GROUP BY 1, 2, 3 ORDER BY 1, 3", database="db") == [
        ["1", "it's", "1", "t"], ["1", "it's", "2", "t"], ["2", "true", "1", "t"]]


def test_an_event_that_cannot_be_counted_is_null(shell, workload):
    subprocess.run([workload, "deny", str(errno.EACCES), shell.path, "record", "--db", "db", "-e", "cycles", "true"],
                   cwd=shell.folder, check=True, capture_output=True)
    assert shell.rows("SELECT event, count(value) > 0 FROM samples GROUP BY 1 ORDER BY 1", database="db") == [
        ["context-switches", "t"], ["cycles", "f"], ["page-faults", "t"], ["task-clock", "t"]]


@pytest.mark.parametrize("arguments, message", [
    (["-e", "page-falts"], 'Did you mean "page-faults"'),
    (["-I", "0.5"], "-I takes milliseconds"),
    (["-p", "2147483000"], "there is no process"),
    (["-a", "-p", "1"], "both a process and every CPU"),
    (["--colour"], "is not known"),
    (["--name", b"\xff".decode(errors="surrogateescape")], "another --name"),
    (["--db", "db", "--table", "other"], "other"),
])
def test_a_mistake_is_reported_before_the_command_runs(shell, arguments, message):
    shell.output("CREATE TABLE other (x INTEGER)", database="db")
    done = shell.run("record", *arguments, "touch", "ran")
    assert done.returncode != 0 and message in done.stderr and not (shell.folder / "ran").exists()

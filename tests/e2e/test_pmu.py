"""The hardware path, on the stand-in for the kernel's PMU that tests/pmu/stand_in/stand_in.h describes."""

import os
import platform
import re
import resource
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.measured

# What the stand-in counts in each nanosecond of CPU time.
RATES = {"cycles": 3, "instructions": 6, "l1d_misses": 0.5, "llc_misses": 0.005, "dtlb_misses": 0.02,
         "branch_misses": 0.05}
EVENTS = ",".join(RATES)
MACHINES = ["k7", "k8", "p4", "skylake", "icelake", "alderlake", "zen3", "cortex_a76", "future_intel"]
WITH_WATCHDOG = MACHINES + [f"{name} watchdog" for name in MACHINES]

# It must run for several of the stand-in's ticks, however fast the engine becomes.
QUERY = "SELECT sum(length(md5(i::TEXT))) FROM generate_series(1, 60000) g(i)"
SPIN = [sys.executable, "-S", "-c", "import time\nwhile time.process_time() < 0.06: pass"]


class Machine:
    """Runs the shell and the program with regions on one of the stand-in's machines."""

    def __init__(self, shell, build, description):
        self.shell, self.build = shell, build
        shell.path = build / "tests/pmu/counterdb"
        shell.env["STAND_IN"] = description

    def profile(self, query=QUERY, before="SET threads = 1"):
        """For each event its total, least running_pct and notes. Sets `text`, and `rdpmc` to how often that ran."""
        done = self.shell.commands(["SET profile_source = hardware", before, f"EXPLAIN ANALYZE {query}", "\\echo ---",
                                    "SELECT event, sum(value), min(running_pct), max(note) FROM sys.profile_events "
                                    "GROUP BY 1"], None, "-qAt")
        assert done.returncode == 0, done.stderr
        text, _, rows = done.stdout.partition("---\n")
        self.text, self.rdpmc = " ".join(text.split()), int(re.search(r"rdpmc: (\d+)", done.stderr)[1])
        return Totals(row.split("|") for row in rows.splitlines())

    def regions(self, *events, region="long"):
        """Sets `long_ns` to the CPU time that the long region took."""
        self.long_ns = int(subprocess.run([self.build / "tests/pmu/regions", "db", *events], cwd=self.shell.folder,
                                          env=self.shell.env, check=True, capture_output=True).stdout.split()[0])
        return self.totals(f"SELECT event, value, running_pct, note FROM regions WHERE region = '{region}'")

    def record(self, events, *arguments, command=SPIN):
        """Sets `text` to what it says."""
        done = self.shell.run("record", "--db", "db", "-I", 20, "-e", events, *arguments, "--", *command)
        assert done.returncode == 0, done.stderr
        self.text = done.stderr
        return self.recorded()

    def recorded(self, condition="true"):
        return self.totals("SELECT event, sum(value * CASE unit WHEN 'msec' THEN 1e6 ELSE 1 END), min(running_pct), '' "
                           f"FROM samples WHERE {condition} GROUP BY 1")

    def totals(self, sql):
        return Totals(self.shell.rows(sql, database="db"))


class Totals:
    def __init__(self, rows):
        rows = list(rows)
        self.values = {event: float(value) if value else None for event, value, _, _ in rows}
        self.running = {event: float(running or 0) for event, _, running, _ in rows}
        self.notes = {event: note for event, _, _, note in rows}

    def expect(self, events=RATES, within=1.1, per="cycles", share=1):
        """Each event has its rate, against the cycles or a clock."""
        ns = self.values[per] / RATES.get(per, 1)
        for event in events:
            assert self.values[event] is not None, (event, self.notes[event])
            assert 1 / within < self.values[event] / (RATES[event] * ns * share) < within, (event, self.values)

    def expect_null(self, events, reason=""):
        for event in events:
            assert self.values[event] is None and reason in self.notes[event], (event, self.values, self.notes)


@pytest.fixture
def machine(shell, build):
    return lambda description: Machine(shell, build, description)


@pytest.mark.parametrize("name", WITH_WATCHDOG)
def test_a_profile_counts_all_six_events_all_the_time(machine, name):
    cpu = machine(name)
    totals = cpu.profile(before="SET threads = 2")
    assert all(totals.running[event] > 99.5 and totals.notes[event] == "" for event in RATES), totals.running
    # The first run's time is all that a later run's counts can be held against.
    totals.expect(within=3 if "The query ran" in cpu.text else 1.2)
    totals.expect(["cycles"], within=3, per="task-clock")
    assert (cpu.rdpmc > 0) == (platform.machine() == "x86_64" and "cortex" not in name)


@pytest.mark.parametrize("name", ["skylake watchdog", "zen3 watchdog", "k8"])
def test_a_short_query_has_every_count_where_the_counters_are_too_few(machine, name):
    cpu = machine(name)
    totals = cpu.profile("SELECT 1")
    assert all(totals.notes[event] == "" and totals.running[event] > 99.5 for event in RATES), totals.notes
    assert "The query ran 2 times" in cpu.text


def test_a_second_run_reads_files_again(machine, shell):
    (shell.folder / "in.csv").write_text("a,b\n" + "1,2\n" * 50000)
    cpu = machine("k8")
    assert cpu.profile("SELECT sum(a) FROM read_csv('in.csv')").values["branch_misses"] > 0
    assert "The query ran 2 times" in cpu.text


def test_a_statement_that_writes_runs_once_and_its_events_take_turns(machine):
    cpu = machine("skylake watchdog")
    totals = cpu.profile(f"INSERT INTO t {QUERY.replace('60000', '400000')}",
                         before="SET threads = 1; CREATE TABLE t (n BIGINT)")
    assert "The query ran" not in cpu.text and "~" in cpu.text and totals.running["branch_misses"] < 90
    totals.expect(within=1.5)


def test_reads_by_system_call_where_rdpmc_is_trapped(machine):
    cpu = machine("zen3 trapped")
    cpu.profile().expect(within=1.2)
    assert cpu.rdpmc < 100


@pytest.mark.parametrize("name", WITH_WATCHDOG)
def test_regions(machine, name):
    cpu = machine(name)
    totals = cpu.regions()
    totals.expect(within=1.02)
    assert totals.values["cycles"] == pytest.approx(RATES["cycles"] * cpu.long_ns, rel=0.2)


def test_a_region_too_short_for_a_turn_says_so(machine):
    totals = machine("p4").regions(region="short")
    missing = [event for event in RATES if totals.values[event] is None]
    assert missing
    totals.expect_null(missing, "never had its turn")


def test_regions_give_an_older_table_its_note(machine, shell):
    cpu = machine("cortex_a72")
    shell.output("CREATE TABLE regions (ts TIMESTAMP, region TEXT, thread INTEGER, depth INTEGER, duration DOUBLE "
                 "PRECISION, event TEXT, value BIGINT, running_pct DOUBLE PRECISION)", database="db")
    cpu.regions().expect_null(["llc_misses"], "no such event")


def rates_recorded(cpu, condition="true"):
    """Against the clock in those intervals in which each event had a turn."""
    return cpu.totals("SELECT e.event, sum(e.value) / sum(c.value * 1e6), min(e.running_pct), '' FROM samples e JOIN "
                      "samples c ON e.ts = c.ts AND e.scope IS NOT DISTINCT FROM c.scope WHERE c.unit = 'msec' AND "
                      f"e.value IS NOT NULL AND {condition} GROUP BY 1").values


@pytest.mark.parametrize("name", WITH_WATCHDOG)
def test_record(machine, name):
    cpu = machine(name)
    cpu.record(f"task-clock,{EVENTS}")
    rates = rates_recorded(cpu)
    assert {event: rates[event] for event in RATES} == pytest.approx(RATES, rel=0.02)


@pytest.mark.parametrize("name", ["skylake watchdog", "zen3", "p4", "cortex_a76"])
def test_record_all_takes_the_cpus_that_are_online(machine, shell, name):
    cpu = machine(name)
    cpu.record(f"cpu-clock,{EVENTS}", "-a")
    assert shell.rows("SELECT DISTINCT scope FROM samples ORDER BY 1", database="db") == [["CPU0"], ["CPU1"], ["CPU3"]]
    cpu.recorded().expect(within=1.5, per="cpu-clock")


def test_each_cpu_of_a_hybrid_has_each_count_under_its_own_event(machine):
    cpu = machine("alderlake")
    cpu.record("cycles,l1d_misses,instructions", "-a")
    cpu.recorded("scope = 'CPU0'").expect(["l1d_misses", "instructions"])
    small = cpu.recorded("scope = 'CPU3'")
    small.expect(["instructions"])
    small.expect_null(["l1d_misses"])
    assert "Not every kind of core can count l1d_misses" in cpu.text


def test_a_hybrid_whose_small_cores_are_off_is_like_any_cpu(machine):
    cpu = machine("alderlake_p_only")
    cpu.profile().expect(within=1.2)
    cpu.record(EVENTS, "-a").expect()
    assert "kind of core" not in cpu.text


def test_an_event_that_small_cores_lack_is_null_there(machine):
    totals = machine("alderlake small").profile()
    totals.expect(set(RATES) - {"l1d_misses"}, within=1.2)
    totals.expect_null(["l1d_misses"], "this kind of core has no such event")


@pytest.mark.parametrize("name, lacking", [("alderlake", ["l1d_misses"]), ("two_arms", ["llc_misses", "dtlb_misses"])])
def test_time_on_cores_that_lack_an_event_is_not_made_up_for(machine, name, lacking):
    totals = machine(f"{name} roaming").regions()
    totals.expect(set(RATES) - set(lacking), within=1.02)
    totals.expect(lacking, within=1.2, share=0.5)
    assert all(40 < totals.running[event] < 60 for event in lacking)


def test_raw_codes_that_take_turns_on_a_hybrid_are_scaled(machine):
    codes = [f"r{0x151:0{digits}x}" for digits in range(3, 11)]
    cpu = machine("alderlake")
    totals = cpu.regions(",".join(codes))
    for code in codes:
        assert totals.running[code] < 60
        assert totals.values[code] == pytest.approx(RATES["l1d_misses"] * cpu.long_ns, rel=0.2)


@pytest.mark.parametrize("name, lacking", [("cortex_a72", ["llc_misses", "dtlb_misses"]), ("zen1", ["llc_misses"])])
def test_no_other_event_passes_for_one_that_the_cpu_lacks(machine, name, lacking):
    totals = machine(name).profile()
    totals.expect(set(RATES) - set(lacking), within=1.2)
    totals.expect_null(lacking, "this CPU has no such event")


def test_a_raw_code_that_needs_a_leader_gets_it(machine):
    totals = machine("icelake").regions("cycles,r0400,r8000")
    assert totals.values["r0400"] == pytest.approx(5 * totals.values["cycles"], rel=0.02)
    assert totals.values["r8000"] / totals.values["slots"] == pytest.approx(7 / 15, abs=0.01)


def test_filtered_events_are_null_everywhere(machine):
    cpu = machine("zen3 filtered")
    misses = set(RATES) - {"cycles", "instructions"}
    for totals in cpu.profile(), cpu.regions():
        totals.expect(["instructions"], within=1.2)
        totals.expect_null(misses, "opens but never counts")
    cpu.record(f"{EVENTS},r1234").expect_null(misses)
    # An interval in which the command did not run is a true zero.
    cpu.recorded("ts IN (SELECT ts FROM samples WHERE value > 0)").expect_null(["r1234"])
    assert "opens but never counts" in cpu.text and "r1234 are NULL: it stayed at zero" in cpu.text


@pytest.mark.parametrize("fault, reason", [("runaway", "more than the time allows"), ("stuck", "stood still")])
def test_a_count_that_cannot_be_true_is_null_with_its_reason(machine, shell, fault, reason):
    cpu = machine(f"zen3 {fault}")
    cpu.profile().expect_null(["cycles", "instructions"], reason)
    assert reason in cpu.text
    cpu.regions(region="long" if fault == "runaway" else "short").expect_null(["cycles", "instructions"], reason)
    assert cpu.record("task-clock,instructions").values["instructions"] < 1e10
    assert re.search(f"instructions are NULL: .*{reason}", cpu.text)
    assert shell.rows("SELECT count(*) > count(value) FROM samples", database="db") == [["t"]]


def test_a_setuid_command_has_its_time_from_proc_and_no_false_zeros(machine):
    cpu = machine("zen3 setuid")
    totals = cpu.record("task-clock,instructions")
    assert totals.values["task-clock"] > 5e7 and not totals.values["instructions"]
    assert "instructions are NULL: the kernel does not count a setuid program" in cpu.text


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to make a setuid program")
@pytest.mark.parametrize("script", ["exec ./setuid touch 20000", "./setuid touch 100000; true"])
def test_a_setuid_program_on_the_real_kernel(shell, build, script):
    program = shutil.copy(build / "tests/pmu/workload", shell.folder / "setuid")
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4700)
    command = script.split()[1:] if script.startswith("exec") else ["sh", "-c", script]
    assert shell.run("record", "--db", "db", "-I", 5, "--", *command).returncode == 0
    pages = int(re.search(r"\d+", script)[0])
    faults = float(shell.rows("SELECT sum(value) FROM samples WHERE event = 'page-faults'", database="db")[0][0])
    assert pages <= faults < pages * 1.1


def test_counts_where_the_soft_limit_on_files_is_too_low(machine):
    cpu = machine("zen3")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = subprocess.run([cpu.shell.path, "-qAt", "--threads=1", "-c", f"EXPLAIN ANALYZE {QUERY}"], env=cpu.shell.env,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (8, hard)),
                          capture_output=True, text=True)
    assert "Counts are from the hardware" in done.stdout and "The query ran" not in done.stdout, done.stdout


def test_doctor_finds_out_a_pmu_that_counts_time_in_place_of_events(machine, shell):
    machine("skylake watchdog")
    done = shell.run("doctor")
    assert done.returncode == 1 and "WRONG" in done.stdout and "kernel.nmi_watchdog=0" in done.stdout
    assert "Intel Skylake" in done.stdout and len(done.stdout.splitlines()) <= 24


@pytest.mark.skipif(not shutil.which("valgrind") or bool(os.environ.get("SANITIZE")), reason="needs valgrind")
def test_doctor_checks_the_simulation_where_perf_event_is_blocked(shell, build):
    done = subprocess.run([build / "tests/pmu/workload", "deny", "1", shell.path, "doctor"], capture_output=True,
                          text=True, cwd=shell.folder)
    assert done.returncode == 0 and done.stdout.count("  ok\n") == 6, done.stdout
    assert "simulated" in done.stdout and "--cap-add PERFMON" in done.stdout

"""Each CPU's top-down formulas on one worked example: from a file of counts, and counted on the PMU's stand-in."""

import re
import sys

import pytest

NODES = ["retiring", "bad_speculation", "frontend_bound", "backend_bound",
         "heavy_operations", "branch_mispredicts", "fetch_latency", "memory_bound"]

# The counts of a microsecond, under perf's names. tests/pmu/stand_in/topdown_codes.h has them by code.
COUNTS = dict(pair.rsplit("=", 1) for pair in """
    cycles=3000 instructions=6000 branch-misses=50 machine_clears.count=10
    uops_issued.any=5400 uops_retired.retire_slots=4800 uops_retired.slots=4800 uops_retired.macro_fused=1500
    int_misc.recovery_cycles=90 idq_uops_not_delivered.core=1800 idq_uops_not_delivered.cycles_0_uops_deliv.core=270
    idq.ms_uops=450 idq.mite_uops=2000 resource_stalls.sb=150 rs_events.empty_cycles=240
    cycle_activity.stalls_l1d_pending=900 cycle_activity.stalls_ldm_pending=900 cycle_activity.stalls_mem_any=900
    cycle_activity.cycles_no_dispatch=1200 cycle_activity.cycles_no_execute=1200 cycle_activity.stalls_total=1200
    cpu/uops_dispatched.thread,cmask=1/=1800 cpu/uops_dispatched.thread,cmask=2/=1300
    cpu/uops_dispatched.thread,cmask=3/=700 cpu/uops_executed.core,cmask=1/=1800 cpu/uops_executed.core,cmask=2/=1300
    cpu/uops_executed.core,cmask=3/=700 uops_executed.cycles_ge_1_uop_exec=1800
    uops_executed.cycles_ge_2_uops_exec=1300 uops_executed.cycles_ge_3_uops_exec=700
    exe_activity.1_ports_util=500 exe_activity.2_ports_util=400 exe_activity.bound_on_stores=150
    slots=15000 topdown-retiring=7000 topdown-bad-spec=1000 topdown-fe-bound=2500 topdown-be-bound=4500
    topdown-heavy-ops=800 topdown-br-mispredict=750 topdown-fetch-lat=1500 topdown-mem-bound=3000
    int_misc.uop_dropping=150 int_misc.clears_count=30 uops_decoded.dec0=600 cpu/uops_decoded.dec0,cmask=1/=400
    ex_ret_ops=6300 ex_ret_ucode_ops=630 de_src_op_disp.all=7200 de_no_dispatch_per_slot.backend_stalls=7200
    de_no_dispatch_per_slot.no_ops_from_frontend=3600 cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=6/=400
    cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=8/=300 resyncs_or_nc_redirects=10 bp_redirects.resync=10
    ex_no_retire.load_not_complete=600 ex_no_retire.not_complete=1000
    stall_slot=10500 stall_slot_frontend=4500 stall_slot_backend=6000 op_spec=5000 op_retired=4500 br_mis_pred=50
    stall_frontend_flush=120""".split())
WITH_SMT = {"int_misc.recovery_cycles_any": 120, "cpu_clk_unhalted.one_thread_active": 15,
            "cpu_clk_unhalted.ref_xclk": 25}

# In percent, by the vendors' formulas.
FOUR_WIDE, TWO_THREADS = [40, 8, 15, 37, 3.33, 6.67, 9], [50, 8.75, 18.75, 22.5, 4.17, 7.29, 11.25]
BEFORE_SKYLAKE = ["sandybridge", "sandybridge_ep", "ivybridge", "ivybridge_ep", "haswell", "broadwell"]
SHARES = {
    **{cpu: FOUR_WIDE + [15.86] for cpu in BEFORE_SKYLAKE},
    **{f"{cpu} smt": TWO_THREADS + [14.23 if cpu == "haswell" else 10.69] for cpu in BEFORE_SKYLAKE},
    "skylake": [40, 8, 15, 37, 2.5, 6.67, 9, 19.33],
    "skylake smt": [50, 8.75, 18.75, 22.5, 3.12, 7.29, 11.25, 11.52],
    "icelake": [46.67, 6.67, 15.67, 31, 7.33, 5.56, 8, 15.98],
    **dict.fromkeys(["sapphirerapids", "graniterapids", "alderlake"], [46.67, 7.67, 15.67, 30, 5.33, 5, 9, 20]),
    "zen4": [35, 5, 20, 40, 3.5, 4.17, 13.33, 24],
    "zen5": [26.25, 3.75, 15, 30, 2.63, 3.12, 10, 18],
    "neoverse_v1": [50.62, 12.29, 12.08, 25],
    "neoverse_n2": [27, 9.67, 28.33, 35],
    "neoverse_n2_old": [45, 11.67, 8.33, 35],
    "neoverse_v2": [50.62, 12.29, 17.08, 20],
    "neoverse_n3": [27, 7, 26, 40],
    "neoverse_v3": [58.5, 10.5, 11, 20],
}
SPIN = [sys.executable, "-S", "-c", "import time\nwhile time.process_time() < 0.05: pass"]
SELECT_SHARES = "SELECT node, 100 * share FROM topdown()"


def expect_shares(rows, machine, within):
    shares = {node: float(share) for node, share in rows}
    assert [shares[node] for node in NODES if node in shares] == pytest.approx(SHARES[machine], abs=within)


def import_counts(shell, events, cpu=None):
    (shell.folder / "counts.txt").write_text("".join(f"{count};;{event};1000;100.00;;\n"
                                                     for event, count in events.items()))
    return "IMPORT 'counts.txt'" + (f" WITH (cpu_type = '{cpu}')" if cpu else "")


def use_stand_in(shell, build, machine):
    shell.path = build / "tests/pmu/counterdb"
    shell.env["STAND_IN"] = machine


@pytest.mark.parametrize("machine", SHARES)
def test_the_perf_command_that_is_suggested_gives_the_worked_example(shell, machine):
    cpu = machine.split()[0]
    advice = shell.commands([import_counts(shell, {"page-faults": 1}, cpu), "\\topdown"], None).stderr
    listed = re.search(r"perf stat -e '(.*)' -- COMMAND", advice)[1]
    events = {name: COUNTS[name] for name in re.findall(r"cpu/.*?/|[^,{}]+", listed)}
    assert ("{slots,topdown-retiring" in listed) == ("slots" in events)
    if "smt" in machine:
        events |= {name: WITH_SMT[name] for name in re.search(r"add -e (\S+)", advice)[1].split(",")}
    expect_shares(shell.rows(import_counts(shell, events, cpu), SELECT_SHARES), machine, 0.01)


@pytest.mark.measured
@pytest.mark.parametrize("machine", SHARES)
def test_record_counts_the_events_of_both_levels(shell, build, machine):
    use_stand_in(shell, build, f"{machine} watchdog")
    done = shell.run("record", "--db", "db", "-I", 60000, "--topdown", "--", *SPIN)
    assert done.returncode == 0, done.stderr
    expect_shares(shell.rows(SELECT_SHARES, database="db"), machine, 0.2)


@pytest.mark.measured
@pytest.mark.parametrize("machine", ["sandybridge", "skylake", "icelake", "graniterapids", "alderlake", "zen4",
                                     "neoverse_v2"])
def test_a_profile_has_the_four_shares_of_each_operator(shell, build, machine):
    use_stand_in(shell, build, machine)
    text = shell.output("SET threads = 1", "SET profile_events = 'topdown'",
                        "EXPLAIN ANALYZE SELECT sum(length(i::TEXT)) FROM generate_series(1, 2000000) g(i)",
                        f"SELECT {', '.join(NODES[:4])} FROM sys.last_profile ORDER BY cpu_ns DESC LIMIT 1",
                        options=["-At"])
    assert re.search(r"frontend_bound \d+%", text)
    assert [100 * float(share) for share in text.split()[-1].split("|")] == pytest.approx(SHARES[machine][:4], abs=1)


def test_a_profile_runs_again_if_the_events_of_level_1_do_not_fit(shell, build):
    use_stand_in(shell, build, "haswell smt")
    text = shell.output("SET profile_events = 'topdown'", "EXPLAIN ANALYZE SELECT sum(i) FROM generate_series(1, 9) i")
    assert "The query ran 2 times" in text and "backend_bound" in text


@pytest.mark.measured
def test_a_part_of_slots_gets_its_leader(shell, build):
    use_stand_in(shell, build, "icelake")
    assert shell.run("record", "--db", "db", "-e", "topdown-retiring", "--", *SPIN).returncode == 0
    totals = dict(shell.rows("SELECT event, total FROM summary()", database="db"))
    assert float(totals["topdown-retiring"]) / float(totals["slots"]) == pytest.approx(7 / 15, abs=0.01)


def test_a_cpu_without_formulas_says_so(shell, build):
    use_stand_in(shell, build, "k8")
    assert "no top-down analysis for k8" in shell.error("SET profile_events = 'topdown'")
    assert "no top-down analysis for k8" in shell.run("record", "--topdown", "true").stderr


def test_the_tree_marks_and_explains_the_bottleneck(shell):
    events = {name: count for name, count in COUNTS.items() if name.startswith("topdown")}
    text = shell.output(import_counts(shell, events), "\\topdown")
    assert re.findall(r"(\w+) +([\d.]+)%.*◀", text) == [("backend_bound", "30.0"), ("memory_bound", "20.0")]
    assert "memory_bound: Loads and stores wait" in text and max(map(len, text.splitlines())) <= 80


def test_events_finds_a_cpu_and_the_events_of_topdown(shell, build):
    use_stand_in(shell, build, "zen4")
    assert {"topdown", "ex_ret_ops"} <= {row[0] for row in shell.rows("\\events topdown")}
    assert ["data_cache_misses", "native", "r0041", "f"] in [row[:4] for row in shell.rows("\\events k7")]
    assert "topdown-retiring" in shell.output("\\events topdown-ret")

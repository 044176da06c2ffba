"""read_tool on what Debian's sysstat and procps print here, and on delimited files as people save them."""

import json
import os
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest

LOCALES = ["C", "de_DE.UTF-8"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a tool in a locale, which is compiled here so that the machine need not have it."""
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)

    def run_tool(locale, *command):
        env = {"PATH": os.environ["PATH"], "LOCPATH": str(folder), "LC_ALL": locale, "TZ": "UTC"}
        return subprocess.run(list(map(str, command)), env=env, check=True, capture_output=True, text=True).stdout

    return run_tool


@pytest.fixture(scope="module")
def activity(tmp_path_factory, run):
    """A binary file of two intervals, and its statistics as JSON."""
    path = tmp_path_factory.mktemp("sysstat") / "sa"
    run("C", "sar", "-o", path, 1, 2)
    return path, statistics(run("C", "sadf", "-j", path, "--", "-u", "-P", "ALL", "-q", "-r", "-n", "DEV"))


def statistics(text):
    return json.loads(text)["sysstat"]["hosts"][0]["statistics"]


def read(shell, text, columns, condition="true"):
    (shell.folder / "out").write_text(text)
    return shell.rows(f"SELECT {columns} FROM read_tool('out') WHERE {condition}")


def numbers(shell, text, condition):
    return [float(value) for value, in read(shell, text, "value", condition)]


def cpu_ticks():
    return [int(ticks) for ticks in Path("/proc/stat").read_text().split("\n")[0].split()[1:9]]


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("tool", ["sar", "sadf"])
def test_sar_and_sadf_agree_with_json(shell, run, activity, locale, tool):
    path, reports = activity
    text = run(locale, "sar", "-A", "-f", path) if tool == "sar" else run(locale, "sadf", "-d", path, "--", "-A")
    assert ("0,00" in text) == (locale != "C")
    assert numbers(shell, text, "metric = '%idle'") == [cpu["idle"] for report in reports for cpu in report["cpu-load"]]
    assert numbers(shell, text, "metric = 'kbmemfree'") == [report["memory"]["memfree"] for report in reports]
    assert numbers(shell, text, "metric = 'rxkB/s' AND scope = 'lo'") == [
        device["rxkB"] for report in reports for device in report["network"]["net-dev"] if device["iface"] == "lo"]
    assert read(shell, text, "format, host, ts, since_boot, value", "metric = 'plist-sz'") == [
        [tool, os.uname().nodename, "{date} {time}".format(**report["timestamp"]), "f",
         str(report["queue"]["plist-sz"])]
        for report in reports]


@pytest.mark.measured
@pytest.mark.parametrize("locale", LOCALES)
def test_mpstat_agrees_with_proc(shell, run, locale):
    before, start = cpu_ticks(), datetime.now(timezone.utc).timestamp()
    text = run(locale, "mpstat", "-A")
    after, end = cpu_ticks(), datetime.now(timezone.utc).timestamp()
    [[boot, time, idle]] = read(shell, text, "since_boot, extract(epoch FROM ts), value",
                                "metric = '%idle' AND scope = 'all' AND section = 'CPU'")
    assert boot == "t" and start - 1 <= float(time) <= end
    assert 100 * before[3] / sum(after) - 0.1 <= float(idle) <= 100 * after[3] / sum(before) + 0.1


@pytest.mark.parametrize("locale", LOCALES)
def test_pidstat_agrees_with_proc(shell, run, locale):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(b"x")
        child.stdout.read(1)
        text = run(locale, "pidstat", "-urdw", "-p", child.pid)
        size = int(Path(f"/proc/{child.pid}/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE") // 1024
    assert read(shell, text, "scope, since_boot, value", "metric = 'VSZ'") == [[f"{child.pid} cat", "t", str(size)]]


@pytest.mark.measured
@pytest.mark.parametrize("locale", LOCALES)
def test_iostat_lies_between_two_of_its_json_reports(shell, run, locale):
    def written():
        [report] = statistics(run("C", "iostat", "-k", "-o", "JSON"))
        return {disk["disk_device"]: disk["kB_wrtn"] for disk in report["disk"]}

    before, text, after = written(), run(locale, "iostat", "-kt", 1, 2), written()
    assert read(shell, text, "since_boot", "metric = '%idle' AND ts IS NOT NULL") == [["t"], ["f"]]
    totals = dict(read(shell, text, "scope, value", "metric = 'kB_wrtn' AND since_boot"))
    assert all(before[disk] <= float(totals[disk]) <= after[disk] for disk in before)


@pytest.mark.measured
@pytest.mark.parametrize("locale", LOCALES)
def test_vmstat_agrees_with_proc(shell, run, locale):
    before, text, after = cpu_ticks(), run(locale, "vmstat", "-t", 1, 2), cpu_ticks()
    [[first, idle], [second, _]] = read(shell, text, "since_boot, value", "metric = 'id' AND ts IS NOT NULL")
    assert (first, second) == ("t", "f")
    assert 100 * before[3] / sum(after) - 1 <= float(idle) <= 100 * after[3] / sum(before) + 1


def test_iostat_without_its_first_report_has_none_since_boot(shell, run):
    assert read(shell, run("C", "iostat", "-cy", 1, 1), "since_boot", "metric = '%idle'") == [["f"]]


@pytest.mark.parametrize("pages, firsts", [([20, 21, 2], []), ([20, 3], []), ([21, 21], ["0"]), ([20, 20], ["0", "0"])])
def test_a_short_first_page_of_vmstat_shows_that_it_left_out_a_row(shell, pages, firsts):
    heading = "--procs-- memory\n r b swpd cs\n"
    text = "".join(heading + "".join(f" 1 0 0 {row}\n" for row in range(rows)) for rows in pages)
    assert sum(read(shell, text, "value", "metric = 'cs' AND since_boot"), []) == firsts


DELIMITED = {
    "pcm": "System,System,System,Socket 0\nDate,Time,EXEC,IPC\n2026-03-14,10:00:00,1.5,2\n2026-03-14,10:00:01,3,4.25\n",
    "sadf": "# hostname;interval;timestamp;tps;rtps\n"
            "a;1;2026-03-14 10:00:00 UTC;1.5;2\na;1;2026-03-14 10:00:01 UTC;3;4.25\n",
    "nvidia-smi": "power.draw [W], temperature.gpu\n1.5 W, 2\n3 W, 4.25\n",
    "dstat": '"Dstat 0.7.3 CSV output"\n"total cpu usage",\n"usr","sys"\n1.5,2\n3,4.25\n',
    "turbostat": "CPU\tBusy%\tBzy_MHz\n0\t1.5\t2\n1\t3\t4.25\n",
    "likwid": "TABLE,Group 1 Raw,L2,2\nEvent,Counter,Core 0,Core 1\nA,PMC0,1.5,2\nB,PMC1,3,4.25\n",
}


@pytest.mark.parametrize("tool", DELIMITED)
def test_saved_forms_read_alike(shell, tool):
    text = DELIMITED[tool]
    for saved in [text, text.replace("\n", "\r\n"), text.replace("\n", "\r"), "\ufeff" + text, text.rstrip(),
                  text.replace("\n", "\n\n"), "Run 7, on the new machine\n\n" + text]:
        assert read(shell, saved, "format, value") == [[tool, value] for value in ["1.5", "2", "3", "4.25"]], saved


@pytest.mark.parametrize("text", [
    DELIMITED["pcm"] + "2026-03-14,10:00:02,7", DELIMITED["sadf"] + "a;1;2026-03-1",
    "10:00:00  tps   rtps\n10:00:01  1.5   2.00\n10:00:02  3.0   4.25\n10:00:03  1.0   9"])
def test_a_last_line_that_was_cut_is_reported(shell, text):
    (shell.folder / "cut").write_text(text)
    done = shell.run("-At", "cut", "-c", "SELECT sum(value) FROM tool_samples")
    assert "was cut short" in done.stderr and done.stdout.split()[-1] == "10.75"


def test_rows_keep_their_columns_across_batches(shell):
    cores, seconds = 700, 200
    lines = ["System,System," + ",".join(f"Core{cpu},Core{cpu}" for cpu in range(cores)),
             "Date,Time," + "EXEC,IPC," * cores]
    lines += [f"2026-03-14,10:{second // 60:02}:{second % 60:02}," +
              "".join(f"{cpu},{second}," for cpu in range(cores))
              for second in range(seconds)]
    (shell.folder / "wide").write_text("\n".join(lines) + "\n")
    assert shell.rows("IMPORT 'wide'", "SELECT count(*) FROM tool_samples WHERE value ="
                      " CASE metric WHEN 'EXEC' THEN cpu ELSE elapsed END") == [[str(2 * cores * seconds)]]

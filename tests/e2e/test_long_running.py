"""A database that is written to for ever: what its log costs, and how it fares at the limits of memory and disk."""

import os
import subprocess

import pytest

START = "TIMESTAMP '2026-01-01'"
NOISE = "(random() * 1e15)::BIGINT"


def table(key="metric, host", options="", value="BIGINT"):
    return (f"CREATE TABLE m (ts TIMESTAMP, host INTEGER, metric INTEGER, v {value}) "
            f"WITH (series = '{key}', time = 'ts'{options})")


def ticks(first, count, series, value="(random() * 1e6)::BIGINT", offset=0):
    return (f"INSERT INTO m SELECT {START} + k * INTERVAL '1 second', s / 100, s % 100, {value} "
            f"FROM generate_series({first}, {first + count - 1}) k (k), "
            f"generate_series({offset}, {offset + series - 1}) s (s)")


def delete_before(tick):
    return f"DELETE FROM m WHERE ts < {START} + INTERVAL '{tick} seconds'"


def script(shell, statements, *options, database="db"):
    return shell.run("-qAt", "--threads=1", *options, *([database] if database else []), input=";\n".join(statements))


def logged_bytes(shell, setup, statements):
    """What the statements add to the log. They must survive a restart."""
    digest = "SELECT count(*), sum(v::NUMERIC), max(ts) FROM m"
    assert script(shell, [*setup, "CHECKPOINT"]).stderr == ""
    [log] = (shell.folder / "db").glob("counterdb.log.*")
    done = script(shell, [*statements, digest])
    assert done.stderr == "" and script(shell, [digest]).stdout == done.stdout
    return log.stat().st_size


def test_a_sample_for_each_series_costs_about_its_value(shell):
    statements = [ticks(tick, 1, 3000) for tick in range(100, 200)]
    assert logged_bytes(shell, [table(), ticks(0, 100, 3000)], statements) < 3.5 * 100 * 3000


@pytest.mark.parametrize("key", ["metric, host", "host, metric"])
def test_hosts_that_commit_their_own_samples_cost_little_in_either_key_order(shell, key):
    statements = [ticks(8, 1, 100, offset=100 * host) for host in range(0, 200, 4)]
    assert logged_bytes(shell, [table(key), ticks(0, 8, 20000)], statements) < 8 * 100 * len(statements)


def test_doubles_that_mostly_stand_still_cost_under_two_bytes(shell):
    value = "power(10, s % 10)::BIGINT + s + CASE WHEN s % 5 = 0 THEN k * 1000 + (random() * 1000)::BIGINT ELSE 0 END"
    statements = [ticks(tick, 1, 1000, value) for tick in range(1, 101)]
    assert logged_bytes(shell, [table(value="DOUBLE"), ticks(0, 1, 1000, value)], statements) < 2 * 100 * 1000


def test_a_rolling_delete_is_logged_as_ranges(shell):
    statements = [text for tick in range(300, 340) for text in (ticks(tick, 1, 500), delete_before(tick - 299))]
    assert logged_bytes(shell, [table(), ticks(0, 300, 500)], statements) < 4 * 40 * 500


def test_a_few_rows_of_very_long_text_survive_a_restart(shell):
    check = "SELECT count(*), sum(length(v)), max(substr(v, 1, 4)) FROM m"
    inserts = [ticks(tick, 1, 12, f"repeat(s::TEXT || k, {size})") for tick, size in enumerate([3, 1000000, 5])]
    done = script(shell, [table(value="TEXT"), *inserts, check])
    assert done.stdout == "36|26000208|9292\n" == script(shell, [check]).stdout


def test_many_series_that_trickle_in_end_up_as_if_loaded_at_once(shell):
    value = "(k * 7919 + s * 31) % 100003"
    checks = ["SELECT count(*), sum(v * (host + 1)), sum(v * extract(second FROM ts)::BIGINT) FROM m",
              "SELECT sum(bytes) FROM sys.storage"]
    at_once = script(shell, [table(), ticks(0, 1080, 2100, value), *checks], database=None).stdout.split()
    trickled = script(shell, [table(), *(ticks(6 * i, 6, 2100, value) for i in range(180)), *checks]).stdout.split()
    assert trickled[0] == at_once[0] == script(shell, checks[:1]).stdout.strip()
    assert int(trickled[1]) < 1.08 * int(at_once[1])


def test_deleting_most_short_series_frees_them_and_logs_none_of_the_rest(shell):
    setup, size = [table(), ticks(0, 200, 3000)], "SELECT sum(bytes) FROM sys.storage"
    assert logged_bytes(shell, setup, ["DELETE FROM m WHERE metric % 4 > 0"]) < 20 * 750
    assert int(script(shell, [size]).stdout) < 3.3 * 200 * 750


@pytest.mark.parametrize("writes", [[ticks(0, 1024, 2000, "s + k"), ticks(1024, 100, 2000, "s + k")],
                                    [ticks(0, 1, 20000, "s")]], ids=["outgrown slabs", "no index of series"])
def test_it_takes_no_more_memory_when_reopened(shell, writes):
    used = "SELECT memory_used FROM sys.server"
    running = int(script(shell, [table("host, metric"), *writes, "CHECKPOINT", used]).stdout)
    assert int(script(shell, [used]).stdout) <= running


def test_a_log_that_replays_just_over_the_limit_opens_and_can_be_shrunk(shell):
    used = "SELECT memory_used FROM sys.server"
    size = int(script(shell, [table(), "CHECKPOINT", ticks(0, 1024, 2000, NOISE), used]).stdout)
    assert "out of memory" in script(shell, [used], f"--memory-limit={size * 3 // 4}").stderr
    done = script(shell, ["SELECT count(*) FROM m", delete_before(512), ticks(1024, 1, 2000), "SELECT count(*) FROM m"],
                  f"--memory-limit={size * 49 // 50}")
    assert (done.stderr, done.stdout.split()) == ("", [str(1024 * 2000), str(513 * 2000)])


def test_it_reopens_under_the_same_limit_after_series_are_renumbered(shell):
    load = [ticks(1 + 1024 * i, 1024, 100, NOISE) for i in range(32)]
    statements = [table(), ticks(0, 1, 300, offset=100), *load, "CHECKPOINT", delete_before(1)]
    assert script(shell, statements, "--memory-limit=32MB").stderr == ""
    assert script(shell, ["SELECT count(*) FROM m"], "--memory-limit=32MB").stdout == f"{32 * 1024 * 100}\n"


def test_it_reopens_under_the_same_limit_after_retention_has_forgotten_series(shell):
    statements = [table(options=", retention = '30000 seconds'")]
    for i in range(75):
        statements += [ticks(1024 * i, 1024, 80, NOISE), ticks(1024 * i, 1, 10, offset=100 + 10 * i)]
    done = script(shell, [*statements, "SELECT count(*) FROM m"], "--memory-limit=32MB")
    assert done.stderr == "" and script(shell, ["SELECT count(*) FROM m"], "--memory-limit=32MB").stdout == done.stdout


def test_retention_keeps_a_table_going_at_over_half_the_limit(shell):
    statements = [table(options=", retention = '700 seconds'"), *(ticks(8 * i, 8, 4000, NOISE) for i in range(130))]
    done = script(shell, [*statements, "SELECT count(*) FROM m"], "--memory-limit=32MB", database=None)
    assert (done.stderr, done.stdout) == ("", f"{701 * 4000}\n")


@pytest.mark.parametrize("way_out", [delete_before(1), "ALTER TABLE m SET (retention = '150 seconds')", "DROP TABLE m"])
def test_ingestion_nears_the_memory_limit_and_there_is_a_way_out(shell, way_out):
    fill = [ticks(4 * i, 4, 12000, NOISE) for i in range(90)]
    done = script(shell, [table(), *fill, "SELECT sum(bytes) FROM sys.storage", way_out, "SELECT 'out'"],
                  "--memory-limit=32MB")
    size, last = done.stdout.split()
    assert "out of memory" in done.stderr and int(size) > 0.75 * (32 << 20) and last == "out"
    assert f"line {len(fill) + 3}" not in done.stderr
    count = "SELECT count(*) FROM m WHERE ts = " + START
    found = script(shell, [count], "--memory-limit=32MB")
    assert found.stdout == "0\n" or (way_out.startswith("DROP") and "does not exist" in found.stderr)


@pytest.fixture
def small_disk(shell):
    """A tmpfs that only the test's own processes can see."""
    mount = f"mkdir -p disk && mount -t tmpfs -o size=8m tmpfs disk && exec {shell.path} -qAt disk/db"
    command = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"]), "sh", "-c", mount]
    if subprocess.run(command, input="", cwd=shell.folder, capture_output=True, text=True).returncode != 0:
        pytest.skip("needs the right to mount a tmpfs")
    return lambda statements: subprocess.run(command, input=";\n".join(statements), cwd=shell.folder, text=True,
                                             capture_output=True, timeout=120)


@pytest.mark.parametrize("way_out", [delete_before(14000), "DROP TABLE m; " + table()])
def test_a_full_disk_can_be_emptied(small_disk, way_out):
    fill = [ticks(500 * i, 500, 100, NOISE) for i in range(30)] + [ticks(15000 + i, 1, 100, NOISE) for i in range(600)]
    done = small_disk([table(), *fill, way_out, ticks(20000, 4000, 100, NOISE),
                       f"SELECT count(*) FROM m WHERE ts > {START} + INTERVAL '19000 seconds'"])
    assert "No space left" in done.stderr and done.stdout == "400000\n"

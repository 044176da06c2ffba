"""The shell as people use it: on a pseudo-terminal, whose screen is emulated."""

import fcntl
import os
import re
import select
import shutil
import struct
import subprocess
import termios
import time

import pyte
import pytest

UP, LEFT, CTRL_C, CTRL_D, CLEAR_LINE = "\x1b[A", "\x1b[D", "\x03", "\x04", "\x05\x15"
PROMPT = r"counterdb[-='\"*][*!]?>"
SETUP = ("CREATE TABLE pmu (ts TIMESTAMP, host TEXT, event TEXT, value BIGINT DELTA, \"Odd name\" INT) "
         "WITH (series = 'event, host', time = 'ts'); CREATE TABLE racks (rack_id INT); "
         "INSERT INTO pmu VALUES ('2025-01-01', 'web 1', 'branch-misses', 5, 0), ('2025-01-01', 'db', 'cycles', 7, 0)")


class Terminal:
    def __init__(self, shell, *arguments, columns=80, rows=24, **env):
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.fd, other = os.openpty()
        fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        env = {**shell.env, "TERM": "linux", "INPUTRC": os.devnull, "NO_COLOR": "", "COUNTERDB_PAGER": "", **env}
        self.process = subprocess.Popen([shell.path, *arguments], stdin=other, stdout=other, stderr=other, env=env,
                                        cwd=shell.folder, start_new_session=True,
                                        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(other)
        self.wait_for_prompt()

    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not re.search(pattern, self.text()):
            assert select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0], \
                f"waiting for {pattern!r} on:\n{self.text()}"
            data = os.read(self.fd, 65536)
            self.raw += data
            self.stream.feed(data)
        return self.text()

    def wait_for_prompt(self):
        return self.wait_for(rf"(^|\n){PROMPT}$")

    def type(self, keys):
        """On a cleared screen, so that only what the keys bring about is on it."""
        self.screen.reset()
        os.write(self.fd, keys.encode())

    def enter(self, keys):
        self.type(keys + "\r")
        return self.wait_for(rf"\n{PROMPT}$")

    def quit(self):
        self.type(CLEAR_LINE + CTRL_D)
        assert self.process.wait(60) == 0


@pytest.fixture
def terminal(shell):
    opened = []

    def start(*arguments, **options):
        opened.append(Terminal(shell, *arguments, **options))
        return opened[-1]

    yield start
    for each in opened:
        each.process.kill()
        each.process.wait()
        os.close(each.fd)


def test_completion_knows_the_context(terminal, tmp_path):
    (tmp_path / "perf run.csv").touch()
    session = terminal("-c", SETUP, "-f", "-", columns=120)
    for keys, expected in [
        ("sel\t", "select "),
        ("SELECT * FR\tp\tWH\tho\t", "SELECT * FROM pmu WHERE host "),
        ("SELECT * FROM sys.last_p\t", "SELECT * FROM sys.last_profile "),
        ("SELECT  FROM racks" + LEFT * 11 + "rack\t", "SELECT rack_id"),
        ("SELECT 1 FROM racks r, pmu AS p WHERE p.v\t", "WHERE p.value "),
        ("SELECT 1 FROM pmu WHERE \"O\t", 'WHERE "Odd name" '),
        ("SELECT increa\t", "SELECT increase("),
        ("SELECT 1::ub\t", "1::ubigint "),
        ("SELECT 1 FROM pmu WHERE event = 'b\t", "= 'branch-misses' "),
        ("SELECT 1 FROM pmu WHERE host IN ('db', 'web \t", "'web 1' "),
        ("SET profile_ev\t= 'cycles,dtlb_m\t", "SET profile_events = 'cycles,dtlb_misses' "),
        ("SELECT * FROM read_pe\t'pe\t", "read_perf('perf run.csv' "),
        ("\\impo\tpe\t", "\\import 'perf run.csv' "),
        ("\\d r\t", "\\d racks "),
        ("\\format m\t", "\\format markdown "),
        ("\\h vacu\t" + CLEAR_LINE + "\\h checkp\t", "\\h checkpoint "),
        ("\\plot SELECT ts FROM pm\t", "FROM pmu "),
    ]:
        session.type(CLEAR_LINE + keys + "@\x0c")
        assert expected + "@" in session.wait_for(rf"^{PROMPT} .*@"), keys
    session.enter(CLEAR_LINE + "SELECT * FROM pmu")
    session.type("ORDER BY \t\t")
    session.wait_for(r'"Odd name" +event +host +ts +value')


def test_history_keeps_whole_statements_but_no_passwords(terminal, tmp_path):
    session = terminal()
    assert session.enter("SELECT 41 + 1").endswith("counterdb->")
    assert session.enter("AS answer, '").endswith("counterdb'>")
    assert "42" in session.enter("';")
    session.enter("CREATE USER x PASSWORD 'hunter2';")
    session.enter("\\echo postgresql://me:hunter2@localhost")
    session.quit()
    history = tmp_path / "history"
    assert "hunter2" not in history.read_text() and history.stat().st_mode & 0o077 == 0
    assert "411" in terminal().enter(UP + "\x01" + "\x06" * len("SELECT 41") + "0")


def test_ctrl_c_clears_the_line_and_cancels_a_query_that_shows_progress(terminal):
    session = terminal()
    session.enter("CREATE TABLE kept (a int); SELECT 'unfinished")
    session.type("more")
    session.wait_for("more")
    session.type(CTRL_C)
    session.wait_for(r"\ncounterdb=>$")
    session.type("SELECT sum(i % 7) FROM generate_series(1, 1000000000000) AS g(i);\r")
    session.wait_for(r"░.* \d\.\d s")
    os.write(session.fd, CTRL_C.encode())
    text = session.wait_for_prompt()
    assert "ERROR: canceling statement" in text and "░" not in text
    assert "(0 rows)" in session.enter("SELECT * FROM kept;")
    session.quit()


def test_ctrl_c_among_typed_rows_cancels_the_copy(terminal):
    session = terminal()
    session.type("CREATE TABLE t (a int); COPY t FROM STDIN;\r1\r")
    session.wait_for(r">> 1\n>>$")
    session.type(CTRL_C)
    assert "ERROR: canceling statement" in session.wait_for_prompt()
    assert "(0 rows)" in session.enter("TABLE t;")


def test_the_terminal_is_restored_when_the_shell_is_ended(terminal):
    session = terminal()
    assert not termios.tcgetattr(session.fd)[3] & termios.ICANON
    session.process.terminate()
    session.process.wait(60)
    assert termios.tcgetattr(session.fd)[3] & termios.ICANON


def test_the_prompt_shows_the_transaction(terminal):
    session = terminal()
    assert session.enter("BEGIN;").endswith("counterdb=*>")
    assert session.enter("SELECT nope;").endswith("counterdb=!>")
    assert session.enter("ROLLBACK;").endswith("counterdb=>")


def test_a_narrow_window_wraps_text_and_then_turns_to_records(terminal):
    session = terminal(columns=40, rows=40)
    text = session.enter("SELECT 123456 AS n, repeat('日本語 ', 9) AS s;")
    assert text.count("↩") == 2 and "123456 │ 日本語" in text
    text = session.enter("SELECT now() AS a, now() AS b;")
    assert "RECORD 1" in text and re.search(r"\nb │ \d{4}-", text)
    text = session.enter("\\plot SELECT i, i * i AS y FROM generate_series(1, 99) AS g(i)")
    assert len(re.findall(r"\n *\S* [┤│]", text)) == len(text.partition("\n y\n")[2].partition("└")[0].splitlines()) - 1


@pytest.mark.parametrize("command", ["{};", "\\format csv\r{};", "{} \\gx", "\\plot {}", "COPY ({}) TO STDOUT;",
                                     "SELECT s::int FROM ({}) AS t;"])
def test_control_characters_never_reach_the_terminal(terminal, command):
    session = terminal(NO_COLOR="1")
    session.type(command.format("SELECT chr(27) || ']0;x' || chr(7) || chr(155) AS s, 1 AS n") + "\r")
    session.wait_for(r"\\x1B\]0;x\\x07\\u009B")
    assert b"\x1b]" not in session.raw and not re.search(rb"\x1b\[[\d;]*m", session.raw)


def test_only_a_long_result_goes_to_the_pager(terminal):
    session = terminal(COUNTERDB_PAGER="head -n 4 | sed s/^/paged:/")
    assert "paged:" not in session.enter("SELECT 1;") and b"\x1b[1m" in session.raw
    assert session.enter("SELECT i FROM generate_series(1, 1000000000000) AS g(i);").count("paged:") == 4
    assert "(1 row)" in session.enter("SELECT 1;")


def test_watch_redraws_a_plot_until_ctrl_c(terminal):
    session = terminal()
    session.enter("\\plot SELECT 'queries', count(*) FROM sys.queries")
    session.type("\\watch 0.01\r")
    assert session.wait_for(r"█.* \d\d\n?").count("queries") == 1
    session.type(CTRL_C)
    session.wait_for(rf"{PROMPT}$")
    session.quit()


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")) or not shutil.which("valgrind"), reason="nothing is simulated")
def test_a_profile_replaces_its_preview_and_outlasts_ctrl_c(terminal):
    session = terminal(columns=100, rows=40)
    session.enter("SET profile_source = 'simulated'; SET profile_simulation_timeout = 0; BEGIN;")
    session.type("\\profile SELECT sum(length(i::TEXT)) FROM generate_series(1, 5000000) g(i)\r")
    session.wait_for(r"(?s)NOTICE: simulating.*Profile \d+ took.*░")
    os.write(session.fd, CTRL_C.encode())
    screen = session.wait_for(rf"(?s)that was cancelled.*\n{PROMPT}$")
    assert screen.count("Total") == 1 and "NOTICE" not in screen and "generate_series(1, 5000000)" in screen
    assert "software" in session.enter("SELECT DISTINCT source FROM sys.last_profile;")

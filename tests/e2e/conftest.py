"""Fixtures for tests that run the built programs. The variable BUILD names their folder."""

import csv
import importlib.util
import io
import os
import sqlite3
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")

# What Ubuntu 22.04 is too old for.
LEFT_OUT = {}
if importlib.util.find_spec("psycopg") is None:
    LEFT_OUT.update(dict.fromkeys(["test_server.py", "test_server_drivers.py"], "psycopg 3"))
if sqlite3.sqlite_version_info < (3, 39):
    LEFT_OUT["test_differential.py"] = "SQLite 3.39"
collect_ignore = list(LEFT_OUT)


def pytest_configure(config):
    config.addinivalue_line("markers", "measured: compares what a clock or the kernel measured")
    config.option.reportchars += "R"


def pytest_collection_modifyitems(items):
    """A VM that stalls can spoil one measurement. A fault in the product spoils all three."""
    for item in items:
        if item.get_closest_marker("measured"):
            item.add_marker(pytest.mark.flaky(reruns=2))


def pytest_terminal_summary(terminalreporter):
    for name, need in LEFT_OUT.items():
        terminalreporter.write_line(f"{name} was left out: it needs {need}.")


class Shell:
    """Runs the shell in a folder of the test's own."""

    def __init__(self, folder):
        self.path = BUILD / "counterdb"
        self.folder = folder
        self.env = {**os.environ, "HOME": str(folder), "COUNTERDB_HISTORY": str(folder / "history")}

    def run(self, *arguments, input="", env=None, timeout=120):
        """The finished process, whatever its exit status. A crash fails the test."""
        done = subprocess.run([self.path, *map(str, arguments)], input=input, capture_output=True, encoding="utf-8",
                              cwd=self.folder, env={**self.env, **(env or {})}, timeout=timeout)
        assert done.returncode >= 0 and "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, \
            done.stderr
        return done

    def commands(self, commands, database, *options):
        arguments = [word for command in commands for word in ("-c", command)]
        return self.run(*options, *arguments, *([database] if database else []))

    def output(self, *commands, database=None, options=()):
        """What the commands print. All must succeed."""
        done = self.commands(commands, database, *options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, *commands, database=None):
        """The last command's rows as lists of text, without the header."""
        marker = "-- last command --"
        text = self.output(*commands[:-1], f"\\echo {marker}", commands[-1], database=database, options=["--csv"])
        return [row or [""] for row in csv.reader(io.StringIO(text.partition(marker + "\n")[2]))][1:]

    def error(self, *commands, database=None):
        """The message of the command that fails. One must."""
        done = self.commands(commands, database, "--csv")
        assert done.returncode != 0 and "ERROR:" in done.stderr, done.stdout + done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)

"""The package with nothing but Python."""

import datetime
import decimal
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import counterdb
import pytest

ROOT = Path(__file__).resolve().parents[2]
UTC = datetime.timezone.utc
ENDLESS = "SELECT max(md5(i::text)) FROM generate_series(1, 1000000000000) g(i)"
VALUES = [True, False, 0, -2**63, 2**63 - 1, 2**64 - 1, -2**127, 2**127 - 1, -0.5, float("inf"), 5e-324, "", "é'\\\n😀",
          datetime.date.min, datetime.date.max, datetime.datetime.min.replace(tzinfo=UTC),
          datetime.datetime.max.replace(tzinfo=UTC), datetime.timedelta(microseconds=-1), datetime.timedelta(10**8, 5),
          counterdb.Interval(-14, 3, 2**63 - 1)]


def test_values_come_back_as_they_went(any_db):
    for value in VALUES:
        row = any_db.sql("SELECT $1, $2, $3", [value, [value, None] * 40, None]).fetchone()
        assert row == (value, [value, None] * 40, None) and type(row[0]) is type(value)


@pytest.mark.parametrize("given, taken", [
    (datetime.datetime(2026, 1, 1, 12), datetime.datetime(2026, 1, 1, 12, tzinfo=UTC)),
    (datetime.datetime.fromisoformat("2026-01-01T12:00+02:00"), datetime.datetime(2026, 1, 1, 10, tzinfo=UTC)),
    (decimal.Decimal("9007199254740993.00"), 9007199254740993), (decimal.Decimal("0.25"), 0.25),
    ((1, 2.5), [1.0, 2.5]), ([1, 2**64], [1, 2**64]), ([], [])])
def test_other_values_are_converted(db, given, taken):
    assert db.sql("SELECT $1", [given]).fetchone() == (taken,)


def test_a_string_takes_the_type_of_its_place_and_stays_text(db):
    assert db.sql("SELECT 1 + $1, $2", ["2", "'; DROP TABLE t"]).fetchall() == [(3, "'; DROP TABLE t")]


@pytest.mark.parametrize("sql, parameters, kind, words", [
    ("SELECT $1", [2**127], counterdb.DataError, "does not fit"),
    ("SELECT $1", ["a\0b"], counterdb.DataError, "byte 2"),
    ("SELECT $1", ["\ud800"], counterdb.DataError, "does not fit"),
    ("SELECT $1", [b"a"], counterdb.ProgrammingError, "of type bytes"),
    ("SELECT $1", [[1, "a"]], counterdb.ProgrammingError, "one type"),
    ("SELECT $1", "a", counterdb.ProgrammingError, "list or a tuple"),
    ("SELECT $1", [1, 2], counterdb.ProgrammingError, r"no parameter \$2"),
    ("SELECT $2", [1], counterdb.ProgrammingError, r"\$2 has no value"),
    ("SELECT 'x'::int", [], counterdb.DataError, "integer"),
    ("SELECT date '9999-12-31' + 1 AS d", [], counterdb.DataError, 'column "d" has a year'),
    ("CREATE TABLE t (a INT NOT NULL); INSERT INTO t VALUES (NULL)", [], counterdb.IntegrityError, "not-null")])
def test_errors_have_their_class(db, sql, parameters, kind, words):
    with pytest.raises(kind, match=words):
        db.sql(sql, parameters).fetchall()


def test_an_error_has_the_librarys_fields(db):
    with pytest.raises(counterdb.ProgrammingError) as caught:
        db.sql("SELECT lenght('a')")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.sqlstate, error.position) == ("42883", 8) and "length" in error.hint and error.hint in str(error)


def test_a_result_is_whole_and_can_be_read_again(db):
    db.sql("CREATE TABLE t AS SELECT * FROM generate_series(1, 5000) g(i)")
    result = db.sql("SELECT i FROM t ORDER BY i")
    assert db.sql("DELETE FROM t").rowcount == 5000
    assert (result.columns, result.rowcount) == (["i"], 5000)
    assert (result.fetchone(), result.fetchmany(2)) == ((1,), [(2,), (3,)])
    assert "first 30 of 5,000 rows" in repr(result)
    assert list(result) == [(i,) for i in range(1, 5001)] and len(result.fetchall()) == 4997
    db.close()
    with pytest.raises(counterdb.OperationalError, match="closed"):
        list(result)


def test_a_result_counts_against_the_memory_limit():
    with pytest.raises(counterdb.OperationalError, match="memory"):
        counterdb.connect(memory_limit="32MB").sql("SELECT * FROM generate_series(1, 1000000000000)")


def test_a_result_shows_users_text_as_text(db):
    result = db.sql('SELECT * FROM (VALUES (10, $1), (NULL, \'字\')) v(n, "<b>")', ["<i>\x1b"])
    assert repr(result) == "   n | <b>\n-----+--------\n  10 | <i>\\x1b\nNULL | 字\n(2 rows)"
    assert "&lt;i&gt;\\x1b" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert repr(db.sql("CREATE TABLE t (a INT)")) == "CREATE TABLE"


def test_cursors(any_db):
    with any_db.cursor() as cursor:
        assert cursor.execute("CREATE TABLE t (a INT, b TEXT)").description is None and cursor.rowcount == -1
        assert cursor.executemany("INSERT INTO t VALUES (?, ?)", [(1, "?"), (2, None), (3, "c")]).rowcount == 3
        with pytest.raises(counterdb.DataError):
            cursor.executemany("INSERT INTO t VALUES (?, ?)", [(4, "d"), (2**40, "e")])
        with pytest.raises(counterdb.ProgrammingError):
            cursor.fetchone()
        cursor.execute("SELECT * FROM t WHERE a>=? AND '?' = ? ORDER BY a -- ?", (1, "?"))
        assert [column[:2] for column in cursor.description] == [("a", counterdb.NUMBER), ("b", counterdb.STRING)]
        assert (cursor.rowcount, cursor.fetchmany(), list(cursor)) == (3, [(1, "?")], [(2, None), (3, "c")])
        assert cursor.fetchone() is None
    with pytest.raises(counterdb.InterfaceError):
        cursor.execute("SELECT 1")


def test_transactions(tmp_path):
    with counterdb.connect(tmp_path / "db", autocommit=False) as db:
        db.sql("CREATE TABLE t (a INT)")
        db.commit()
        db.cursor().execute("INSERT INTO t VALUES (1)")
        db.rollback()
        db.sql("INSERT INTO t VALUES (2)")
        with pytest.raises(KeyError), db.transaction():
            db.sql("INSERT INTO t VALUES (3)")
            raise KeyError
        with db.connect() as other:
            assert other.sql("TABLE t").fetchall() == []
    assert counterdb.connect(tmp_path / "db").sql("TABLE t").fetchall() == [(2,)]


def test_notices_are_logged(db, caplog):
    with caplog.at_level(logging.WARNING, "counterdb"):
        db.sql("DROP TABLE IF EXISTS absent")
    assert "absent" in caplog.text


def test_a_profile_prints_its_tree_and_gives_its_rows(db):
    db.sql("SET profile_source = 'software'")
    profile = db.profile("SELECT sum(i) FROM generate_series(1, 1000) g(i) WHERE i % $1 = 0", [2])
    operators = [row[profile.columns.index("operator")] for row in profile]
    assert len(operators) > 1 and all(name in str(profile) and name in profile._repr_html_() for name in operators)


def test_regions(db):
    db.region_events(["page-faults"])
    with pytest.raises(KeyError), db.region("outer"):
        with db.region("inner"):
            assert len(b"x" * 50_000_000)
        raise KeyError
    assert db.sql("SELECT region, depth, value > 0 FROM regions ORDER BY 2").fetchall() == [("outer", 0, True),
                                                                                            ("inner", 1, True)]


def test_other_threads_run_during_a_query_and_can_cancel_it(db):
    done, stale = threading.Event(), [db.sql("SELECT 1") for _ in range(10)]

    def cancel():
        while not done.wait(0.01):
            stale.clear()
            db.cancel()
    thread = threading.Thread(target=cancel)
    thread.start()
    with pytest.raises(counterdb.OperationalError, match="canceling"):
        db.sql(ENDLESS)
    done.set()
    thread.join()


def test_threads_share_a_connection(db):
    sums = []
    threads = [threading.Thread(target=lambda: sums.append(sum(db.sql("SELECT $1", [i]).fetchone()[0]
                                                               for i in range(500)))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sums == [124750] * 4


def test_ctrl_c_stops_a_query(any_db):
    done, is_armed = threading.Event(), [True]

    def interrupt(number, frame):
        """Only from the package's call of the library, so that an early or a late signal does no harm."""
        if frame.f_code.co_name == "sql" and is_armed:
            is_armed.clear()
            raise KeyboardInterrupt

    def press():
        while not done.is_set():
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
    before, thread = signal.signal(signal.SIGINT, interrupt), threading.Thread(target=press)
    thread.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            any_db.sql(ENDLESS)
    finally:
        done.set()
        thread.join()
        signal.signal(signal.SIGINT, before)
    assert any_db.sql("SELECT 1").fetchall() == [(1,)]


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="another Python lacks the sanitizer")
def test_importing_loads_no_optional_package():
    code = "import counterdb, sys; counterdb.connect().sql('SELECT $1', [[1]]).fetchall(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "counterdb" in loaded and not {"numpy", "pandas", "polars", "pyarrow"} & set(loaded)


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="valgrind cannot run a sanitized program")
def test_pip_installs_it_with_its_simulator(tmp_path):
    """It takes the library from the build under test, rather than compile it again."""
    env = {**os.environ, "COUNTERDB_BUILD": os.environ.get("BUILD", "build"), "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-index",
                    "--no-cache-dir", "--target", tmp_path, ROOT / "client/python"], env=env, check=True)
    code = """import counterdb; db = counterdb.connect(); db.sql("SET profile_source = 'simulated'")
print(counterdb.__file__, db.profile("SELECT count(*) FROM generate_series(1, 9)"))"""
    output = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True).stdout
    assert output.startswith(str(tmp_path)) and "simulated" in output.lower()
    assert (tmp_path / "counterdb/py.typed").exists() and (tmp_path / "counterdb/_native.pyi").exists()

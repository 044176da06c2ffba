"""Frames in and out. These pass both with pyarrow and without."""

import datetime
import re
from pathlib import Path

import counterdb
import numpy
import pandas
import pytest


def sample():
    times = pandas.to_datetime(["1700-01-01T00:00:00.000001Z", None, "2262-01-01T00:00:00.000000Z"], utc=True)
    return pandas.DataFrame({
        "flag": pandas.array([True, None, False], "boolean"), "small": pandas.array([-2**15, None, 2**15 - 1], "Int16"),
        "int": numpy.array([-2**31, 0, 2**31 - 1], "int32"), "big": pandas.array([-2**63, None, 2**63 - 1], "Int64"),
        "unsigned": pandas.array([0, None, 2**64 - 1], "UInt64"), "real": numpy.array([3e38, None, -0.1], "float32"),
        "double": [5e-324, None, float("-inf")], "Some text": ["é", None, ""], "ts": times,
        "span": pandas.to_timedelta(["-1us", None, "100000 days"])})


def test_a_frame_comes_back_as_it_went(any_db):
    frame = sample()
    assert any_db.append("t", frame) == 3
    result = any_db.sql("TABLE t")
    assert result.types == ["boolean", "smallint", "integer", "bigint", "ubigint", "real", "double precision", "text",
                            "timestamp", "interval"]
    assert list(result)[1] == (None, None, 0, *[None] * 7)
    back = result.df()
    pandas.testing.assert_frame_equal(back.astype({"ts": frame.ts.dtype, "span": frame.span.dtype}), frame)
    back.iloc[0, 2:4] = 7
    assert (back.int[0], result.df().int[0]) == (7, -2**31)


def test_a_query_gives_numbers_to_compute_with(db):
    frame = db.sql("SELECT sum(i::bigint) AS a, count(*) AS a FROM generate_series(1, 3) g(i)").df()
    assert list(frame.columns) == ["a", "a"] and list(frame.dtypes) == ["int64"] * 2 and list(frame.iloc[0]) == [6, 3]
    assert db.sql("SELECT 1 AS a, 'x' AS b, now() AS c, interval '1h' AS d WHERE false").df().shape == (0, 4)


def test_only_a_named_index_is_kept(db):
    frame = pandas.DataFrame({"k": pandas.Categorical(["a", "b", "a"]), "v": [1, 2, 3]})
    db.append("filtered", frame[frame.v != 2])
    db.append("grouped", frame.groupby("k", observed=True).v.sum())
    assert db.sql("TABLE filtered").fetchall() == [("a", 1), ("a", 3)]
    assert db.sql("TABLE grouped").fetchall() == [("a", 4), ("b", 2)]


def test_columns_go_by_name_into_a_series_table(any_db):
    any_db.sql("CREATE TABLE net (ts TIMESTAMP, host TEXT DEFAULT 'here', note TEXT, bytes BIGINT CUMULATIVE) "
               "WITH (series = 'host', time = 'ts')")
    times = pandas.date_range("2026-01-01 01:00", periods=5000, freq="1s", tz="Europe/Paris")
    any_db.append("net", pandas.DataFrame({"Bytes": numpy.arange(5000.0) * 30, "ts": times}))
    assert any_db.sql("SELECT host, min(ts), count(note), rate(bytes) FROM net GROUP BY 1").fetchall() == [
        ("here", datetime.datetime(2026, 1, 1, tzinfo=datetime.timezone.utc), 0, 30)]


@pytest.mark.parametrize("definition, good, bad, words", [
    ("SMALLINT", 1, 2**15, "cannot hold the value 32768"), ("BIGINT", 1.0, 2.5, "cannot hold the value 2.5"),
    ("UBIGINT", 1, -1, "cannot hold"), ("DOUBLE PRECISION", 1, 2**53 + 1, "cannot hold"), ("REAL", 1.0, 1e300, "hold"),
    ("BIGINT NOT NULL", 1.0, None, "not-null"), ("VARCHAR(2)", "ab", "abc", "too long"), ("TEXT", "a", "a\0", "UTF-8"),
    ("BIGINT", "1", "x", "invalid"), ("TEXT", "a", object(), ""), ("BIGINT", 1, 2**70, ""),
    ("TIMESTAMP", pandas.Timestamp(1000), pandas.Timestamp(1001), "fraction of a microsecond")])
def test_a_value_that_does_not_fit_is_named_and_nothing_is_appended(db, definition, good, bad, words):
    db.sql(f"CREATE TABLE t (i BIGINT, v {definition})")
    frame = pandas.DataFrame({"i": range(3001), "v": [good] * 2500 + [bad] + [good] * 500})
    with pytest.raises(counterdb.DatabaseError, match=f'row 2500: .*column "v".*{words}|row 2500: .*{words}.*"v"'):
        db.append("t", frame)
    assert db.sql("SELECT count(*) FROM t").fetchone() == (0,)


def test_a_late_failure_undoes_the_earlier_waves_but_not_the_transaction(db):
    db.sql("BEGIN; CREATE TABLE t (v INTEGER); INSERT INTO t VALUES (1)")
    values = numpy.zeros(4_300_000, "int64")
    values[-1] = 2**40
    with pytest.raises(counterdb.DataError, match='row 4299999: column "v"'):
        db.append("t", pandas.DataFrame({"v": values}))
    db.commit()
    assert db.sql("TABLE t").fetchall() == [(1,)]


def test_a_failure_leaves_no_new_table(db):
    with pytest.raises(counterdb.DataError, match='row 0: column "ts"'):
        db.append("t", pandas.DataFrame({"ts": [pandas.Timestamp(1)]}))
    assert db.sql("SELECT * FROM sys.tables WHERE table_name = 't'").rowcount == 0


@pytest.mark.parametrize("columns, words", [(["b"], 'no column "b"'), (["r", "r"], "more than once"),
                                            (["a"], '"r" must be given'), ([], "named columns")])
def test_columns_that_do_not_match(db, columns, words):
    db.sql("CREATE TABLE t (a BIGINT, r DOUBLE PRECISION DEFAULT random())")
    with pytest.raises(counterdb.DatabaseError, match=words):
        db.append("t", pandas.DataFrame([[1] * len(columns)], columns=columns))


def test_numpy_and_pandas_values_are_parameters(db):
    values = [numpy.int8(3), numpy.bool_(True), numpy.arange(2), pandas.NA, pandas.NaT,
              numpy.datetime64("2026-01-01", "ns"), pandas.Timestamp("2026-01-01")]
    first = datetime.datetime(2026, 1, 1, tzinfo=datetime.timezone.utc)
    assert db.sql("SELECT ?, ?, ?, ?, ?, ?, ?", values).fetchone() == (3, True, [0, 1], None, None, first, first)


def test_the_example_in_the_docs_runs():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})

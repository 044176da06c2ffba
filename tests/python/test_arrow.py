"""Every type through pyarrow, polars and pandas."""

import datetime
import re
import subprocess
from decimal import Decimal
from pathlib import Path

import counterdb
import pytest
from servers import BUILD

pyarrow = pytest.importorskip("pyarrow")
polars = pytest.importorskip("polars")

EXTREMES = {
    "boolean": ["true", "false"], "smallint": [-2**15, 2**15 - 1], "integer": [-2**31, 2**31 - 1],
    "bigint": [-2**63, 2**63 - 1], "ubigint": [0, 2**64 - 1], "numeric": [1 - 10**38, 10**38 - 1],
    "real": ["3.4028235e38", "1e-45", "-0", "NaN"], "double precision": ["-Infinity", "5e-324", "-0", "NaN"],
    "text": ["", "NULL", "é😀" * 500], "date": ["4713-01-01 BC", "140000-12-31"],
    "timestamp": ["4713-01-01 00:00:00.000001 BC", "140000-12-31 23:59:59.999999"],
    "interval": ["-178000000 years 2147483647 days", "2562047:47:16.854775", "-1 microsecond"]}
ROUTES = {"stream": lambda result: result, "pyarrow": counterdb.Result.arrow, "pandas": counterdb.Result.df,
          "polars": counterdb.Result.pl}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", EXTREMES)
@pytest.mark.parametrize("as_array", [False, True])
def test_every_type_comes_back_with_nulls_and_extremes(db, route, name, as_array):
    if (route, name) == ("polars", "interval"):
        pytest.skip("polars has no intervals with months")
    texts = [*map(str, EXTREMES[name]), None]
    db.sql(f"CREATE TABLE a (v {name}{'[]' * as_array})")
    db.cursor().executemany(f"INSERT INTO a VALUES ($1::{name}{'[]' * as_array})",
                            [[texts], [None], [[]]] if as_array else [[text] for text in texts])
    db.append("b", ROUTES[route](db.sql("TABLE a")))
    assert db.sql("TABLE b").types == db.sql("TABLE a").types
    assert db.sql("SELECT v::text FROM b").fetchall() == db.sql("SELECT v::text FROM a").fetchall()


def test_the_extremes_name_every_type(db):
    assert list(EXTREMES) == [counterdb._native.type_name(code) for code in range(1, len(EXTREMES) + 1)]
    assert counterdb._native.type_name(len(EXTREMES) + 1) is None


@pytest.mark.parametrize("value", [f"{10**38}::numeric", "interval '2562048 hours'"])
def test_a_value_that_arrow_cannot_hold_is_named(db, value):
    with pytest.raises(counterdb.DataError, match='row 2999: column "v"'):
        db.sql(f"SELECT i, CASE WHEN i = 3000 THEN {value} END AS v FROM generate_series(1, 4000) g(i)").arrow()


DAY, NOON = datetime.date(1969, 1, 2), datetime.datetime(1969, 1, 2, 12, tzinfo=datetime.timezone.utc)
LONG = "longer than twelve bytes"


@pytest.mark.parametrize("kind, values, sql_type", [
    (pyarrow.int8(), [-128, 127], "smallint"), (pyarrow.uint8(), [0, 255], "smallint"),
    (pyarrow.uint16(), [0, 65535], "integer"), (pyarrow.uint32(), [0, 2**32 - 1], "bigint"),
    (pyarrow.bool_(), [True, False], "boolean"), (pyarrow.null(), [None], "text"),
    (pyarrow.large_string(), ["", LONG], "text"), (pyarrow.string_view(), ["twelve bytes", LONG], "text"),
    (pyarrow.dictionary(pyarrow.int8(), pyarrow.string()), ["a", LONG], "text"),
    (pyarrow.dictionary(pyarrow.uint32(), pyarrow.int64()), [5, -5], "bigint"), (pyarrow.date64(), [DAY], "date"),
    *[(pyarrow.timestamp(unit, "Asia/Tokyo"), [NOON], "timestamp") for unit in ["s", "ms", "us", "ns"]],
    *[(pyarrow.duration(unit), [datetime.timedelta(seconds=-3)], "interval") for unit in ["s", "ms", "us", "ns"]],
    (pyarrow.decimal32(9), [-999999999], "numeric"), (pyarrow.decimal256(76), [-2**127, 2**127 - 1], "numeric"),
    (pyarrow.decimal128(10, 2), [Decimal("-1.25")], "double precision"),
    (pyarrow.large_list(pyarrow.string()), [["a", None], []], "text[]"),
    (pyarrow.list_(pyarrow.int8(), 2), [[1, None], [2, 3]], "smallint[]")], ids=str)
def test_other_arrow_types_in_slices_and_chunks(any_db, kind, values, sql_type):
    values = [*values, None] * 700
    whole = pyarrow.array(values, kind)
    any_db.append("t", pyarrow.table({"v": pyarrow.chunked_array([whole[1:8], whole[8:8], whole[8:]])}))
    result = any_db.sql("TABLE t")
    assert result.types == [sql_type] and [value for value, in result] == values[1:]


def test_a_decimal_for_a_column_of_integers_is_exact(db):
    db.sql("CREATE TABLE t (v BIGINT)")
    db.append("t", pyarrow.table({"v": [Decimal("9007199254740993.00")]}))
    with pytest.raises(counterdb.DataError, match='row 1: column "v".*fraction'):
        db.append("t", pyarrow.table({"v": [Decimal("1.0"), Decimal("1.5")]}))
    assert db.sql("TABLE t").fetchall() == [(9007199254740993,)]


@pytest.mark.parametrize("digits", ["9007199254740993.00", "0.33333333333333333333", "-1234567890123456.78"])
def test_a_decimal_becomes_a_double_only_if_that_keeps_its_digits(db, digits):
    kept = ["0.1", "-0.30000000000000004", "1152921504606846976.00", "0.00"]
    db.append("t", pyarrow.table({"v": list(map(Decimal, kept))}))
    with pytest.raises(counterdb.DataError, match='row 1: column "v".*more digits'):
        db.append("t", pyarrow.table({"v": [Decimal("1.5"), Decimal(digits)]}))
    assert [value for value, in db.sql("TABLE t")] == list(map(float, kept))


@pytest.mark.parametrize("column, words", [
    ([b"a"], 'column "v": Arrow\'s type binary'), ([{"a": 1}], "struct"), ([[[1]]], 'column "v"'),
    (pyarrow.array([0, 2**62], pyarrow.timestamp("s")), 'row 1: column "v"'),
    (pyarrow.array([0, 2**63 - 1], pyarrow.timestamp("us")), 'row 1: column "v"'),
    (pyarrow.array([0, 2**127], pyarrow.decimal256(76)), 'row 1: column "v"'),
    (pyarrow.array([[], [1000, 1]], pyarrow.list_(pyarrow.timestamp("ns"))), 'row 1: column "v"')], ids=str)
def test_what_has_no_match_is_refused(db, column, words):
    with pytest.raises(counterdb.DatabaseError, match=words):
        db.append("t", pyarrow.table({"v": column}))


def test_a_stream_that_fails_appends_nothing(db):
    def batches():
        yield from db.sql("SELECT 1::bigint AS v").arrow().to_batches()
        raise OSError("the disk is gone")
    db.sql("CREATE TABLE t (v BIGINT)")
    with pytest.raises(counterdb.DataError, match="the disk is gone"):
        db.append("t", pyarrow.RecordBatchReader.from_batches(pyarrow.schema({"v": pyarrow.int64()}), batches()))
    assert db.sql("TABLE t").fetchall() == []


def test_many_rows_keep_their_order_and_outlive_the_connection(db):
    count = 1_600_000
    frame = polars.select(i=polars.int_range(count)).with_columns(text=(polars.col("i") % 5000).cast(str), one=1.0)
    assert db.append("t", frame) == count
    reader = pyarrow.RecordBatchReader.from_stream(db.sql("TABLE t"))
    db.close()
    assert polars.DataFrame(reader.read_all()).equals(frame)


def test_the_lines_for_parquet_in_the_docs_and_the_shells_hint(db, tmp_path, monkeypatch):
    import pyarrow.parquet
    page = (Path(__file__).resolve().parents[2] / "docs/python.md").read_text()
    write, read = re.findall(r"^    (.*pyarrow\.parquet\..*)$", page, re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    db.sql("CREATE TABLE t AS SELECT now() AS ts, ARRAY[1, NULL] AS a")
    for line in write, read:
        exec(line, {"db": db, "pyarrow": pyarrow})
    first, second = db.sql("TABLE t")
    assert first == second
    for command, line in [("\\import t.parquet", read), ("COPY (SELECT 1) TO 'out.parquet'", write)]:
        assert line in subprocess.run([BUILD / "counterdb", "-c", command], capture_output=True, text=True).stderr

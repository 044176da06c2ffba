"""Converts pandas frames without pyarrow. It is slower, and takes no lists, dates or decimals in."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy
import pandas

from . import _native
from .errors import DataError, NotSupportedError

if TYPE_CHECKING:
    from .result import Result

ARROW_FORMATS = {"b1": "b", "i1": "c", "i2": "s", "i4": "i", "i8": "l", "u1": "C", "u2": "S", "u4": "I", "u8": "L",
                 "f4": "f", "f8": "g", "M8[s]": "tss:", "M8[ms]": "tsm:", "M8[us]": "tsu:", "M8[ns]": "tsn:",
                 "m8[s]": "tDs", "m8[ms]": "tDm", "m8[us]": "tDu", "m8[ns]": "tDn"}
NULLABLE = {"boolean": "boolean", "smallint": "Int16", "integer": "Int32", "bigint": "Int64", "ubigint": "UInt64"}
FLOATS = {"real": "float32", "double precision": "float64"}


def bits(flags: Any) -> bytes:
    return numpy.packbits(flags, bitorder="little").tobytes()


def text_buffers(name: str, column: pandas.Series, present: Any) -> tuple[str, bytes, bytes]:
    texts = []
    for row, (value, is_present) in enumerate(zip(column, present)):
        if is_present and not isinstance(value, str):
            raise DataError(f'row {row}: column "{name}": without pyarrow, a column of objects can hold only text',
                            "42804", "Install pyarrow, or give the column a dtype.")
        texts.append(value.encode(errors="surrogatepass") if is_present else b"")
    return "U", numpy.cumsum([0, *map(len, texts)], dtype="i8").tobytes(), b"".join(texts)


def fixed_buffers(name: str, column: pandas.Series) -> tuple[str, bytes, bytes]:
    if isinstance(column.dtype, pandas.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    dtype = getattr(column.dtype, "numpy_dtype", None)
    values = column.to_numpy() if dtype is None else column.to_numpy(dtype, na_value=dtype.type(0))
    if not values.dtype.isnative or (arrow_format := ARROW_FORMATS.get(values.dtype.str[1:])) is None:
        raise NotSupportedError(f'column "{name}": the dtype {column.dtype} has no match in SQL', "0A000")
    return arrow_format, bits(values) if arrow_format == "b" else values.tobytes(), b""


def inferred(name: str, column: pandas.Series) -> pandas.Series:
    """Objects as a nullable dtype, if one suits them all."""
    values = column.astype(object).to_numpy()
    for row, value in enumerate(values):
        if isinstance(value, int) and not -2**63 <= value < 2**63:
            raise DataError(f'row {row}: column "{name}": without pyarrow, an integer object must fit 64 bits', "22003",
                            "Install pyarrow, or give the column a dtype.")
    return pandas.Series(pandas.array(values))


def buffers(name: str, column: pandas.Series) -> tuple[str, str, bytes, bytes, bytes]:
    present = column.notna().to_numpy()
    if column.dtype.kind == "O" and present.any():
        column = inferred(name, column)
    is_text = column.dtype.kind == "O"
    arrow_format, values, text = text_buffers(name, column, present) if is_text else fixed_buffers(name, column)
    return name, arrow_format, bits(present), values, text


def append(link: _native.Link, table: str, columns: list[tuple[str, pandas.Series]]) -> int:
    return link.append_buffers(table, len(columns[0][1]) if columns else 0, [buffers(*column) for column in columns])


def to_series(values: list[Any], sql_type: str) -> pandas.Series:
    if sql_type == "numeric" and all(value is None or -2**63 <= value < 2**63 for value in values):
        sql_type = "bigint"
    if sql_type in NULLABLE:
        dtype = pandas.api.types.pandas_dtype(NULLABLE[sql_type])
        nulls = numpy.array([value is None for value in values], bool)
        numbers = numpy.array([value or 0 for value in values], dtype.numpy_dtype)
        return pandas.Series(dtype.construct_array_type()(numbers, nulls) if nulls.any() else numbers)
    is_time = sql_type == "timestamp" or (sql_type == "interval" and
                                          all(value is None or isinstance(value, timedelta) for value in values))
    series = pandas.Series(values, dtype=FLOATS.get(sql_type, object))
    try:
        return (pandas.to_datetime(series, utc=True) if sql_type == "timestamp" else
                pandas.to_timedelta(series)) if is_time else series
    except (OverflowError, pandas.errors.OutOfBoundsDatetime, pandas.errors.OutOfBoundsTimedelta):
        return series


def from_result(result: Result) -> pandas.DataFrame:
    rows = list(result)
    return pandas.DataFrame({i: to_series([row[i] for row in rows], name) for i, name in enumerate(result.types)})

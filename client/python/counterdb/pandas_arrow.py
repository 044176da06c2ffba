"""Converts pandas frames with pyarrow, and overrules it where its defaults would change a value."""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING, Any

import numpy
import pandas
import pyarrow
import pyarrow.compute as compute
from pyarrow import types

from . import _native
from .errors import DataError

if TYPE_CHECKING:
    from .result import Result

REFUSALS = (pyarrow.ArrowException, OverflowError, UnicodeError)
NULLABLE = {pyarrow.bool_(): pandas.BooleanDtype(), pyarrow.int16(): pandas.Int16Dtype(),
            pyarrow.int32(): pandas.Int32Dtype(), pyarrow.int64(): pandas.Int64Dtype(),
            pyarrow.uint64(): pandas.UInt64Dtype()}
INTERVAL = numpy.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
MOST_DAYS = 10**8  # As microseconds, they leave room for any nanoseconds.


def convert(column: pandas.Series) -> Any:
    try:
        return pyarrow.array(column, from_pandas=True)
    except OverflowError:
        return pyarrow.array(column, pyarrow.decimal256(76), from_pandas=True)


def is_refused(column: pandas.Series) -> bool:
    try:
        convert(column)
    except REFUSALS:
        return True
    return False


def to_arrow(name: str, column: pandas.Series) -> Any:
    try:
        return convert(column)
    except REFUSALS as error:
        row = bisect_left(range(len(column)), True, key=lambda last: is_refused(column.iloc[:last + 1]))
        raise DataError(f'row {row}: column "{name}": {error}', "22000") from None


def append(link: _native.Link, table: str, columns: list[tuple[str, pandas.Series]]) -> int:
    arrow = pyarrow.table([to_arrow(*column) for column in columns], [name for name, _ in columns])
    return link.append(table, arrow.__arrow_c_stream__())


def as_durations(column: pyarrow.ChunkedArray) -> Any:
    """The same intervals, unless any has months."""
    whole = column.combine_chunks()
    parts = numpy.frombuffer(whole.buffers()[1], INTERVAL, len(whole))
    days = parts["days"].astype("i8")
    if parts["months"].any() or (abs(days) > MOST_DAYS).any():
        return column
    nulls = whole.is_null().to_numpy(zero_copy_only=False)
    return pyarrow.array(days * 86_400_000_000 + parts["nanoseconds"] // 1000, pyarrow.duration("us"), nulls)


def simplified(column: pyarrow.ChunkedArray) -> Any:
    """As a type that numpy has, where that loses nothing. A sum of integers is a NUMERIC, for one."""
    if types.is_decimal(column.type):
        try:
            return column.cast(pyarrow.int64())
        except pyarrow.ArrowInvalid:
            return column
    return as_durations(column) if types.is_interval(column.type) else column


def special_dtype(column: pyarrow.ChunkedArray) -> Any:
    """None if pandas' usual type holds all the values. Its floats cannot tell NaN from NULL."""
    kind = column.type
    if kind in NULLABLE:
        return NULLABLE[kind] if column.null_count else None
    has_nan = types.is_floating(kind) and compute.any(compute.is_nan(column)).as_py()
    if has_nan or types.is_decimal(kind) or types.is_date(kind) or types.is_interval(kind) or types.is_list(kind):
        return pandas.ArrowDtype(kind)
    return None


def from_result(result: Result) -> pandas.DataFrame:
    columns = [simplified(column) for column in result.arrow().columns]
    dtypes = [special_dtype(column) for column in columns]
    frame = pyarrow.table({str(i): column for i, column in enumerate(columns) if dtypes[i] is None}).to_pandas()
    for i, dtype in enumerate(dtypes):
        if dtype is not None:
            frame.insert(i, str(i), dtype.__from_arrow__(columns[i]))
    return frame

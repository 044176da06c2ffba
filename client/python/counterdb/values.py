"""Python's values as parameters, packed as the library lays out a column."""

from __future__ import annotations

import sys
from datetime import date, datetime, timedelta, timezone
from struct import Struct, error as PackingError
from typing import Any, NamedTuple, Sequence, Union

from .errors import DataError, ProgrammingError

# counterdb_type
(NULL, BOOLEAN, SMALLINT, INTEGER, BIGINT, UBIGINT, NUMERIC, REAL, DOUBLE, TEXT, DATE, TIMESTAMP, INTERVAL) = range(13)
ARRAY = 0x40

Row = tuple[Any, ...]
# A type, a count, that many values, and a bit for each that is NULL.
Encoded = tuple[int, int, Union[bytes, tuple[bytes, ...]], bytes]

WORD, FLOAT, SPAN = Struct("=q"), Struct("=d"), Struct("=qii")
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)


class Interval(NamedTuple):
    """An interval that a timedelta cannot hold, because it has months."""

    months: int
    days: int
    microseconds: int


def join_halves(high: int, low: int) -> int:
    return high << 64 | low


def plain(value: Any) -> Any:
    """Python's own equal of a value from numpy, pandas or the module decimal."""
    if value is None or type(value) in (int, str, float, bool):
        return value
    numpy, pandas, decimal = map(sys.modules.get, ("numpy", "pandas", "decimal"))
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if decimal and isinstance(value, decimal.Decimal):
        return int(value) if value.is_finite() and value.adjusted() < 39 and value == int(value) else float(value)
    if numpy and isinstance(value, (numpy.generic, numpy.ndarray)) and value.dtype.kind in "mM":
        return value.astype(f"{value.dtype.kind}8[us]").tolist()  # With nanoseconds it would give a bare number.
    return value.tolist() if hasattr(value, "tolist") else value


def type_of(value: Any) -> int:
    if isinstance(value, int):
        return BOOLEAN if isinstance(value, bool) else BIGINT if -2**63 <= value < 2**63 else NUMERIC
    for kind, code in ((str, TEXT), (float, DOUBLE), (datetime, TIMESTAMP), (date, DATE), (timedelta, INTERVAL),
                       (Interval, INTERVAL)):
        if isinstance(value, kind):
            return code
    raise ProgrammingError(f"a parameter cannot be of type {type(value).__name__}", "42804")


def pack_interval(value: timedelta | Interval) -> bytes:
    if isinstance(value, Interval):
        return SPAN.pack(value.microseconds, value.days, value.months)
    days = abs(value).days * (-1 if value.days < 0 else 1)
    return SPAN.pack((value - timedelta(days)) // MICROSECOND, days, 0)


def pack(code: int, value: Any) -> bytes:
    if value is None:
        return bytes(16 if code in (NUMERIC, INTERVAL) else 0 if code == TEXT else 8)
    if code == TEXT:
        return str.encode(value)
    if code == DOUBLE:
        return FLOAT.pack(value)
    if code == NUMERIC:
        return int.to_bytes(value, 16, "little", signed=True)
    if code == INTERVAL:
        return pack_interval(value)
    if code == DATE:
        value = (value - EPOCH.date()).days
    elif code == TIMESTAMP:
        value = ((value if value.tzinfo else value.replace(tzinfo=timezone.utc)) - EPOCH) // MICROSECOND
    return WORD.pack(value)


def encode_list(values: list[Any]) -> Encoded:
    codes = {type_of(value) for value in values if value is not None} or {TEXT}
    if len(codes) > 1 and not codes <= {BIGINT, NUMERIC, DOUBLE}:
        raise ProgrammingError("the elements of a list must be of one type", "42804")
    code = max(codes)
    packed = tuple(pack(code, value) for value in values)
    nulls = bytearray((len(values) + 63) // 64 * 8)
    for index, value in enumerate(values):
        if value is None:
            nulls[index // 8] |= 1 << index % 8
    return ARRAY | code, len(values), packed if code == TEXT else b"".join(packed), bytes(nulls)


def encode(value: Any) -> Encoded:
    value = plain(value)
    if value is None:
        return NULL, 1, b"", b""
    if isinstance(value, (list, tuple, set, frozenset, range)) and not isinstance(value, Interval):
        return encode_list([plain(element) for element in value])
    code = type_of(value)
    return code, 1, (pack(code, value),) if code == TEXT else pack(code, value), b""


def encode_all(parameters: Sequence[Any]) -> list[Encoded]:
    if isinstance(parameters, (str, bytes, dict, set)):
        raise ProgrammingError("parameters go in a list or a tuple, in the order of $1, $2 and so on", "42P02")
    try:
        return [encode(value) for value in parameters]
    except (OverflowError, PackingError, UnicodeError) as error:
        raise DataError(f"a parameter does not fit its type: {error}", "22003") from None

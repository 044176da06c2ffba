"""Cursors, and the other names that DB-API 2.0 (PEP 249) asks for."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any, Iterable, Iterator, Sequence

from . import _native, values
from .errors import InterfaceError, ProgrammingError
from .result import Result
from .values import Row

if TYPE_CHECKING:
    from .connection import Connection

apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"  # $1 works too.

Date, Time, Timestamp, Binary = datetime.date, datetime.time, datetime.datetime, bytes


def TimestampFromTicks(ticks: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(ticks).astimezone()


def DateFromTicks(ticks: float) -> datetime.date:
    return TimestampFromTicks(ticks).date()


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


class TypeGroup:
    """Equal to the name of each of its types, which is what `Cursor.description` has."""

    def __init__(self, *codes: int) -> None:
        self._names = tuple(map(_native.type_name, codes))

    def __eq__(self, other: object) -> bool:
        return other is self or other in self._names

    def __hash__(self) -> int:
        return hash(self._names)


STRING = TypeGroup(values.TEXT)
NUMBER = TypeGroup(*range(values.SMALLINT, values.DOUBLE + 1))
DATETIME = TypeGroup(values.DATE, values.TIMESTAMP, values.INTERVAL)
BINARY, ROWID = TypeGroup(), TypeGroup()


class Cursor:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self.description: list[tuple[str, str, None, None, None, None, None]] | None = None
        self.rowcount = -1
        self._result: Result | None = None
        self._is_closed = False

    def execute(self, sql: str, parameters: Sequence[Any] | None = None) -> Cursor:
        self._forget()
        result = self.connection.sql(sql, parameters)
        if result.columns:
            self._result = result
            self.description = [(*column, None, None, None, None, None) for column in zip(result.columns, result.types)]
        if result.columns or result.tag[-1:].isdigit():
            self.rowcount = result.rowcount
        return self

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]]) -> Cursor:
        """All the runs take effect, or none. For many rows, `Connection.append` is far faster."""
        self._forget()
        with self.connection.transaction():
            self.rowcount = sum(self.connection.sql(sql, row).rowcount for row in parameters)
        return self

    def fetchone(self) -> Row | None:
        return self._rows().fetchone()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return self._rows().fetchmany(self.arraysize if size is None else size)

    def fetchall(self) -> list[Row]:
        return self._rows().fetchall()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as the standard allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as the standard allows."""

    def close(self) -> None:
        self._result, self._is_closed = None, True

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("the cursor is closed", "24000")

    def _forget(self) -> None:
        self._check_open()
        self._result, self.description, self.rowcount = None, None, -1

    def _rows(self) -> Result:
        self._check_open()
        if self._result is None:
            raise ProgrammingError("there are no rows to fetch: no query was run last", "24000")
        return self._result

from __future__ import annotations

import os
import sys
from contextlib import contextmanager
from typing import Any, Iterable, Iterator, Sequence

from . import _native
from .dbapi import Cursor
from .result import Profile, Result
from .values import encode_all


def connect(location: str | os.PathLike[str] | None = None, *, threads: int = 0, memory_limit: str | None = None,
            autocommit: bool = True) -> Connection:
    """Opens a database: in memory, in a directory, or on the server at a postgresql:// URL.

    By default it has a thread for each CPU, and a share of the machine's memory; `memory_limit` is such as "4GB".
    Without `autocommit`, any statement begins a transaction, which lasts until `commit` or `rollback`.
    """
    if threads < 0:
        raise ValueError("threads cannot be negative")
    path = b"" if location in (None, ":memory:") else os.fsencode(location or "")
    return Connection(_native.Link(path, threads, memory_limit), autocommit)


class Connection:
    """Threads may share one, and then take turns. To run statements at once, give each its own with `connect`."""

    def __init__(self, link: _native.Link, autocommit: bool) -> None:
        self._link = link
        self.autocommit = autocommit

    def sql(self, sql: str, parameters: Sequence[Any] | None = None) -> Result:
        """Runs a statement to its end, with values for $1, $2 and so on. Without those, it may be several."""
        self._begin_if_due()
        return Result(self._link.run(sql, [] if parameters is None else encode_all(parameters)))

    def append(self, table: str, data: Any) -> int:
        """Adds all the rows of `data` to a table, or on failure none, and returns their number.

        `data` is a pandas or polars frame, or anything else with an Arrow stream. Its columns are matched by name.
        The table is created if there is none.
        """
        self._begin_if_due()
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, (pandas.DataFrame, pandas.Series)):
            from . import frames
            return frames.append(self._link, table, pandas.DataFrame(data))
        if not hasattr(data, "__arrow_c_stream__"):
            raise TypeError(f"cannot append a {type(data).__name__}: it is not a frame, and has no Arrow stream")
        return self._link.append(table, data.__arrow_c_stream__())

    def profile(self, sql: str, parameters: Sequence[Any] | None = None) -> Profile:
        """Runs a statement, and tells what each of its operators cost."""
        report = self.sql(f"EXPLAIN ANALYZE {sql}", parameters)
        operators = self._link.run("SELECT * FROM sys.last_profile ORDER BY op_id", [])
        return Profile(operators, "\n".join(line or "" for line, in report))

    @contextmanager
    def region(self, name: str) -> Iterator[None]:
        """Counts this thread's events within a `with` block or a decorated function, into the table `regions`."""
        self._link.region_begin(name)
        try:
            yield
        finally:
            self._link.region_end()

    def region_events(self, events: str | Iterable[str]) -> None:
        """Chooses what later regions count."""
        self._link.region_events(events if isinstance(events, str) else ",".join(events))

    def connect(self) -> Connection:
        """Another connection to the same database, even one in memory."""
        return Connection(self._link.connect(), self.autocommit)

    def cancel(self) -> None:
        """Makes the statement that another thread is running fail soon."""
        self._link.cancel()

    def cursor(self) -> Cursor:
        return Cursor(self)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits a `with` block as a whole, or undoes it if it raises. Within a transaction, it is a savepoint."""
        self._begin_if_due()
        begin, keep, undo = (("SAVEPOINT block", "RELEASE block", "ROLLBACK TO block; RELEASE block")
                             if self._link.in_transaction() else ("BEGIN", "COMMIT", "ROLLBACK"))
        self._link.run(begin, [])
        try:
            yield
        except BaseException:
            self._link.run(undo, [])
            raise
        self._link.run(keep, [])

    def commit(self) -> None:
        if self._link.in_transaction():
            self._link.run("COMMIT", [])

    def rollback(self) -> None:
        if self._link.in_transaction():
            self._link.run("ROLLBACK", [])

    def close(self) -> None:
        """Rolls back any open transaction. Results can no longer be read, but frames made from them remain."""
        self._link.close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and not self.autocommit:
                self.commit()
        finally:
            self.close()

    def _begin_if_due(self) -> None:
        if not self.autocommit and not self._link.in_transaction():
            self._link.run("BEGIN", [])

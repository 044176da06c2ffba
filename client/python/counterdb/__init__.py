"""An analytical database for counter data, in this process or on a server.

    db = counterdb.connect()
    db.append("t", frame)
    db.sql("SELECT * FROM t WHERE x > $1", [3]).df()
"""

from ._native import version as __version__
from .connection import Connection, connect
from .dbapi import (BINARY, DATETIME, NUMBER, ROWID, STRING, Binary, Cursor, Date, DateFromTicks, Time, TimeFromTicks,
                    Timestamp, TimestampFromTicks, apilevel, paramstyle, threadsafety)
from .errors import (DatabaseError, DataError, Error, IntegrityError, InterfaceError, InternalError, NotSupportedError,
                     OperationalError, ProgrammingError, Warning)
from .result import Profile, Result
from .values import Interval

__all__ = [
    "connect", "Connection", "Result", "Profile", "Cursor", "Interval", "__version__",
    "Error", "Warning", "InterfaceError", "DatabaseError", "DataError", "OperationalError", "IntegrityError",
    "InternalError", "ProgrammingError", "NotSupportedError",
    "apilevel", "threadsafety", "paramstyle", "Date", "Time", "Timestamp", "DateFromTicks", "TimeFromTicks",
    "TimestampFromTicks", "Binary", "STRING", "BINARY", "NUMBER", "DATETIME", "ROWID",
]

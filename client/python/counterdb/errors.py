"""The exceptions of DB-API 2.0, and the library's notices."""

from __future__ import annotations

from typing import NoReturn


class Warning(Exception):
    """Never raised: notices go to the logger `counterdb`."""


class Error(Exception):
    """`sqlstate` is PostgreSQL's code. `position` is the byte of the SQL at fault, counted from 1, or 0."""

    def __init__(self, message: str, sqlstate: str = "", hint: str = "", position: int = 0) -> None:
        super().__init__(message)
        self.message, self.sqlstate, self.hint, self.position = message, sqlstate, hint, position

    def __str__(self) -> str:
        return f"{self.message}\nHINT: {self.hint}" if self.hint else self.message


class InterfaceError(Error):
    """A closed cursor was used."""


class DatabaseError(Error):
    pass


class DataError(DatabaseError):
    """A value is malformed, or does not fit."""


class OperationalError(DatabaseError):
    """A connection, a file or a limit failed, or the statement was cancelled."""


class IntegrityError(DatabaseError):
    """A constraint was violated."""


class InternalError(DatabaseError):
    """The transaction has failed, or stored data is damaged."""


class ProgrammingError(DatabaseError):
    """The SQL or its parameters are wrong."""


class NotSupportedError(DatabaseError):
    pass


# By the start of the SQLSTATE. A value of the wrong type is a fault of the data, as much as one that is too large.
CLASSES = {"0A": NotSupportedError, "21": ProgrammingError, "22": DataError, "23": IntegrityError, "24": InternalError,
           "25": InternalError, "26": ProgrammingError, "2B": ProgrammingError, "34": ProgrammingError,
           "3F": ProgrammingError, "42": ProgrammingError, "XX": InternalError}


def from_library(sqlstate: str, message: bytes, hint: bytes, position: int) -> Error:
    is_of_a_value = sqlstate == "42804" and message.startswith(b"row ")
    kind = DataError if is_of_a_value else CLASSES.get(sqlstate[:2], OperationalError)
    return kind(message.decode(errors="replace"), sqlstate, hint.decode(errors="replace"), position)


def refuse_year(column: str) -> NoReturn:
    raise DataError(f'column "{column}" has a year that Python\'s datetime cannot hold', "22008",
                    "Cast it to text, or read it with arrow().")


def notify(message: bytes) -> None:
    import logging
    # That one previews a profile, and by now the whole of it is there.
    if not message.startswith(b"simulating "):
        logging.getLogger("counterdb").warning("%s", message.decode(errors="replace"))

from __future__ import annotations

from itertools import chain, count, islice, takewhile
from typing import TYPE_CHECKING, Iterator

from . import _native
from .values import Row

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Result:
    """A statement's rows, in memory. The fetch methods move through them; all else gives every row, every time."""

    def __init__(self, rows: _native.Rows) -> None:
        self._rows = rows
        self._unfetched = iter(self)

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._rows.columns()]

    @property
    def types(self) -> list[str]:
        """As SQL spells them."""
        return [_native.type_name(code) for _, code in self._rows.columns()]

    @property
    def tag(self) -> str:
        """What the statement did, such as "INSERT 0 3"."""
        return self._rows.outcome()[0]

    @property
    def rowcount(self) -> int:
        """How many rows it gave or changed."""
        return self._rows.outcome()[1]

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(takewhile(bool, map(self._rows.batch, count())))

    def fetchone(self) -> Row | None:
        return next(self._unfetched, None)

    def fetchmany(self, size: int = 1) -> list[Row]:
        return list(islice(self._unfetched, size))

    def fetchall(self) -> list[Row]:
        return list(self._unfetched)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.arrow()

    def arrow(self) -> pyarrow.Table:
        import pyarrow
        return pyarrow.table(self)

    def df(self) -> pandas.DataFrame:
        from . import frames
        return frames.from_result(self)

    def pl(self) -> polars.DataFrame:
        import polars
        return polars.DataFrame(self)

    def __repr__(self) -> str:
        from . import display
        return display.as_text(self._rows)

    def _repr_html_(self) -> str:
        from . import display
        return display.as_html(self._rows)


class Profile(Result):
    """Prints as the shell's \\profile does. Its rows are those of sys.profile, one for each operator."""

    def __init__(self, operators: _native.Rows, report: str) -> None:
        super().__init__(operators)
        self._report = report

    def __repr__(self) -> str:
        from . import display
        return "\n".join(map(display.printable, self._report.split("\n")))

    def _repr_html_(self) -> str:
        from . import display
        return display.report_as_html(repr(self))

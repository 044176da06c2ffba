"""pandas frames, in and out: through pyarrow if it is installed, and otherwise through numpy."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

import pandas

from . import _native

if TYPE_CHECKING:
    from .result import Result

if find_spec("pyarrow"):
    from . import pandas_arrow as route
else:
    from . import pandas_numpy as route  # type: ignore[no-redef]


def append(link: _native.Link, table: str, frame: pandas.DataFrame) -> int:
    """An index counts as columns only where it has names, and no column has the same."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [(name, pandas.Series(frame.index.get_level_values(name))) for name in levels] + list(frame.items())
    return route.append(link, table, [(str(name), column) for name, column in columns])


def from_result(result: Result) -> pandas.DataFrame:
    frame = route.from_result(result)
    frame.columns = result.columns  # Only now, because names may repeat.
    return frame

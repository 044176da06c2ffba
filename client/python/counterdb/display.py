"""The first rows of a result, for a prompt or a notebook. Values are spelt by the library, as in the shell."""

from __future__ import annotations

from html import escape
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from . import _native
from .values import DOUBLE, SMALLINT

SHOWN_ROWS, SHOWN_CHARACTERS = 30, 200


class Column(NamedTuple):
    name: str
    type: str
    is_number: bool
    cells: list[str | None]


def printable(text: str) -> str:
    """Control characters must not reach a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str | None) -> str | None:
    return text and printable(text[:SHOWN_CHARACTERS]) + "…" * (len(text) > SHOWN_CHARACTERS)


def first_rows(rows: _native.Rows) -> list[Column]:
    columns, texts = rows.columns(), rows.texts(SHOWN_ROWS)
    return [Column(printable(name), _native.type_name(code), SMALLINT <= code <= DOUBLE,
                   [shorten(text) for text in texts[index::len(columns)]])
            for index, (name, code) in enumerate(columns)]


def footer(rows: _native.Rows) -> str:
    count = rows.outcome()[1]
    return f"first {SHOWN_ROWS} of {count:,} rows" if count > SHOWN_ROWS else f"{count} row{'s' * (count != 1)}"


def width(text: str) -> int:
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def aligned(column: Column) -> list[str]:
    texts = [column.name, *("NULL" if cell is None else cell for cell in column.cells)]
    widest = max(map(width, texts))
    gaps = [" " * (widest - width(text)) for text in texts]
    lines = [gap + text if column.is_number else text + gap for text, gap in zip(texts, gaps)]
    return [lines[0], "-" * widest, *lines[1:]]


def as_text(rows: _native.Rows) -> str:
    if not (columns := first_rows(rows)):
        return rows.outcome()[0]
    lines = [("-+-" if index == 1 else " | ").join(cells).rstrip()
             for index, cells in enumerate(zip(*map(aligned, columns)))]
    return "\n".join([*lines, f"({footer(rows)})"])


def html_cells(column: Column) -> list[str]:
    style = f'style="text-align: {"right" if column.is_number else "left"}"'
    return [f'<th {style}>{escape(column.name)}<br><small style="font-weight: normal">{column.type}</small></th>',
            *(f"<td {style}>{'<i>NULL</i>' if cell is None else escape(cell)}</td>" for cell in column.cells)]


def as_html(rows: _native.Rows) -> str:
    if not (columns := first_rows(rows)):
        return f"<pre>{escape(rows.outcome()[0])}</pre>"
    head, *body = (f"<tr>{''.join(cells)}</tr>" for cells in zip(*map(html_cells, columns)))
    # The classes keep a notebook from setting the text between two dollar signs as mathematics.
    return (f'<table class="tex2jax_ignore mathjax_ignore"><thead>{head}</thead><tbody>{"".join(body)}</tbody></table>'
            f"<small>{footer(rows)}</small>")


def report_as_html(report: str) -> str:
    lines = [f"<b>{escape(line)}</b>" if "◀" in line else escape(line) for line in report.split("\n")]
    return '<pre style="line-height: 1.2; white-space: pre; overflow-x: auto">' + "\n".join(lines) + "</pre>"

#!/usr/bin/python3
"""Checks that each C file that is named includes only what its part of the tree may."""

import re
import sys
from itertools import chain
from pathlib import Path

BENEATH_SQL = ("storage/", "counters/")
# From the bottom up. The last three folders are one layer: they share the state of a database and its connections.
SQL_LAYERS = ["wire", "session", "parse", "functions", "plan", "exec", "bind", "io", "formats", "samples", "import",
              "profile", "sys statements engine"]
SQL_FOLDERS = [tuple(f"sql/{name}/" for name in layer.split()) for layer in SQL_LAYERS]

# For each part, what it may include besides itself. A file belongs to the first part that its path starts with.
ALLOWED: dict[str, tuple[str, ...]] = {
    "storage/base/": (),
    "storage/": (),
    "counters/": ("storage/",),
    "sql/profile/simulator_main.c": (*BENEATH_SQL, "sql/"),  # A program of its own.
    **{folder: (*BENEATH_SQL, *chain(*SQL_FOLDERS[:level + 1]))
       for level, layer in enumerate(SQL_FOLDERS) for folder in layer},
    "server/": (*BENEATH_SQL, "sql/"),
    "client/shell/": ("client/counterdb.h",),
    "client/examples/": (),
    "client/": (*BENEATH_SQL, "sql/"),
}
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


def violations(path: str) -> list[str]:
    part = next((part for part in ALLOWED if path.startswith(part)), None)
    if part is None:
        return [f"{path}: its folder has no place in SQL_LAYERS"] if path.startswith("sql/") else []
    return [
        f"{path}:{number}: {part} may not include {match[1]}"
        for number, line in enumerate(Path(path).read_text(encoding="utf-8").splitlines(), 1)
        if (match := INCLUDE.match(line)) and (".." in match[1] or not match[1].startswith((part, *ALLOWED[part])))
    ]


if __name__ == "__main__":
    sys.exit("\n".join(problem for path in sys.argv[1:] for problem in violations(path)) or None)

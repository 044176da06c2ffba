"""The advice that each slow query of advice.sql gets, and what following it gains."""

import os
import re
import tempfile
from pathlib import Path

from race.engines import Counterdb
from race.runs import BUILD, milliseconds

LAST_ADVICE = "SELECT advice FROM sys.profile_advice WHERE query_id IN (SELECT query_id FROM sys.last_profile);"


def profile(engine: Counterdb, statements: str) -> tuple[float, list[str]]:
    *setup, query = statements.strip().split(";\n")
    engine.run("".join(statement + ";\n" for statement in setup))
    best = min(milliseconds(engine, f"EXPLAIN ANALYZE {query}") for _ in range(3))
    return best, [row[0] for row in engine.rows(engine.run(LAST_ADVICE))]


def main() -> None:
    tables, *cases = re.split(r"^-- name: ", Path(__file__).with_name("advice.sql").read_text(), flags=re.M)
    with tempfile.TemporaryDirectory() as folder:
        engine = Counterdb(BUILD / "counterdb", len(os.sched_getaffinity(0)), {})
        engine.run(f"SET profile_source = 'software'; {tables}")
        for case in cases:
            name, _, statements = case.replace("events.csv", f"{folder}/events.csv").split("\n", 2)
            (slow, advice), (fast, more) = (profile(engine, part) for part in statements.split("-- followed:\n"))
            print(f"{name}: {slow:.1f} ms, then {fast:.1f} ms", *advice, *(f"Then: {text}" for text in more),
                  sep="\n    ")
        engine.close()


if __name__ == "__main__":
    main()

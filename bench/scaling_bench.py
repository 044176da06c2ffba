"""Compares counterdb with itself: the race's data as it arrives in other ways, one thread, and AVX2.

Each variant runs beside the usual race in a process of its own, and the two take turns, so that a busy moment on the
machine slows both. A ratio is the variant's median time over the usual one. Answers must agree.
"""

import argparse
import statistics
from dataclasses import dataclass, field, replace

from race.engines import Counterdb
from race.runs import BUILD, Run, add_options, load, median_times, read_queries, same_rows
from race.shapes import FLEET, NET, PMU, Shape, fleet

TURNS = 5


@dataclass(frozen=True)
class Variant:
    shape: Shape
    one_thread: bool = False
    environment: dict[str, str] = field(default_factory=dict)


def arriving(about: str, late_percent: int) -> Variant:
    tables = [replace(table, inserts=True, late_percent=late_percent) for table in (PMU, NET)]
    return Variant(replace(fleet(about, *tables), piped=True))


VARIANTS = {
    "trickle": arriving("one row a series in each INSERT", 0),
    "late": arriving("the same, with 5% of the rows late", 5),
    "one-thread": Variant(replace(FLEET, about="one thread"), one_thread=True),
    "avx2": Variant(replace(FLEET, about="AVX2 kernels"), environment={"COUNTERDB_ISA": "avx2"}),
}


def start(variant: Variant, options: argparse.Namespace) -> Counterdb:
    engine = Counterdb(BUILD / "counterdb", 1 if variant.one_thread else options.threads, variant.environment)
    load(engine, variant.shape, options.data, Run())
    return engine


def compare(usual: Counterdb, name: str, options: argparse.Namespace) -> bool:
    variant = VARIANTS[name]
    print(f"\n{name}: {variant.shape.about}")
    other = start(variant, options)
    ratios, right = [], True
    for suite in variant.shape.query_files:
        for query, spellings in read_queries(suite, options.only).items():
            sql = spellings["counterdb"]
            agree = same_rows(usual.rows(usual.run(sql)), other.rows(other.run(sql)))
            before, after = median_times([usual, other], sql, TURNS)
            ratios.append(after / before)
            right &= agree
            print(f"{query + ', ms':32}{before:12.2f}{after:12.2f}{ratios[-1]:9.2f}{'' if agree else '  wrong'}")
    other.close()
    mean = statistics.geometric_mean(ratios)
    print(f"{name}: geometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variant", nargs="+", default=list(VARIANTS), choices=VARIANTS)
    add_options(parser)
    options = parser.parse_args()
    usual = start(Variant(FLEET), options)
    return 0 if all([compare(usual, name, options) for name in options.variant]) else 1


if __name__ == "__main__":
    raise SystemExit(main())

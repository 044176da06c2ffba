"""Random queries: joins, groups, windows, subqueries and set operations, nested in one another."""

import itertools
from dataclasses import dataclass

from .data import COLUMNS, UNIQUE
from .dialect import either, interval
from .expressions import COMPARISONS, KINDS, Expressions, Scope, Term, sort_key

MOST_PAIRS = 60000  # What SQLite, which may try every pair, gets through in a moment.
OUTPUT_ONLY = ("approx", "total", "bool")


@dataclass
class Query:
    """Its columns are named c0, c1 and so on."""

    sql: str
    kinds: list
    rows: int
    unique: int = 0  # So many of its first columns tell its rows apart; 0 if unknown.
    ordered: bool = False


def select_list(terms):
    return ", ".join(f"{term.sql} AS c{i}" for i, term in enumerate(terms))


class Queries(Expressions):
    def __init__(self, rng, data):
        super().__init__(rng)
        self.sizes = {table: max(len(rows), 1) for table, rows in data.rows.items()}
        self.nesting = 0
        self.numbers = itertools.count()

    # FROM

    def table(self, most_rows, name=None):
        name = name or self.rng.choice([name for name in "sssuud" if self.sizes[name] <= most_rows] or "d")
        alias = f"{name}{next(self.numbers)}"
        columns = {column: Term(f"{alias}.{column}", kind, name == "s" and column in "vcw")
                   for column, kind in COLUMNS[name].items()}
        return f"{name} AS {alias}", Scope(list(columns.values()), self.sizes[name], [columns[c] for c in UNIQUE[name]])

    def source(self, depth, most_rows):
        if depth == 0 or self.chance(0.65):
            return self.table(most_rows)
        query, alias = self.query(depth - 1, most_rows), f"q{next(self.numbers)}"
        columns = [Term(f"{alias}.c{i}", kind) for i, kind in enumerate(query.kinds)]
        usable = [column for column in columns if column.kind not in OUTPUT_ONLY]
        # SQLite 3.40 gets outer joins wrong where it flattens a subquery, so it must not.
        sql = either(query.sql, f"WITH whole AS MATERIALIZED ({query.sql}) SELECT * FROM whole LIMIT -1 OFFSET 0")
        return f"({sql}) AS {alias}", Scope(usable, query.rows, columns[:query.unique] or None)

    def equality(self, left, right):
        column = self.any_column(right)
        namesakes = [other for other in left.of_kind(column.kind) if other.sql[-2:] == column.sql[-2:]]
        other = self.rng.choice(namesakes).sql if namesakes and self.chance(0.7) else self.value(left, column.kind, 0)
        return f"{other} {'=' if self.chance(0.9) else 'IS NOT DISTINCT FROM'} {column.sql}"

    def join(self, sql, left, depth, most_rows):
        other, right = self.source(depth, most_rows // left.rows)
        both = Scope(left.columns + right.columns, left.rows * right.rows)
        if self.chance(0.08):
            return f"{sql} CROSS JOIN {other}", both
        conditions = [self.equality(left, right) for _ in range(self.rng.choice([0, 1, 1, 1, 2]))]
        if not conditions or self.chance(0.25):
            # Before a RIGHT JOIN, SQLite 3.40 takes a constant condition for the whole query's.
            condition = self.condition(both, 0)
            conditions.append(either(condition, f"iif({right.columns[0].sql} IS NULL, {condition}, {condition})"))
        kind = self.rng.choice(["", "", "LEFT ", "LEFT ", "RIGHT ", "FULL "])
        return f"{sql} {kind}JOIN {other} ON {' AND '.join(conditions)}", both

    def series_join(self):
        """Joins `s` to itself or to `u` by time: exactly, or to the nearest sample."""
        (sql, left), (other, right) = self.table(0, self.rng.choice("ssu")), self.table(0, "s")
        (host, cpu, ts), kind = (column.sql for column in right.unique), self.rng.choice(["", "LEFT "])
        alias, time = left.columns[0].sql.split(".")[0], left.of_kind("time")[0].sql
        own_cpu = self.rng.choice([f"{alias}.{'cpu' if alias[0] == 's' else 'a'}"] * 2 + ["1", "2"])
        keys = f"{alias}.host = {host} AND {own_cpu} = {cpu}"
        both = Scope(left.columns + right.columns, left.rows, left.unique)
        if self.chance(0.5):
            return f"{sql} {kind}JOIN {other} ON {keys} AND {time} = {ts}", both
        comparison = self.rng.choice(["<", "<=", ">", ">="])
        nearest = (f"(SELECT {'max' if '>' in comparison else 'min'}(z.ts) FROM s AS z "
                   f"WHERE z.host = {alias}.host AND z.cpu = {own_cpu} AND {time} {comparison} z.ts)")
        match = either(f"{time} {comparison} {ts}", f"{ts} = {nearest}")
        return f"{sql} {either('ASOF ', '')}{kind}JOIN {other} ON {keys} AND {match}", both

    def from_where(self, depth, most_rows):
        if self.chance(0.07) and self.sizes["s"] <= most_rows:
            sql, scope = self.series_join()
        else:
            sql, scope = self.source(depth, most_rows)
            while self.chance(0.3) and scope.rows * self.sizes["d"] <= most_rows:
                sql, scope = self.join(sql, scope, depth, most_rows)
        conditions = [self.condition(scope)] if self.chance(0.5) else []
        if scope.unique and self.chance(0.15):
            key = self.rng.choice(scope.unique)
            conditions.append(f"{key.sql} = {self.constant(key.kind)}")
        return f"FROM {sql}" + (f" WHERE {' AND '.join(conditions)}" if conditions else ""), scope

    # Subqueries in expressions

    def inner_source(self, outer):
        self.nesting += 1
        sql, scope = self.table(MOST_PAIRS // outer.rows)
        both = Scope(outer.columns + scope.columns, outer.rows * scope.rows)
        both.columns = [Term(column.sql, column.kind) for column in both.columns]
        conditions = [self.equality(outer, scope)] if self.chance(0.6) else []
        if self.chance(0.5):
            conditions.append(self.condition(both if self.chance(0.4) else Scope(scope.columns, both.rows), 1))
        self.nesting -= 1
        return f"FROM {sql} WHERE {' AND '.join(conditions) or '1 = 1'}", scope

    def may_nest(self, scope):
        return self.nesting < 2 and scope.rows * self.sizes["d"] <= MOST_PAIRS

    def subquery_value(self, scope, kind):
        if not self.may_nest(scope):
            return None
        sql, inner = self.inner_source(scope)
        if not inner.of_kind(kind):
            return None
        column = self.column(inner, kind)
        if self.chance(0.2):
            return f"(SELECT {column} {sql} ORDER BY {sort_key(self.rng, column)} LIMIT 1)"
        return f"(SELECT {self.rng.choice(['min', 'max'] + ['count'] * (kind == 'int'))}({column}) {sql})"

    def subquery_condition(self, scope):
        if not self.may_nest(scope):
            return None
        (sql, inner), negation = self.inner_source(scope), self.rng.choice(["", "NOT "])
        column = self.any_column(inner)
        own, comparison = self.value(scope, column.kind, 0), self.rng.choice(COMPARISONS)
        test = f"({own} {comparison} {column.sql})"
        unknown = f"WHEN EXISTS (SELECT 1 {sql} AND {test} IS NULL) THEN NULL"
        return "(" + self.rng.choice([
            f"{negation}EXISTS (SELECT 1 {sql})",
            f"{own} {negation}IN (SELECT {column.sql} {sql})",
            self.rng.choice([
                either(f"{own} {comparison} ANY (SELECT {column.sql} {sql})",
                       f"CASE WHEN EXISTS (SELECT 1 {sql} AND {test}) THEN 1 {unknown} ELSE 0 END"),
                either(f"{own} {comparison} ALL (SELECT {column.sql} {sql})",
                       f"CASE WHEN EXISTS (SELECT 1 {sql} AND NOT {test}) THEN 0 {unknown} ELSE 1 END")]),
        ]) + ")"

    # SELECT. A query's first column can always be used further on.

    def plain_select(self, depth, most_rows, kinds=None):
        sql, scope = self.from_where(depth, most_rows)
        kinds = kinds or [self.rng.choice(KINDS), *self.rng.choices(KINDS + ["bool"], k=self.rng.randint(0, 3))]
        terms = [Term(self.value(scope, kind), kind) for kind in kinds]
        return Query(f"SELECT {'DISTINCT ' if self.chance(0.2) else ''}{select_list(terms)} {sql}", kinds, scope.rows)

    def window_select(self, depth, most_rows):
        sql, scope = self.from_where(depth, min(most_rows, 10000))
        terms = list(scope.unique or []) + [self.any_column(scope)]
        terms += [self.window_call(scope) for _ in range(self.rng.randint(1, 3))]
        return Query(f"SELECT {select_list(terms)} {sql}", [t.kind for t in terms], scope.rows, len(scope.unique or []))

    def group_key(self, scope):
        column = self.any_column(scope)
        if column.kind in ("int", "time") and self.chance(0.6):
            return Term(getattr(self, column.kind + "_operation")(scope, column.sql, "3"), column.kind)
        return Term(column.sql, column.kind)

    def group_select(self, depth, most_rows):
        sql, scope = self.from_where(depth, most_rows)
        keys = [self.group_key(scope) for _ in range(self.rng.choice([0, 1, 1, 2]))]
        by_series = sql.startswith("FROM s ") and " JOIN " not in sql and self.chance(0.4)
        if by_series:
            keys = scope.unique[:2] + keys[:1]
        terms = keys + [self.aggregate(scope, by_series) for _ in range(self.rng.randint(1, 3))]
        if terms[0].kind in OUTPUT_ONLY:
            terms.insert(0, Term("count(*)", "int"))
        if keys:
            sql += " GROUP BY " + ", ".join(str(i + 1) for i in range(len(keys)))
        if keys and self.chance(0.2) and (tested := self.aggregate(scope)).kind not in OUTPUT_ONLY:
            sql += f" HAVING {tested.sql} {self.rng.choice(COMPARISONS)} {self.constant(tested.kind)}"
        rows = scope.rows if keys else 1
        return Query(f"SELECT {select_list(terms)} {sql}", [term.kind for term in terms], rows, len(keys))

    def over_time(self, depth, most_rows):
        """Aggregates many series by buckets of time, or by ranges of time from another table."""
        sql, scope = self.table(0, "s")
        ts = scope.unique[2].sql
        key = Term(self.time_operation(scope, ts, None), "time")
        if self.chance(0.4):
            ranges = f"SELECT id, t, t + {interval(self.rng.choice([3, 400]))} AS stop FROM u WHERE id < 6"
            start, stop = self.rng.choice([">", ">="]), self.rng.choice(["<", "<="])
            sql, key = f"{sql} JOIN ({ranges}) AS r ON {ts} {start} r.t AND {ts} {stop} r.stop", Term("r.id", "int")
        terms = [key] + [self.plain_aggregate(scope, distinct="") for _ in range(3)]
        return Query(f"SELECT {select_list(terms)} FROM {sql} GROUP BY 1", [t.kind for t in terms], scope.rows, 1)

    def distinct_on(self, depth, most_rows):
        inner = self.plain_select(depth, most_rows, self.rng.choices(KINDS, k=3))
        order = ", ".join(sort_key(self.rng, f"c{i}") for i in range(3))
        numbered = f"SELECT *, row_number() OVER (PARTITION BY c0 ORDER BY {order}) AS n FROM ({inner.sql})"
        chosen = either(f"SELECT DISTINCT ON (c0) * FROM ({inner.sql}) AS given ORDER BY {order}",
                        f"SELECT c0, c1, c2 FROM ({numbered}) WHERE n = 1")
        return Query(f"SELECT * FROM ({chosen}) AS chosen", inner.kinds, inner.rows, 1)

    def first_rows(self, depth, most_rows):
        sql, scope = self.from_where(depth, most_rows)
        name = self.rng.choice(["rank", "row_number"]) if scope.unique else "rank"
        clause, _ = self.window(scope, name == "row_number")
        terms = [self.any_column(scope), self.any_column(scope), Term(f"{name}() OVER ({clause})", "int")]
        condition = f"c2 {self.rng.choice(['=', '<', '<='])} {self.rng.choice([1, 1, 2, 5])}"
        return Query(f"SELECT * FROM (SELECT {select_list(terms)} {sql}) AS ranked WHERE {condition}",
                     [term.kind for term in terms], scope.rows)

    def set_operation(self, depth, most_rows):
        kinds = self.rng.choices(KINDS, k=self.rng.randint(1, 2))
        a, b = (self.plain_select(depth, most_rows // 2, kinds) for _ in range(2))
        word = self.rng.choice(["UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"])
        sql = f"{a.sql} {word} {b.sql}"
        if word in ("INTERSECT ALL", "EXCEPT ALL"):
            names = ", ".join(f"c{i}" for i in range(len(kinds)))
            left, right = (f"SELECT *, row_number() OVER (PARTITION BY {names}) FROM ({q.sql})" for q in (a, b))
            sql = either(sql, f"SELECT {names} FROM ({left} {word[:-4]} {right})")
        return Query(sql, kinds, a.rows + b.rows)

    def with_clause(self, depth, most_rows):
        """A CTE that is read twice."""
        inner, name = self.query(depth, most_rows // 2), f"w{next(self.numbers)}"
        columns = [Term(f"{name}.c{i}", kind) for i, kind in enumerate(inner.kinds) if kind not in OUTPUT_ONLY]
        scope = Scope(columns, inner.rows)
        first, second = (f"SELECT * FROM {name} WHERE {self.condition(scope, 1)}" for _ in range(2))
        return Query(f"WITH {name} AS ({inner.sql}) {first} UNION ALL {second}", inner.kinds, 2 * inner.rows)

    def query(self, depth=2, most_rows=MOST_PAIRS):
        makers = {self.plain_select: 25, self.group_select: 35, self.window_select: 25, self.set_operation: 9,
                  self.with_clause: 3, self.distinct_on: 3, self.first_rows: 4,
                  self.over_time: 6 * (self.sizes["s"] <= most_rows)}
        query = self.rng.choices(list(makers), makers.values())[0](depth, most_rows)
        if "approx" not in query.kinds and self.chance(0.3):
            positions = self.rng.sample(range(1, len(query.kinds) + 1), len(query.kinds))
            query.sql += " ORDER BY " + ", ".join(sort_key(self.rng, str(position)) for position in positions)
            query.sql += self.rng.choice(["", "", " LIMIT 1", " LIMIT 7", " LIMIT 40 OFFSET 3", " LIMIT 1100"])
            query.ordered = True
        return query

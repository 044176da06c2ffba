"""Queries that programs write: very wide, very deep, or doubling at each level."""

import pytest


def run(shell, sql):
    return shell.run("--csv", input=sql + ";\n")


def chain(count, body, last):
    steps = ", ".join(f"c{i} AS ({body.format(f'c{i - 1}')})" for i in range(1, count + 1))
    return f"WITH c0 AS (SELECT 1 AS n), {steps} {last.format(f'c{count}')}"


def nest(count, template, core):
    for _ in range(count):
        core = template.format(core)
    return core


def views(count):
    made = "".join(f"CREATE VIEW v{i} AS SELECT a.n FROM v{i - 1} a, v{i - 1} b;" for i in range(1, count + 1))
    return f"CREATE VIEW v0 AS SELECT 1 AS n; {made} SELECT n FROM v{count}"


def star_join(count):
    tables = ", ".join(f"generate_series(1, 10) t{i}" for i in range(count))
    links = " AND ".join(f"t{i} = t{i * 37 % 101 % i}" for i in range(1, count))
    return f"SELECT count(*) FROM {tables} WHERE {links}"


ANSWERED = {
    "doubling_ctes": (chain(60, "SELECT max(a.n + b.n::bigint) AS n FROM {0} a, {0} b", "TABLE {}"), 2**60),
    "doubling_views": (views(40), 1),
    "doubling_expressions": (chain(60, "SELECT n::bigint + n AS n FROM {}", "SELECT n FROM {} WHERE n > 0"), 2**60),
    "long_chain": (chain(500, "SELECT n + 1 AS n FROM {}", "TABLE {}"), 501),
    "many_tables": (star_join(100), 10),
    "many_branches": (f"SELECT sum(n) FROM ({' UNION ALL '.join(['SELECT 1 AS n'] * 5000)}) t WHERE n > 0", 5000),
    "long_list": (f"SELECT count(*) FROM generate_series(1, 9) n WHERE n IN ({', '.join(map(str, range(3, 10**5)))})",
                  7),
    "long_sum": ("SELECT " + " + ".join(["n"] * 900) + " FROM generate_series(1, 1) n", 900),
    "nested_rows": ("SELECT " + nest(40, "(SELECT (1, {}) NOT IN (SELECT 1, true))", "true") + "::INTEGER", 1),
    "nested_subqueries": ("SELECT " + nest(50, "(SELECT {})", "n") + " FROM generate_series(7, 7) n", 7),
}

REFUSED = {
    "doubling_between": "SELECT " + nest(60, "({}) BETWEEN false AND true", "random() < 1"),
    "doubling_correlated": "SELECT (" + chain(40, "SELECT a.n FROM {0} a, {0} b", "TABLE {}").replace(
        "SELECT 1 AS n", "SELECT n FROM generate_series(1, g) n") + ") FROM generate_series(1, 1) g",
    "endless_chain": chain(5000, "SELECT n + 1 AS n FROM {}", "TABLE {}"),
    "doubling_subqueries": "SELECT " + nest(60, "(SELECT {} BETWEEN false AND true)", "true"),
    "chained_subqueries": chain(300, "SELECT (SELECT n FROM {}) AS n", "TABLE {}"),
    "forward_chain": "WITH RECURSIVE " + "".join(f"c{i} AS (TABLE c{i + 1}), " for i in range(2500))
                     + "c2500 AS (SELECT 1) TABLE c0",
    "many_joins": "SELECT n FROM generate_series(1, 2) n WHERE " + " AND ".join(["n IN (SELECT 1)"] * 3000),
    "many_aggregates": f"SELECT greatest({', '.join(f'sum({i})' for i in range(20000))})",
}


@pytest.mark.parametrize("name", ANSWERED)
def test_a_large_query_is_answered(shell, name):
    sql, expected = ANSWERED[name]
    done = run(shell, sql)
    assert (done.stderr, done.stdout.split()[-1:]) == ("", [str(expected)])


@pytest.mark.parametrize("name", REFUSED)
def test_a_query_past_the_limits_is_refused(shell, name):
    assert "too complex" in run(shell, REFUSED[name]).stderr

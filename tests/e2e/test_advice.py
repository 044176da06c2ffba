"""What a profile advises, on the slow queries of bench/advice.sql and on healthy ones."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.measured

SOFTWARE = "SET profile_source = 'software'"
ADVICE = "SELECT 'advice: ' || advice FROM sys.profile_advice JOIN sys.last_profile USING (query_id, op_id)"
TABLES, *CASES = re.split(r"^-- name: ", (Path(__file__).parents[2] / "bench/advice.sql").read_text(), flags=re.M)
NEED_A_SMALL_CACHE = {"large_join", "many_groups", "values_are_held"}


def has_small_cache():
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return all(int(size.read_text().rstrip("K\n")) <= 64 << 10 for size in sizes)


def advice_for(shell, cases):
    """For the last statement of each case, the advice in the table and the whole output."""
    commands = [SOFTWARE, TABLES]
    for statements in cases:
        *setup, query = statements.strip().split(";\n")
        commands += [*setup, "\\echo NEXT", f"\\profile {query}", ADVICE]
    outputs = shell.output(*commands, options=["-At", "--threads=2"]).split("NEXT\n")[1:]
    return [(re.findall("^advice: (.*)", text, flags=re.M), " ".join(text.split())) for text in outputs]


def test_each_cause_gets_its_own_advice(shell):
    cases = [re.match(r"(\w+)\n-- says: (.*?)\n(.*)-- followed:", case, flags=re.S).groups() for case in CASES]
    cases = [case for case in cases if case[0] not in NEED_A_SMALL_CACHE or has_small_cache()]
    found = advice_for(shell, [statements for _, _, statements in cases])
    assert len(found) == len(cases) >= 10
    for (name, says, _), (advice, output) in zip(cases, found):
        assert advice and all(says in text and f"Advice: {text}" in output for text in advice), (name, output)


def test_healthy_queries_get_none(shell):
    found = advice_for(shell, [
        "SELECT host, time_bucket('1 hour', ts), avg(value) FROM readings GROUP BY 1, 2",
        "SELECT sum(value) FROM readings WHERE ts >= '2026-01-05 03:00' AND ts < '2026-01-05 04:00'",
        "SELECT count(*) FROM readings WHERE value < 1000000",
        "SELECT count(*) FROM readings WHERE upper(host) LIKE '%-1%' AND value % 3 = 0",
        "SELECT count(*) FROM events a JOIN few b USING (k)",
        "SELECT * FROM events ORDER BY k LIMIT 10",
        "SELECT * FROM few ORDER BY k",
    ])
    assert [advice for advice, _ in found] == [[]] * 7


def test_a_join_shows_build_and_probe_apart(shell):
    def share_of_build(held, streamed):
        [[build, probe, whole]] = shell.rows(
            SOFTWARE, f"\\profile SELECT count(*) FROM generate_series(1, {streamed}) a(i) ASOF JOIN "
            f"generate_series(1, {held}) b(i) ON a.i >= b.i",
            "SELECT build_ns, probe_ns, cpu_ns FROM sys.last_profile WHERE build_ns IS NOT NULL")
        assert int(build) + int(probe) == int(whole)
        return int(build) / int(whole)

    assert share_of_build(10, 3000000) < 0.5 < share_of_build(1000000, 10)

import functools

import pytest
from differential.compare import SETTINGS, optimizations, run_listed, run_round

ROUNDS = [(1, 150, False), (2, 150, False), (3, 150, False), (5, 30, True)]


@functools.cache
def outcome(shell, seed, count, large):
    return run_round(shell, seed, count, large, SETTINGS)


@pytest.mark.parametrize("seed, count, large", ROUNDS)
def test_answers_are_sqlites_with_optimizations_on_off_and_shrunk(build, seed, count, large):
    differences, _ = outcome(build / "counterdb", seed, count, large)
    assert not differences, "\n\n".join(map(str, differences[:5]))


def test_every_optimization_is_used_and_changes_no_answer(build):
    differences, used = run_listed(build / "counterdb")
    assert not differences, "\n\n".join(map(str, differences[:5]))
    used = used.union(*(outcome(build / "counterdb", *settings)[1] for settings in ROUNDS))
    unused = [name for name in optimizations(build / "counterdb") if name not in used]
    assert not unused, f"add a query to differential/fast_paths.sql for each of {unused}"

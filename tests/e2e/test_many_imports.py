"""Imports and summaries look at only a part of a table's recordings. They must still find the right ones."""


def write_runs(shell, count):
    for n in range(1, count + 1):
        (shell.folder / f"r{n}.csv").write_text(f"{n * 100},,cycles,1000,100.00,,\n")
    return [f"IMPORT 'r{n}.csv'" for n in range(1, count + 1)]


def total(shell, commands, wanted=""):
    [[value]] = shell.rows(*commands, f"SELECT total FROM summary({wanted})")
    return value


def test_a_recording_is_found_by_stem_number_and_as_the_latest(shell):
    imports = write_runs(shell, 12)
    assert [total(shell, imports, wanted) for wanted in ("'r1'", "'r11.csv'", "7", "'7'", "")] == \
        ["100", "1100", "700", "700", "1200"]
    assert total(shell, [*imports, "DELETE FROM samples WHERE recording > 10"]) == "1000"


def test_rows_inserted_by_hand_count_as_the_latest_and_are_numbered_past(shell):
    *imports, last = write_runs(shell, 3)
    by_hand = [*imports,
               "INSERT INTO samples (recording, run, ts, event, value, slot) VALUES (50, 1, now(), 'x', 5, 1)"]
    assert total(shell, by_hand) == "5"
    assert shell.rows(*by_hand, last, "SELECT max(recording) FROM samples") == [["51"]]


def test_a_file_is_taken_again_only_once_its_recording_is_deleted(shell):
    imports = write_runs(shell, 3)
    deleted = [*imports[:2], "DELETE FROM samples WHERE recording = 1", imports[2]]
    assert "already imported" in shell.error(*deleted, imports[1])
    assert shell.rows(*deleted, imports[0], "SELECT recording, value FROM samples ORDER BY 1") == \
        [["2", "200"], ["3", "300"], ["4", "100"]]


def test_undated_runs_are_laid_end_to_end_also_among_dated_ones(shell):
    first, second, third = write_runs(shell, 3)
    (shell.folder / "dated.csv").write_text("# started on Fri Nov  5 14:44:30 2021\n\n1,,cycles,1000,100.00,,\n")
    starts = "SELECT extract(epoch FROM ts)::int FROM samples WHERE value > 1 ORDER BY recording"
    assert shell.rows(first, second, "IMPORT 'dated.csv'", third, starts) == [["0"], ["1"], ["2"]]

"""Follows the docs' links, and runs the `sql` blocks of each page, in order, in one new database.

A page that does not create the table `samples` finds one, imported from `perf.csv`, and queries.md finds the tables of
sql.md's first block. Two kinds of result are checked: a `text` block straight after a `sql` block is how the shell's
output ends, and comment lines straight after a statement are its rows, if they have a `|`. A block after the line
`<!-- not run: REASON -->` is left out.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in ALL_PAGES if "```sql" in page.read_text()]
EXAMPLE = re.compile(r"(<!-- not run: .+ -->\n+)?^```sql\n((?s:.*?))^```\n(?:\n```text\n((?s:.*?))^```)?", re.MULTILINE)
COMMENTED_ROWS = re.compile(r";\n((?:-- .*\|.*\n)+)")
END = "-- end of example --"


def recording():
    return "".join(f"{second}.000000000,CPU{cpu},{count * (cpu + second)},,{event},1000000000,100.00,,\n"
                   for second in range(1, 4) for cpu in range(2)
                   for event, count in [("cycles", 1000), ("instructions", 2000), ("cache-misses", 10)])


def cells(text):
    return [[cell.strip() for cell in line.removeprefix("-- ").split("|")] for line in text.strip().splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_give_what_the_page_says(shell, page):
    examples = [(sql, shown) for skipped, sql, shown in EXAMPLE.findall(page.read_text()) if not skipped]
    if page.name == "queries.md":
        examples.insert(0, (EXAMPLE.search((ROOT / "docs/sql.md").read_text())[2], ""))
    (shell.folder / "perf.csv").write_text(recording())
    script = "".join(f"{sql};\n\\echo {END}\n" for sql, _ in examples)
    if not re.search(r"TABLE samples\b", script):
        script = "\\import perf.csv\n" + script
    (shell.folder / "examples.sql").write_text(script)
    done = shell.run("-f", "examples.sql")
    assert done.returncode == 0, done.stderr
    outputs = done.stdout.split(END + "\n")
    assert len(outputs) == len(examples) + 1
    for (sql, shown), output in zip(examples, outputs):
        if shown:
            assert cells(output)[-len(cells(shown)):] == cells(shown), output
        for rows in COMMENTED_ROWS.findall(sql):
            assert all(row in cells(output) for row in cells(rows)), output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in ALL_PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []

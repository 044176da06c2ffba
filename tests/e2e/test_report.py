"""The styles of \\plot, and \\report."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

GRID = "FROM generate_series(1, 50) AS t(x), generate_series(0, 11) AS c(cpu)"
HOSTILE = "<script>alert(1)</script>\"&"


def svg_of(shell, words):
    shell.output(f"\\plot > plot.svg {words}")
    return ElementTree.parse(shell.folder / "plot.svg").getroot()


def test_areas_are_stacked_in_proportion(shell):
    query = "stacked title 'A <b> title' SELECT x, 1.0 AS a, 3.0 AS b FROM generate_series(1, 40000) AS t(x)"
    text = shell.output(f"\\plot {query}")
    column = "".join(line[-1] for line in text.splitlines() if re.search("[┤│]", line))
    assert text.startswith(" A <b> title\n") and column == "░" * 12 + "█" * 4
    svg = svg_of(shell, query)
    tops = [float(path.get("d").split("L")[1].split()[1]) for path in svg if path.get("d", "").endswith("Z")]
    assert "A <b> title" in svg.itertext() and tops[1] - tops[0] == 0.75 * 380
    assert "negative" in shell.error("\\plot stacked SELECT 1, -1")


def test_a_stacked_bar_keeps_the_total_of_many_layers(shell):
    query = "stacked SELECT 'bar ' || i % 2, 'layer ' || i / 2, 1 FROM generate_series(0, 39) AS t(i)"
    text = shell.output(f"\\plot {query}")
    assert re.findall(r"bar (\d) │\S+ (\d+)\n", text) == [("0", "20"), ("1", "20")] and "9 others" in text
    assert list(svg_of(shell, query).itertext()).count("9 others") == 1


def test_a_heat_map_has_a_row_for_each_cpu_in_order(shell):
    query = f"heatmap SELECT x, cpu, (cpu = 10 AND x > 25)::int AS busy {GRID} WHERE cpu <> 3 OR x < 10 ORDER BY -cpu"
    rows = dict(re.findall(r"cpu (\d+) ┤(.*)", shell.output(f"\\plot {query}")))
    assert list(rows) == [str(cpu) for cpu in range(12)]
    assert re.fullmatch("·+█+", rows["10"]) and set(rows["2"]) == {"·"} and re.fullmatch("·+ +", rows["3"])
    assert "cpu 11" in svg_of(shell, query).itertext()


def test_each_unit_has_a_panel(shell):
    def panels(words):
        return re.findall(r"^ (\w+)$", shell.output(f"\\plot {words}"), re.MULTILINE)

    assert panels(f"SELECT x, cpu::text, CASE WHEN cpu < 2 THEN 'W' ELSE 'MiB' END AS unit, x AS y {GRID} "
                  "ORDER BY cpu") == ["W", "MiB"]
    assert panels(f"SELECT x, x / 25.0 AS ipc, x * 1e9 AS cycles {GRID}") == ["ipc", "cycles"]
    assert panels(f"panels SELECT x, x * 1.0 AS a, x * 2.0 AS b {GRID}") == ["a", "b"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.texts.append(data)


def write_recording(path, slow_from):
    """Two CPUs, which wait for the back end from some interval on."""
    with open(path, "w") as file:
        for interval in range(1, 41):
            useful = 100 if interval > slow_from else 700
            counts = {"cycles": 200, "instructions": useful, "topdown-retiring": useful, "topdown-bad-spec": 50,
                      "topdown-fe-bound": 100, "topdown-be-bound": 850 - useful}
            for event, count in counts.items():
                for cpu in range(2):
                    print(f"{interval}.000000000,CPU{cpu},{count * 10**6},,{event},1000000000,100.00,,", file=file)


def test_a_report_is_one_page_in_which_users_text_stays_text(shell):
    write_recording(shell.folder / "a.csv", 10)
    write_recording(shell.folder / "b.csv", 40)
    done = shell.commands([f"IMPORT 'a.csv' WITH (name = '{HOSTILE}', host = '{HOSTILE}')", "IMPORT 'b.csv'",
                           'CREATE METRIC "<img src=x>" AS instructions / 7', f"\\report '{HOSTILE}' b.csv > r.html"],
                          None)
    assert done.returncode == 0 and "Level 2" not in done.stderr, done.stderr
    page = Page(shell.folder / "r.html")
    assert not {"script", "img", "link", "a"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert {"Comparison", "Summary", "Top-down", "Phases", "Top-down shares", "IPC of each CPU", f"Before: {HOSTILE}",
            "<img src=x>", "60.0%", "bottleneck"} <= set(page.texts)
    assert any(text.startswith("ipc 3.5 → 0.5") for text in page.texts)


def test_a_report_of_another_tools_file_has_its_phases_and_charts(shell):
    rows = "".join(f" 1  0 0 9000 10 10 0 0 0 0 50 60 {busy} 0 {100 - busy} 0 0\n" for busy in [5] * 20 + [90] * 20)
    (shell.folder / "vmstat.txt").write_text(
        "procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu-----\n"
        " r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id wa st\n" + rows)
    shell.output("\\import vmstat.txt", "\\report > r.html")
    page = Page(shell.folder / "r.html")
    assert page.tags.count("svg") == 2 and any("us 5 → 90" in text for text in page.texts)


def test_a_report_that_fails_leaves_the_file_alone(shell):
    (shell.folder / "r.html").write_text("kept")
    assert "no recordings" in shell.error("\\report > r.html") and "FILE.html" in shell.error("\\report a")
    assert (shell.folder / "r.html").read_text() == "kept"

"""The data that the race runs on. All of it is synthetic: see generate_main.c."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Table:
    name: str
    columns: str
    series: str = ""
    counter: str = ""  # The kind of its last column.
    size: tuple[int, int, int] = (1, 1, 1)  # Hosts, units, steps.
    time: str = "ts"
    values: int = 1  # Samples in a row. 0 for a table that only describes the series.
    has_nulls: bool = False
    sources: dict[str, str] = field(default_factory=dict)  # By dialect: how to read {path}, if it is not plain CSV.
    inserts: bool = False
    late_percent: int = 0

    def generator_arguments(self) -> list[str]:
        return [self.name, *map(str, self.size), "inserts" if self.inserts else "csv", str(self.late_percent)]

    def scaled(self, along: str, factor: float) -> "Table":
        """With more or fewer "steps", or "series". One host's series differ in their unit."""
        size = list(self.size)
        place = 2 if along == "steps" else 1 if self.name == "samples" else 0
        size[place] = max(round(size[place] * factor), 1)
        return replace(self, size=(size[0], size[1], size[2]))


@dataclass(frozen=True)
class Shape:
    about: str
    tables: list[Table]
    query_files: tuple[str, ...]
    piped: bool = False  # The data is never stored.

    def scaled(self, along: str, factor: float) -> "Shape":
        return replace(self, tables=[table.scaled(along, factor) for table in self.tables])


def doubles(names: str) -> str:
    return ", ".join(f"{name} DOUBLE PRECISION" for name in names.split())


SAMPLES = Table("samples", f"cpu INTEGER, event TEXT, {doubles('elapsed value running_pct')}", "event, cpu",
                size=(1, 64, 12000), time="elapsed", sources={
                    "counterdb": "IMPORT '{path}';",
                    "duckdb": "(SELECT column1[4:] AS cpu, column4 AS event, column0::DOUBLE AS elapsed, column2,"
                              " column6 FROM read_csv('{path}', header = false))",
                    "clickhouse": "SELECT substring(c2, 4), c5, c1, c3, c7 FROM file('{path}', CSV, 'c1 Float64,"
                                  " c2 String, c3 Float64, c4 String, c5 String, c6 Int64, c7 Float64, c8 String,"
                                  " c9 String')"})

CPU_GAUGES = " ".join(f"usage_{name}" for name in
                      "user system idle nice iowait irq softirq steal guest guest_nice".split())
TRUCK_GAUGES = "latitude longitude elevation velocity fuel_consumption fuel_state current_load"
CPU = Table("cpu", f"ts TIMESTAMP, hostname TEXT, {doubles(CPU_GAUGES)}", "hostname", size=(1000, 1, 8640), values=10)
READINGS = Table("readings", f"ts TIMESTAMP, truck INTEGER, {doubles(TRUCK_GAUGES)}", "truck", size=(500, 1, 8640),
                 values=7, has_nulls=True)
TRUCKS = Table("trucks", "truck INTEGER, name TEXT, fleet TEXT, model TEXT, capacity DOUBLE PRECISION",
               size=READINGS.size, values=0)

PMU = Table("pmu", "ts TIMESTAMP, host TEXT, cpu INTEGER, event TEXT, value BIGINT", "event, host, cpu", "DELTA",
            (20, 16, 7200))
NET = Table("net", "ts TIMESTAMP, host TEXT, device TEXT, metric TEXT, value BIGINT", "metric, host, device",
            "CUMULATIVE", (150, 4, 2160))
WIDE_COLUMNS = [*(f"c{i} BIGINT" for i in range(40)), *(f"g{i} DOUBLE PRECISION" for i in range(10))]
WIDE = Table("wide", f"ts TIMESTAMP, host TEXT, cpu INTEGER, {', '.join(WIDE_COLUMNS)}", "host, cpu", "",
             (20, 16, 3600), values=len(WIDE_COLUMNS))


def fleet(about: str, *tables: Table,
          query_files: tuple[str, ...] = ("headline", "counters_new", "analyst", "awkward")) -> Shape:
    count = max(table.size[0] for table in tables)
    hosts = Table("hosts", "host TEXT, rack TEXT, model TEXT", size=(count, 1, 1), values=0)
    return Shape(about, [*tables, hosts], query_files)


FLEET = fleet("8,000 series of a few thousand samples", PMU, NET)
WORKLOADS = ["perf", "tsbs", "counters"]

# The three workloads, and then other shapes of the last one's data.
SHAPES = {
    "perf": Shape("one perf stat recording of 12 events on 64 CPUs", [SAMPLES], ("perf", "perf_new")),
    "tsbs": Shape("a day of gauges from 1,000 hosts and 500 trucks", [CPU, READINGS, TRUCKS], ("tsbs", "tsbs_new")),
    "counters": FLEET,
    "brief": fleet("90,000 series of 200 samples", replace(PMU, size=(100, 64, 200)), replace(NET, size=(800, 4, 200))),
    "short": fleet("a million series of 12 samples",
                   replace(PMU, size=(1600, 64, 12)), replace(NET, size=(1600, 8, 12))),
    "long": fleet("ten series of a million samples",
                  replace(PMU, size=(1, 1, 10**6)), replace(NET, size=(1, 1, 10**5))),
    "wide": fleet("50 counters and gauges in each row", WIDE, query_files=("wide",)),
    "plain": fleet("an ordinary table with no series key",
                   replace(PMU, series="", counter="", size=(20, 16, 3600)), replace(NET, size=(20, 4, 2160))),
    "tiny": fleet("10,000 rows", replace(PMU, size=(5, 2, 100)), replace(NET, size=(5, 1, 50))),
}
